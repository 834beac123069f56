"""Gather the settings from flags, the environment and selffix.toml."""

import difflib
import io
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import webencodings
from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.settings.paths import absolute, working_folder

DEFAULT_FILE = Path("selffix.toml")
_PATHS = {"skills", "roots", "state", "log", "host_python", "workdir"}
_NO_SETTINGS = ("SELFFIX_SKILL", "SELFFIX_PORT")

_TEXTS = TypeAdapter(list[str])
_PATHS |= {"drafting.prompts", "reload.pid_file", "web.tokens_file", "secrets.files"}


def load_settings(flags: Mapping[str, object], config: Path | None = None) -> Settings:
    """`flags` holds only those that were given. A named `config` must exist."""
    file = absolute(config or DEFAULT_FILE)
    folder = file.parent
    saved = (
        {"skills": "skills", "workdir": "."} | read_toml(file) if config or file.exists() else {}
    )
    given = _anchored(_merged(_variables(), dict(flags)), working_folder())
    try:
        settings = Settings.model_validate(_merged(_anchored(saved, folder), given))
    except ValidationError as error:
        raise UsageError("bad-setting", "; ".join(map(_explain, error.errors()))) from error
    if saved and settings.workdir != folder:  # Else that setting leads to the secrets beside it.
        return settings.but(secrets=settings.secrets.but(files=(*settings.secrets.files, folder)))
    return settings


def _variables() -> dict[str, Any]:
    if not any(name.upper().startswith("SELFFIX_") for name in os.environ):
        return {}
    pass

    return from_variables()


def read_toml(file: Path) -> dict[str, Any]:
    try:
        text, _ = webencodings.decode(file.read_bytes(), "utf-8", errors="strict")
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


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """Make paths absolute: those in a file are relative to that file, not to the caller."""
    if isinstance(value, dict):
        return {k: _anchored(v, folder, f"{key}.{k}".lstrip(".")) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_anchored(item, folder, key) for item in value]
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
    """No error, since Kubernetes and reload commands have variables of this prefix too."""
    given = [name for name in os.environ if name.upper().startswith("SELFFIX_")]
    known = [f"SELFFIX_{name.upper().replace('.', '__')}" for name in setting_names()]
    for name in given:
        if name.upper().partition("__")[0] not in known and name not in _NO_SETTINGS:
            for close in difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.9):
                yield f"the variable {name} is ignored (did you mean {close}?)"


def setting_names(model: type[BaseModel] = Settings) -> list[str]:
    names = list(model.model_fields)
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            names += [f"{name}.{inner}" for inner in setting_names(type(field.default))]
    return names


class _FromEnvironment(BaseSettings, Settings):
    model_config = SettingsConfigDict(
        env_prefix="SELFFIX_", env_nested_delimiter="__", env_ignore_empty=True
    )


class _Source(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: FieldInfo, value: Any) -> Any:
        """A list that can read itself from a string need not be given as JSON."""
        if field and any(isinstance(it, BeforeValidator) for it in field.metadata):
            with suppress(ValueError):
                return _TEXTS.validate_json(value)
            return value
        return super().decode_complex_value(field_name, field, value)


def from_variables() -> dict[str, Any]:
    try:
        return _Source(_FromEnvironment)()
    except SettingsError as error:
        raise UsageError("bad-setting", f"a SELFFIX_ variable is wrong: {error}") from error
