"""Copy the files that a logged command line names, as far as the setting `inputs.folders` allows.

The sandbox gets the copies, and never a way to the files themselves.
"""

import base64
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from selffix.core.files import real_path
from selffix.core.masking.files import holds_credentials
from selffix.core.records.incidents import SCRIPT, Call, Incident, InputFile
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.skills.command_lines import Command
from selffix.skills.data_files import is_shipped

_MOST_FILES = 10
_MOST_NAME_CHARS = 1000
_DATA = regex(
    r"(?i)(?!\w+://)[^\n{]*\w\.(?:[ct]sv|(?:nd|geo)?jsonl?|txt|text|md|rst|log|xml|html?|ya?ml|toml"
    r"|ini|cfg|conf|dat|lst|list|sql|db|sqlite3?|bib|tex|srt|vtt|ics|vcf|eml|fa|fasta|ipynb|diff|patch"
    r"|pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|svg|webp|wav|mp[34]|zip|t?gz|tar|parquet|bin|env|pem)"
)
_OUTPUT = regex(r"-o|--(?:out|dest|save)[\w-]*")


def is_file_name(text: str) -> bool:
    """Whether a word names a file, going by its spelling alone."""
    return bool(_DATA.fullmatch(text))


def is_output(option: str | None) -> bool:
    """Whether the value of this option is a place to write to."""
    return bool(_OUTPUT.fullmatch(option or ""))


def with_input_files(incident: Incident, settings: Settings, own: Mapping[str, str]) -> Incident:
    """Give each of an incident's runs its files. `own` are those of the skills folder at hand."""
    inputs = tuple(with_copies(call, settings, own) for call in incident.inputs)
    if stale := incident.stale:
        runs = {"ran": stale.ran, "worked": stale.worked}
        stale = stale.but(**{key: with_copies(it, settings, own) for key, it in runs.items() if it})
    return incident.but(inputs=inputs, stale=stale)


def with_copies(call: Call, settings: Settings, own: Mapping[str, str]) -> Call:
    """Return a script's run with the files that it names. Copies that it has already stay."""
    if call.function != SCRIPT or call.capture:
        return call
    named = {it.text: it.after for it in Command.of(["run", *call.args]).operands()}
    named |= {call.stdin: None} if call.stdin else {}
    files = {it.name: it for it in call.files if it.state == "copied"}
    for name, option in named.items():
        if name in files or not 0 < len(name) <= _MOST_NAME_CHARS or "\0" in name:
            continue
        if file := _input_file(call, name, option, settings, own):
            if file.text and sum(bool(it.text) for it in files.values()) == _MOST_FILES:
                file = _withheld(name, f"no more than {_MOST_FILES} files of one run are copied")
            files[name] = file
    return call.but(files=tuple(files.values()))


def names_its_files(call: Call) -> bool:
    """Whether a run whose arguments were varied still names each of its files."""
    named = {call.stdin, *(it.text for it in Command.of(["run", *call.args]).operands())}
    return all(it.name in named for it in call.files)


def not_copied(calls: Iterable[Call]) -> str:
    """Say why the first of these runs' input files that has no copy has none. Empty if all do."""
    lacking = [it for call in calls for it in call.files if it.why]
    first = min(lacking, key=lambda it: it.state != "withheld", default=None)
    return f"the file {first.name} was not copied, as {first.why}" if first else ""


def _input_file(
    call: Call, name: str, option: str | None, settings: Settings, own: Mapping[str, str]
) -> InputFile | None:
    """None for a word that is no file."""
    if is_output(option):
        return InputFile(name=name, state="output") if "/" in name or is_file_name(name) else None
    path = Path(os.path.expanduser(call.folder), os.path.expanduser(name))  # noqa: PTH111
    real, root = real_path(path), real_path(settings.skills)
    if path.is_absolute() and os.path.isfile(real):  # noqa: PTH113 (pathlib raises if it may not look)
        why = _forbidden(path, real, settings)
        file = real.relative_to(root).as_posix() if real.is_relative_to(root) else ""
        if file in own and is_shipped(file, own[file]):
            return InputFile(name=name, state="copied", text=own[file])
        if file in own and why:  # The proof has it anyway, as one of the skill's data files.
            return InputFile(name=name, state="copied", text=own[file], private=why)
        return _withheld(name, why) if why else _copy(name, real, settings.inputs.max_kb)
    if path.is_absolute() and "/" in name and os.path.isdir(real):  # noqa: PTH112
        return InputFile(name=name, state="unseen", why="it is a folder")
    if name != call.stdin and not is_file_name(name):
        return None
    why = "it is not on this machine" if path.is_absolute() else "the log does not say where it is"
    why += "; files in the folders of the setting `inputs.folders` are copied"
    return InputFile(name=name, state="withheld" if name == call.stdin else "unseen", why=why)


def _forbidden(path: Path, real: Path, settings: Settings) -> str | None:
    folders = [real_path(it) for it in settings.inputs.folders]
    inner = [real.relative_to(it).parts for it in folders if real.is_relative_to(it)]
    private = map(real_path, (settings.state_dir, *settings.secrets.files))
    named = (holds_credentials(it.name, "", is_code=False) for it in (path, real))
    if any(named) or any(map(real.is_relative_to, private)):
        return "it may hold secrets"
    if not inner:
        linked = any(real_path(up) in folders for up in Path(os.path.normpath(path)).parents)
        how = "a link leads out of the allowed folder" if linked else "its folder is not allowed"
        return f"{how}; add {real.parent} to the setting `inputs.folders` to allow that"
    if all(any(part.startswith(".") for part in parts) for parts in inner):
        return "it is hidden, and may hold secrets"
    return None


def _copy(name: str, real: Path, max_kb: int) -> InputFile:
    try:
        # It may have become a link or a FIFO since it was looked at.
        with os.fdopen(os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            is_plain = stat.S_ISREG(os.fstat(opened.fileno()).st_mode)
            content = opened.read(max_kb * 1024 + 1) if is_plain else None
    except OSError as error:
        return _withheld(name, f"it cannot be read ({error.strerror})")
    if content is None:
        return _withheld(name, "it is no plain file")
    if len(content) > max_kb * 1024:
        return _withheld(name, f"it is larger than {max_kb} KB, the setting `inputs.max_kb`")
    if holds_credentials(real.name, content.decode("latin-1"), is_code=False):
        return _withheld(name, "it may hold secrets")
    copy = InputFile(name=name, state="copied")
    if b"\0" in content:
        private = "it is not text, and so cannot be masked"
        return copy.but(text=base64.b64encode(content).decode(), encoding="base64", private=private)
    try:
        return copy.but(text=content.decode())
    except UnicodeDecodeError:
        return copy.but(text=content.decode("latin-1"), encoding="latin-1")


def _withheld(name: str, why: str) -> InputFile:
    return InputFile(name=name, state="withheld", why=why)
