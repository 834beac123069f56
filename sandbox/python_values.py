"""Spell a Python value so that two runs can be compared, without running any code of a skill's."""

from __future__ import annotations

import re
import sys
import zlib
from collections import UserDict, deque
from enum import Enum
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

_DEPTH, _ITEMS, _CHARS, _PARTS = 4, 40, 240, 400
_CHANCE = re.compile(r" at 0x[0-9a-f]+| id='\d+'|(?<=/tmp)\w{8}\b")
_PLAIN: Any = (str, bytes, bytearray, int, complex, type(None), range)
_MOCK_OWN = ("_mock_", "_spec_", "method_calls", "_is_coroutine", "__")
_VALUE_MODULES = ("datetime", "decimal", "fractions", "pathlib", "uuid", "re", "ipaddress", "yarl")


def spelt(value: object) -> str:
    """Return a short text that is the same for equal values, whatever their addresses."""
    try:
        return short(_Speller().spell(value, _DEPTH))
    except Exception:  # noqa: BLE001 - any object may be met, even a half-made one
        return f"<{type(value).__name__}>"


def short(text: str) -> str:
    """Return the start of a text, with a checksum of the rest, less what differs by chance."""
    data = _CHANCE.sub("", text).encode(errors="backslashreplace")
    text = data.decode()
    return text if len(text) <= _CHARS else f"{text[:_CHARS]}... ({zlib.crc32(data):08x})"


def spelt_call(args: Any, kwargs: dict[str, Any]) -> str:
    """Return the arguments of a call, as they would stand between its brackets."""
    named = (f"{name}={spelt(value)}" for name, value in sorted(kwargs.items()))
    return short(", ".join([*map(spelt, args), *named]))


def fields_of(value: object) -> dict[str, Any]:
    """Return an object's own attributes, by no property and no `__getattr__`."""
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        slots = (it for kind in type(value).__mro__ for it in vars(kind).values())
        found = {}
        for slot in (it for it in slots if type(it).__name__ == "member_descriptor"):
            try:
                found[slot.__name__] = slot.__get__(value)
            except AttributeError:
                continue
        return found


def is_mock(value: object) -> bool:
    """Whether it is one of `unittest.mock`'s objects, whichever class it claims to be of."""
    mock = sys.modules.get("unittest.mock")
    return mock is not None and issubclass(type(value), mock.NonCallableMock)


class _Speller:
    def __init__(self) -> None:
        self._left = _PARTS
        self._within: set[int] = set()

    def spell(self, value: Any, depth: int) -> str:
        kind = type(value)
        self._left -= 1
        if issubclass(kind, Enum):
            return f"{kind.__name__}.{value._name_}"
        if issubclass(kind, float):
            return f"{float(value):.14g}"
        if kind is bool or kind.__module__.partition(".")[0] in _VALUE_MODULES:
            return repr(value)
        if plain := next((it for it in _PLAIN if issubclass(kind, it)), None):
            return str(plain.__repr__(value))
        if issubclass(kind, (type, FunctionType, MethodType, ModuleType)):
            return f"<{getattr(value, '__name__', 'function')}>"
        if not depth or self._left < 0 or id(value) in self._within:
            return f"<{kind.__name__}>"
        self._within.add(id(value))
        try:
            return self._composite(value, depth - 1)
        finally:
            self._within.discard(id(value))

    def _composite(self, value: Any, depth: int) -> str:
        kind = type(value)
        if issubclass(kind, (dict, MappingProxyType, UserDict)):
            pairs = list(dict.items(value) if issubclass(kind, dict) else value.items())[:_ITEMS]
            items = (f"{self.spell(key, depth)}: {self.spell(it, depth)}" for key, it in pairs)
            return "{" + ", ".join(sorted(items)) + "}"
        if issubclass(kind, (set, frozenset)):
            return "{" + ", ".join(sorted(spelt(it) for it in list(value)[:_ITEMS])) + "}"
        if issubclass(kind, (list, tuple, deque)):
            more = [f"{len(value) - _ITEMS} more"] if len(value) > _ITEMS else []
            return f"[{', '.join([*(self.spell(it, depth) for it in [*value][:_ITEMS]), *more])}]"
        if issubclass(kind, BaseException):
            return kind.__name__ + self.spell(value.args, depth)
        if is_mock(value):
            name = value._extract_mock_name()
            own = {k: it for k, it in fields_of(value).items() if not k.startswith(_MOCK_OWN)}
            fields = {k: it for k, it in own.items() if not (k[0] == "_" or is_mock(it))}
        else:
            name = kind.__name__
            fields = {k: it for k, it in fields_of(value).items() if not str(k).startswith("_")}
        shown = (f"{key}={self.spell(it, depth)}" for key, it in sorted(fields.items())[:_ITEMS])
        return f"<{' '.join([name, *shown])}>"
