"""Find and mask the secrets in source and in recorded values, leaving both fit to run."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeVar, cast, get_origin

from selffix.core.masking.masker import Masker
from selffix.core.masking.personal import look_alike, personal_data
from selffix.core.records.base import Record
from selffix.core.records.incidents import Call, InputFile
from selffix.core.settings import Settings
from selffix.skills.registry import owner_of

T = TypeVar("T")
R = TypeVar("R", bound=Record)

_FIRST_NUMBER = 990_000_000
_OWN_FIELDS = {"id", "rule", "line", "count", "span"}


def masker_for(
    settings: Settings, files: Mapping[str, str], calls: Iterable[Call], *more: object
) -> Masker:
    """Return a masker that knows the secrets of these files and calls, and of texts in `more`."""
    owners = ((owner_of(file, text), text) for file, text in files.items())
    names = (name for format, text in owners if format for name in format.identifiers(text))
    return Masker(settings, texts_of(files, calls, *more), names)


def texts_of(files: Mapping[str, str], calls: Iterable[Call], *more: object) -> list[str]:
    """Return every text that may reveal a secret.

    Arguments are spelt with their parameters' names, which may be the only sign of a secret.
    """
    calls = list(calls)
    names = {file: _parameters(file, files.get(file, "")) for file in {it.file for it in calls}}
    spelt = (text for it in calls for text in _spelt(it, names[it.file].get(it.function, [])))
    return [*files.values(), *spelt, *_texts([calls, more])]


class Redactor:
    """Learns the secrets in the files and calls that it is given, and masks them anywhere."""

    def __init__(
        self, settings: Settings, files: Mapping[str, str], calls: Iterable[Call], *more: object
    ) -> None:
        calls = list(calls)
        self.masker = masker_for(settings, files, calls, *more)
        self._known = "\n".join(_texts([files, calls, more]))
        self._seeds: dict[str, int] = {}
        self._stand_ins: dict[str, str] = {}

    @property
    def placeholders(self) -> set[str]:
        """The placeholders and look-alikes that have been handed out."""
        return set(self._stand_ins.values())

    def text(self, text: str) -> str:
        """Mask a text so that it still runs: an address or a number gets a look-alike."""
        return self.masker.replace(text, self._stand_in)

    def prose(self, text: str) -> str:
        """Mask a text for a reader, who would take a look-alike for somebody's address."""
        return self.masker.mask(text)

    def with_placeholders(self, text: str) -> str:
        """Turn the look-alikes that `text` handed out into the masker's placeholders."""
        for secret, stand_in in self._stand_ins.items():
            text = text.replace(stand_in, self.masker.placeholder(secret))
        return text

    def found(self, text: str) -> set[str]:
        """Return the pieces of `text` that would be masked."""
        return self.masker.found(text)

    def masked(self, value: T) -> T:
        """Mask every text and number in a value, keeping its shape and types."""
        return cast(T, self._masked(value))

    def within(self, record: R, *fields: str) -> R:
        """Return the record with only these fields masked."""
        return record.but(**{name: self._masked(getattr(record, name)) for name in fields})

    def holds_secret(self, call: Call) -> bool:
        """Whether a call's arguments hold a secret for which no look-alike will do."""
        texts = _texts([call.args, call.kwargs], numbers=True)
        return any(look_alike(it, 0) is None for text in texts for it in self.found(text))

    def _masked(self, value: Any) -> Any:
        match value:
            case InputFile(name=name, private=why) if why:
                return InputFile(name=self.text(name), state="withheld", why=self.text(why))
            case Record():
                kinds = type(value).model_fields.items()
                free = (name for name, it in kinds if get_origin(it.annotation) is not Literal)
                return self.within(value, *(name for name in free if name not in _OWN_FIELDS))
            case dict():
                return {self._masked(key): self._masked(item) for key, item in value.items()}
            case list() | tuple():
                return type(value)(map(self._masked, value))
            case str():
                return self.text(value)
            case int() | float() if (shown := self.text(str(value))) != str(value):
                return json.loads(shown) if re.fullmatch(r"-?\d+(?:\.\d+)?", shown) else shown
        return value

    def _stand_in(self, secret: str) -> str:
        if secret not in self._stand_ins:
            self._stand_ins[secret] = self._look_alike(secret) or self._placeholder(secret)
        return self._stand_ins[secret]

    def _placeholder(self, secret: str) -> str:
        """A number may stand unquoted in code, where only another number would run."""
        placeholder = self.masker.placeholder(secret)
        if number := re.fullmatch(r"-?\d+(\.\d+)?|(0[xX])[\da-fA-F]+", secret):
            digits = _FIRST_NUMBER + int(placeholder.split("_")[3])
            return f"{number[2] or ''}{digits}{'.5' * bool(number[1])}"
        return placeholder

    def _look_alike(self, secret: str) -> str | None:
        """The same for each spelling. A domain that also stands alone stays: code may test it."""
        if not any(personal_data(f"card {secret}")):
            return None
        seed = self._seeds.setdefault(re.sub(r"[ -]", "", secret.lower()), len(self._seeds) + 1)
        alone = rf"(?i)(?<![\w.])(?<!\w@){re.escape(secret.rpartition('@')[2])}"
        return look_alike(secret, seed, keep_domain=bool(re.search(alone, self._known)))


def _parameters(file: str, text: str) -> dict[str | None, list[str]]:
    """Their names, by function, which a log may give without its class."""
    format = owner_of(file, text)
    defined = format.outline(file, text).definitions if format else ()
    return {
        name: [p.name for p in it.signature.parameters if p.name not in ("self", "cls")]
        for it in defined
        if it.signature
        for name in (it.short_name, it.name)
    }


def _spelt(call: Call, names: list[str]) -> Iterator[str]:
    """As JSON, with the result under the function's name, and as a command line."""
    result = {(call.function or "").rpartition(".")[2]: call.result}
    for value in (dict(zip(names, call.args, strict=False)), call.args, call.kwargs, result):
        yield json.dumps(value, ensure_ascii=False)
    if call.capture:
        yield call.capture.model_dump_json()
    for words in (call.args, *call.args, *call.kwargs.values()):
        if isinstance(words, list | tuple):
            yield " ".join([call.file, *(word for word in words if isinstance(word, str))])


def _texts(value: object, *, numbers: bool = False) -> Iterator[str]:
    if isinstance(value, str) or (numbers and isinstance(value, int | float)):
        yield str(value)
    elif isinstance(value, Record):
        yield from _texts(list(dict(value).values()), numbers=numbers)
    elif isinstance(value, Mapping):
        yield from _texts([*value, *value.values()], numbers=numbers)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, numbers=numbers)
