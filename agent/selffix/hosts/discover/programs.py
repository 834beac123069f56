"""Recognise a program that loads Python or Lisp skills.

Each public function returns its host's layout, or None if the folder is not that host's.
"""

import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from selffix.core.errors import UsageError
from selffix.hosts.discover.layout import Layout, first_file, usual_layout, usual_logs
from selffix.hosts.hooks.configuration import AnyTagLoader

_PLACES = (".", "conf", "config")


def appdaemon(folder: Path) -> Layout | None:
    """Recognise AppDaemon by its appdaemon.yaml or apps.yaml, or the same in TOML."""
    file = _find(folder, "appdaemon.toml", "appdaemon.yaml")
    if not file:
        apps = _find(folder, "apps/apps.yaml", "apps/apps.toml")
        return Layout(apps.parent, usual_logs(apps.parent.parent)) if apps else None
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
    return Layout(skills, logs or usual_logs(file.parent), tuple(notes))


def home_assistant(folder: Path) -> Layout | None:
    """Recognise Home Assistant by its .HA_VERSION, or by the manifests of custom integrations."""
    homes = [folder / place for place in (*_PLACES, ".homeassistant")]
    signs = (".HA_VERSION", "custom_components/*/manifest.json")
    home = next((it for it in homes if any(any(it.glob(sign)) for sign in signs)), None)
    if home is None:
        return None
    log = home / "home-assistant.log"
    notes = [
        "Home Assistant must be restarted to load a fix; set [reload] command",
        "drafts need its packages: set `image` to its container's, or `host_python` to its Python",
    ]
    if not log.exists():
        notes.append(f"there is no {log.name} yet; under a Supervisor it is off by default")
    return Layout(home / "custom_components", (log,), tuple(notes))


def errbot(folder: Path) -> Layout | None:
    """Recognise errbot by its config.py."""
    file = _find(folder, "config.py")
    text = _source(file)
    if not file or not re.search(r"(?m)^BOT_(?:DATA_DIR|EXTRA_PLUGIN_DIR)\b", text):
        return None
    # The file is a program, which is not ours to run, so only plain strings are understood.
    given = dict(re.findall(r"""(?m)^(BOT_\w+) *= *r?['"]([^'"\n]+)['"] *(?:#.*)?$""", text))
    log = given.get("BOT_LOG_FILE")
    return Layout(
        file.parent / given.get("BOT_EXTRA_PLUGIN_DIR", "plugins"),
        (file.parent / log,) if log else usual_logs(file.parent),
        ("errbot does not watch its plugins; set [reload] command",),
    )


def opsdroid(folder: Path) -> Layout | None:
    """Recognise opsdroid by a configuration.yaml that lists skills."""
    file = _find(folder, "configuration.yaml")
    if not file or not re.search(r"(?m)^skills:", _source(file)):  # Others use the name too.
        return None
    config, usual = _read_config(file), usual_layout(file.parent)
    listed = config.get("skills") or []
    skills = listed.values() if isinstance(listed, dict) else listed
    paths = [file.parent / Path(path).expanduser() for it in skills if (path := _text(it, "path"))]
    log = _text(config, "logging", "path")
    return Layout(
        Path(os.path.commonpath([path.parent for path in paths])) if paths else usual.skills,
        (file.parent / Path(log).expanduser(),) if log not in ("", "False") else usual.logs,
        ("opsdroid must be restarted to load a changed skill; set [reload] command",),
    )


def ovos(folder: Path) -> Layout | None:
    """Recognise OpenVoiceOS by its mycroft.conf."""
    if not _find(folder, "mycroft.conf", "mycroft/mycroft.conf"):
        return None
    usual = usual_layout(folder)
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    note = "ovos-skill-launcher logs only to its console; keep that in a file, listed under `log`"
    return Layout(usual.skills, usual.logs or (state / "mycroft/skills.log",), (note,))


def org_agent(folder: Path) -> Layout | None:
    """Recognise org-agent by a `defskill` in its skills folder."""
    usual = usual_layout(folder)
    sources = (*usual.skills.glob("*.org"), *usual.skills.glob("*.lisp"))
    if not any("defskill" in _source(file).lower() for file in sources):
        return None
    return replace(usual, notes=("this host does not watch its skills; set [reload] command",))


def _find(folder: Path, *names: str) -> Path | None:
    return first_file(folder / place / name for place in _PLACES for name in names)


def _source(file: Path | None) -> str:
    """Empty for a file that cannot be read: it may be nothing to do with the host."""
    try:
        return file.read_text("utf-8-sig", errors="replace") if file else ""
    except OSError:
        return ""


def _read_config(file: Path) -> Any:
    try:
        if file.suffix == ".toml":
            return tomllib.loads(file.read_text("utf-8-sig"))
        return yaml.load(file.read_bytes(), AnyTagLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise UsageError("bad-host-config", f"cannot read {file}: {cause}") from error


def _text(config: Any, *keys: str) -> str:
    for key in keys:
        config = config.get(key) if isinstance(config, dict) else None
    return "" if config is None else str(config)
