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


def _listed(value: object) -> object:
    return (value,) if isinstance(value, str) else value


OR_ONE = BeforeValidator(_listed)
"""For a list that may also be written as one string."""
Regex = Annotated[str, AfterValidator(_compiles)]
Strings = Annotated[tuple[str, ...], OR_ONE]
Regexes = Annotated[tuple[Regex, ...], OR_ONE]
