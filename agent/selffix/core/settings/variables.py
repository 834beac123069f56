"""Read the `SELFFIX_*` variables.

`load` imports this only when one is set, as pydantic-settings brings asyncio, ssl and argparse.
"""

from contextlib import suppress
from typing import Any

from pydantic import BeforeValidator, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from selffix.core.errors import UsageError
from selffix.core.settings import Settings

_TEXTS = TypeAdapter(list[str])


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
