"""Load the settings. Flags win over `SELFFIX_*` variables, and those over selffix.toml."""

import codecs
import difflib
import io
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.settings.paths import absolute, working_folder
from selffix.core.settings.profiles import host_with_folder

DEFAULT_FILE = Path("selffix.toml")
_PATHS = {"skills", "roots", "state", "log", "host_python", "host_node", "workdir"}
_PATHS |= {
    "drafting.prompts",
    "reload.pid_file",
    "web.tokens_file",
    "secrets.files",
    "inputs.folders",
}
_OTHER_VARIABLES = ("SELFFIX_SKILL", "SELFFIX_PORT")


def load_settings(flags: Mapping[str, object], config: Path | None = None) -> Settings:
    """Return the checked settings. `flags` has only those given; a named `config` must exist."""
    file = absolute(config or DEFAULT_FILE)
    folder = file.parent
    saved = (
        {"skills": "skills", "workdir": "."} | read_toml(file) if config or file.exists() else {}
    )
    given = _with_absolute_paths(_merged(_variables(), dict(flags)), working_folder())
    try:
        settings = Settings.model_validate(_merged(_with_absolute_paths(saved, folder), given))
    except ValidationError as error:
        raise UsageError("bad-setting", "; ".join(map(_explain, error.errors()))) from error
    if "host" not in settings.model_fields_set and (host := host_with_folder(settings.skills.name)):
        settings = settings.but(host=host)
    if saved and settings.workdir != folder:  # Else that setting leads to the secrets beside it.
        return settings.but(secrets=settings.secrets.but(files=(*settings.secrets.files, folder)))
    return settings


def _variables() -> dict[str, Any]:
    if not any(name.upper().startswith("SELFFIX_") for name in os.environ):
        return {}
    from selffix.core.settings.variables import from_variables

    return from_variables()


def read_toml(file: Path) -> dict[str, Any]:
    """Parse a TOML file, or raise a UsageError that says why it cannot be read."""
    try:
        data = file.read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
        return tomllib.loads(io.StringIO(text, newline=None).read())  # Any line ending.
    except OSError as error:
        raise UsageError("bad-config", f"cannot read {file}: {error.strerror}") from error
    except UnicodeError as error:
        raise UsageError("bad-config", f"{file} is not UTF-8 text: {error}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError("bad-config", f"{file} is not valid TOML: {error}") from error


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    both = {
        key: _merged(below[key], value)
        for key, value in above.items()
        if isinstance(value, dict) and isinstance(below.get(key), dict)
    }
    return below | above | both


def _with_absolute_paths(value: Any, folder: Path, key: str = "") -> Any:
    """Make paths absolute: those in a file are relative to that file, not to the caller."""
    if isinstance(value, dict):
        return {
            k: _with_absolute_paths(v, folder, f"{key}.{k}".lstrip(".")) for k, v in value.items()
        }
    if isinstance(value, list | tuple):
        return [_with_absolute_paths(item, folder, key) for item in value]
    if key not in _PATHS or not isinstance(value, str | Path) or value == "-":
        return value
    path = Path(os.path.expanduser(value))  # noqa: PTH111 (pathlib raises at `~x`)
    return str(absolute(path, folder))


def _explain(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        return f"setting {name}: {error['msg'].removeprefix('Value error, ')}"
    known = setting_names()
    moved = [other for other in known if other.rpartition(".")[2] == error["loc"][-1]]
    close = moved or difflib.get_close_matches(name, known, n=1)
    return f"unknown setting {name}" + (f" (did you mean {close[0]}?)" if close else "")


def misspelt_variables() -> Iterator[str]:
    """Yield a warning for each variable that nearly names a setting.

    It is no error, since Kubernetes and reload commands have variables of this prefix too.
    """
    given = [name for name in os.environ if name.upper().startswith("SELFFIX_")]
    known = [f"SELFFIX_{name.upper().replace('.', '__')}" for name in setting_names()]
    for name in given:
        if name.upper().partition("__")[0] not in known and name not in _OTHER_VARIABLES:
            for close in difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.9):
                yield f"the variable {name} is ignored (did you mean {close}?)"


def setting_names(model: type[BaseModel] = Settings) -> list[str]:
    """Return the dotted name of every setting and table."""
    names = list(model.model_fields)
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            names += [f"{name}.{inner}" for inner in setting_names(type(field.default))]
    return names
