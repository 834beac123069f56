"""Find and mask the secrets in source and in recorded values, leaving both fit to run."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

from selffix.formats import owner_of
from selffix.masking import PLACEHOLDER, Masker
from selffix.records.base import Record
from selffix.records.incidents import Call
from selffix.settings import Settings

T = TypeVar("T")

_FIRST_NUMBER = 990_000_000
_OWN_FIELDS = {"id", "kind", "channel", "line", "count", "span"}


def masker_for(
    settings: Settings, files: Mapping[str, str], calls: Iterable[Call], *more: object
) -> Masker:
    """One that knows the secrets of these files and calls, and of every text in `more`."""
    calls = list(calls)
    names = {file: _parameters(file, files.get(file, "")) for file in {it.file for it in calls}}
    values = (_by_name(call, names[call.file].get(call.function, [])) for call in calls)
    return Masker(settings, [*files.values(), *_entries(list(values)), *_texts([calls, more])])


class Redactor:
    """It learns the secrets of all that it is given, and then hides each wherever it stands."""

    def __init__(
        self, settings: Settings, files: Mapping[str, str], calls: Iterable[Call], *more: object
    ) -> None:
        self._masker = masker_for(settings, files, calls, *more)
        self.placeholders: set[str] = set()
        """Those that were handed out."""

    def text(self, text: str) -> str:
        return PLACEHOLDER.sub(self._stand_in, self._masker.mask(text))

    def masked(self, value: T) -> T:
        """Of the same shape and types."""
        return cast(T, self._masked(value))

    def _masked(self, value: Any) -> Any:
        match value:
            case Record():
                return value.but(**{k: self._masked(v) for k, v in value if k not in _OWN_FIELDS})
            case dict():
                return {self._masked(key): self._masked(item) for key, item in value.items()}
            case list() | tuple():
                return type(value)(map(self._masked, value))
            case str():
                return self.text(value)
            case int() if (shown := self.text(str(value))) != str(value):
                return int(shown) if shown.isdigit() else shown
        return value

    def _stand_in(self, found: re.Match[str]) -> str:
        """A number may stand unquoted in code, where only another number would run."""
        is_number = self._masker.restore(found[0]).isdigit()
        placeholder = str(_FIRST_NUMBER + int(found[0].split("_")[3])) if is_number else found[0]
        self.placeholders.add(placeholder)
        return placeholder


def _parameters(file: str, text: str) -> dict[str | None, list[str]]:
    """Their names, by function."""
    format = owner_of(file)
    defined = format.outline(file, text).definitions if format else ()
    return {it.name: [p.name for p in it.signature.parameters] for it in defined if it.signature}


def _by_name(call: Call, names: list[str]) -> list[object]:
    """Only its parameter's name may show that an argument is a password."""
    return [dict(zip(names, call.args, strict=False)), call.args, call.kwargs, call.result]


def _entries(value: object) -> Iterator[str]:
    """Each named value as a line of JSON, and each list of words as a command line."""
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str | int):
                yield json.dumps({key: str(item)}, ensure_ascii=False)
            yield from _entries(item)
    elif isinstance(value, list | tuple):
        yield " ".join(item for item in value if isinstance(item, str))
        for item in value:
            yield from _entries(item)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Record | dict):
        yield from _texts(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
