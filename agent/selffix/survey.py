"""Look at a host's folder and guess the settings that selffix needs for it."""

import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from selffix.errors import UsageError

_SKILL_FOLDERS = ("skills", "plugins", "apps")
_LOG_GLOBS = ("*.log", "calls.jsonl", "log/*.log", "logs/*.log", "logs/*.jsonl")


@dataclass(frozen=True)
class Layout:
    """Where a host keeps things. Paths are absolute, and need not exist."""

    skills: Path
    logs: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """What its owner should see to before selffix can work."""


@dataclass(frozen=True)
class Survey:
    host: str
    layout: Layout
    host_python: Path | None


def survey(folder: Path, host: str | None = None) -> Survey:
    """`folder` is absolute. Given a `host`, look for no other."""
    python = _virtualenv_python(folder)
    for name, markers, read in _KNOWN_HOSTS:
        marker = _first_file(folder / place / file for place in _PLACES for file in markers)
        if marker and host in (None, name):
            return Survey(name, read(marker), python)
    return Survey(host or "python", _usual_layout(folder), python)


def _usual_layout(folder: Path) -> Layout:
    candidates = [folder / name for name in _SKILL_FOLDERS]
    skills = next((path for path in candidates if path.is_dir()), candidates[0])
    return Layout(skills, _usual_logs(folder))


def _usual_logs(folder: Path) -> tuple[Path, ...]:
    """Where there are several, the glob itself: tomorrow's file may have a new name."""
    found = {glob: [path for path in folder.glob(glob) if path.is_file()] for glob in _LOG_GLOBS}
    return tuple(folder / glob if files[1:] else files[0] for glob, files in found.items() if files)


def _virtualenv_python(folder: Path) -> Path | None:
    markers = [*folder.glob("pyvenv.cfg"), *sorted(folder.glob("*/pyvenv.cfg"))]
    return _first_file(marker.parent / "bin" / "python" for marker in markers)


def _first_file(paths: Iterable[Path]) -> Path | None:
    return next((path for path in paths if path.is_file()), None)


def _appdaemon_layout(file: Path) -> Layout:
    config = _read_config(file)
    skills = file.parent / (_text(config, "appdaemon", "app_dir") or "apps")
    named = [_text(config, "logs", log, "filename") for log in ("main_log", "error_log")]
    files = [name for name in named if name and name.upper() not in ("STDOUT", "STDERR")]
    notes = []
    if len(files) < len(named):
        notes.append(
            f"{file.name} does not name a file for both main_log and error_log; set their "
            "`filename` under `logs`, or list the file that holds AppDaemon's output under `log`"
        )
    if _text(config, "appdaemon", "production_mode").lower() in ("true", "yes", "on"):
        notes.append("production_mode stops AppDaemon from reloading apps; set [reload] command")
    logs = tuple(dict.fromkeys(file.parent / name for name in files))
    return Layout(skills, logs or _usual_logs(file.parent), tuple(notes))


class _UntaggedLoader(yaml.SafeLoader):
    """Reads a value tagged `!secret`, `!env_var` or the like as absent."""


_UntaggedLoader.add_multi_constructor("!", lambda *_: None)


def _read_config(file: Path) -> Any:
    try:
        if file.suffix == ".toml":
            return tomllib.loads(file.read_text("utf-8-sig"))
        return yaml.load(file.read_bytes(), _UntaggedLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise UsageError("bad-host-config", f"cannot read {file}: {cause}") from error


def _text(config: Any, *keys: str) -> str:
    for key in keys:
        config = config.get(key) if isinstance(config, dict) else None
    return "" if config is None else str(config)


_PLACES = (".", "conf", "config")
# A host's name, the files that give it away, and how to read the first of them that is there.
_KNOWN_HOSTS: tuple[tuple[str, tuple[str, ...], Callable[[Path], Layout]], ...] = (
    ("appdaemon", ("appdaemon.toml", "appdaemon.yaml"), _appdaemon_layout),
)
