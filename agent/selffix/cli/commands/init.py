"""`selffix init`: write a first selffix.toml."""

import os
import shlex
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from selffix.cli.options import REPAIR, Flags, JsonFlag, with_flags
from selffix.cli.output import print_json, warn
from selffix.cli.terminal import say
from selffix.core.errors import RefusedError, UnavailableError, UsageError

if TYPE_CHECKING:
    from selffix.hosts.discover.discovery import Discovery

_HEADER = "# Settings for selffix. Paths are relative to this file. `selffix doctor` tries them."
# Each setting's comment, and the example shown while it has no value. Without one it is left out.
_EXPLAINED = {
    "host": ("The kind of program that runs the skills.", None),
    "skills": ("The folder that it loads them from.", None),
    "log": ("Its logs: files or globs.", ["logs/*.log"]),
    "state": ("Where selffix keeps its store.", None),
    "database": ("The Postgres that a fleet shares. Keep its password in ~/.pgpass.", None),
    "model": ("Any litellm model. Without one, only rule-made fixes are offered.", "provider/name"),
    "api_base": ("The model's address.", None),
    "sandbox": ("Where drafts are tried: auto, docker, bubblewrap or none.", None),
    "host_python": ("The host's Python: bubblewrap tries drafts with it.", ".venv/bin/python"),
    "image": ("Or a Docker image that holds the host's packages.", "my-host:latest"),
}
_RELOAD = """\
# If the host does not load a changed skill by itself:
# [reload]
# command = "systemctl restart my-host"
"""


@with_flags(*REPAIR)
def init(
    flags: Flags,
    folder: Annotated[Path, Argument(metavar="[DIR]", help="The host's folder.")] = Path(),
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
    json: JsonFlag = False,
) -> None:
    """Look at a host's folder and write a short selffix.toml there. Flags override its guesses."""
    from selffix.core.settings.load import DEFAULT_FILE
    from selffix.hosts.discover.discovery import discover

    if not folder.is_dir():
        raise UsageError("no-folder", f"{folder} is not a folder; name the one that holds the host")
    file = _absolute(flags.pop("config", folder / DEFAULT_FILE))
    found = discover(_absolute(folder), flags.get("host"))
    chosen = _choose(found, flags)
    _validate(chosen)
    values = {name: _saved(value, file.parent) for name, value in chosen.items()}
    _write(file, _render(values), force)

    notes = _notes(found, chosen)
    if json:
        print_json({"file": str(file), "settings": values, "notes": notes})
        return
    say(f"Wrote {file}", "bold")
    for name, value in values.items():
        say(f"  {name} = {_toml(value)}")
    for note in notes:
        warn(note)
    config = "" if file == _absolute(DEFAULT_FILE) else f" --config {shlex.quote(str(file))}"
    say(f"Next:\n  selffix doctor{config}\n  selffix watch{config}")


def _choose(found: "Discovery", flags: Flags) -> Flags:
    guessed = {"host": found.host, "skills": found.layout.skills, "log": list(found.layout.logs)}
    if "image" not in flags:
        guessed["host_python"] = found.host_python
    given = dict(flags)
    if "log" in given:
        given["log"] = [log if log == "-" else Path(log) for log in given["log"]]
    return {name: value for name, value in (guessed | given).items() if value}


def _validate(chosen: Flags) -> None:
    from selffix.core.settings.load import load_settings
    from selffix.hosts.validate import check_host

    check_host(load_settings(chosen, config=Path(os.devnull)))


def _notes(found: "Discovery", chosen: Flags) -> list[str]:
    notes = list(found.layout.notes)
    if not chosen["skills"].is_dir():
        notes.append(f"there is no folder {chosen['skills']}; set `skills` to the right one")
    if "log" not in chosen and found.layout.needs_log:
        notes.append("found no log; set `log` to the file that the host writes")
    return notes


def _absolute(path: Path) -> Path:
    # Not resolve(): a virtual environment's python is a symlink that must stay unfollowed.
    return Path(os.path.normpath(path.expanduser().absolute()))


def _saved(value: object, folder: Path) -> object:
    """A path under `folder` becomes relative, so that the folder can move."""
    if isinstance(value, list):
        return [_saved(item, folder) for item in value]
    if not isinstance(value, Path):
        return value
    path = _absolute(value)
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _toml(value: object) -> str:
    """Strings and lists of them are spelt alike in JSON and TOML."""
    return dumps(value, ensure_ascii=False)


def _render(values: Flags) -> str:
    blocks = [_HEADER]
    for name, (comment, example) in _EXPLAINED.items():
        if name in values:
            blocks.append(f"# {comment}\n{name} = {_toml(values[name])}")
        elif example:
            blocks.append(f"# {comment}\n# {name} = {_toml(example)}")
    return "\n\n".join([*blocks, _RELOAD])


def _write(file: Path, text: str, force: bool) -> None:
    try:
        with file.open("w" if force else "x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError as error:
        raise RefusedError("exists", f"{file} exists; give --force to replace it") from error
    except OSError as error:
        message = f"cannot write {file}: {error.strerror}; choose another place with --config"
        raise UnavailableError("cannot-write", message) from error
