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


class Redactor:
    """It learns the secrets of all that it is given, and then hides each wherever it stands."""

    def __init__(
        self, settings: Settings, files: Mapping[str, str], calls: Iterable[Call], *more: object
    ) -> None:
        calls = list(calls)
        entries = (entry for call in calls for entry in _entries(_by_name(call, files)))
        self._masker = Masker(settings, [*files.values(), *entries, *_texts([calls, more])])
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


def _by_name(call: Call, files: Mapping[str, str]) -> list[object]:
    """Only its parameter's name may show that an argument is a password."""
    format = owner_of(call.file)
    defined = format.outline(call.file, files.get(call.file, "")).definitions if format else ()
    names = [
        parameter.name
        for it in defined
        if it.name == call.function and it.signature
        for parameter in it.signature.parameters
    ]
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
