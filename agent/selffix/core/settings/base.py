"""The base class of every table of settings, and the field types that the tables share."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ConfigDict

from selffix.core.records.base import Record


class Section(Record):
    """A table of selffix.toml."""

    model_config = ConfigDict(allow_inf_nan=False)


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error
    return pattern


def _as_tuple(value: object) -> object:
    return (value,) if isinstance(value, str) else value


ALLOW_ONE_STRING = BeforeValidator(_as_tuple)
"""For a list that may also be written as one string."""
Regex = Annotated[str, AfterValidator(_compiles)]
Strings = Annotated[tuple[str, ...], ALLOW_ONE_STRING]
Regexes = Annotated[tuple[Regex, ...], ALLOW_ONE_STRING]
