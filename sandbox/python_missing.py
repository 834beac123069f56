"""What stands where a capture has no value. It may be handed on, but nothing can rest on it."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import Any, NoReturn

SPELT = "<missing: "


class MissingError(BaseException):
    """The code needs what the capture does not hold. No handler of a skill's should catch this."""

    raised: list[MissingError] = []  # noqa: RUF012
    """Those that no captured answer has made up for."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.raised.append(self)


def _needed(self: Missing, *_: object) -> NoReturn:
    raise MissingError(self._what)


class Missing:
    """A value that was not captured, or the result of a call that cannot be made here."""

    uses = 0

    def __init__(self, what: str, kind: dict[str, str] | None = None) -> None:
        self._what, self._kind = what, kind or {}

    def __repr__(self) -> str:
        return f"{SPELT}{self._what}>"

    def __format__(self, _: str) -> str:
        return repr(self)

    def __getattr__(self, name: str) -> Missing:
        if name.startswith("__") or name in ("_what", "_kind"):
            raise AttributeError(name)
        Missing.uses += 1
        return Missing(f"{self._what}.{name}")

    def __call__(self, /, *_: object, **__: object) -> Missing:
        Missing.uses += 1
        return Missing(f"{self._what}()")

    def __await__(self) -> Generator[None, None, Missing]:
        yield from ()
        return self

    def __enter__(self) -> Missing:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    async def __aenter__(self) -> Missing:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None

    def __setitem__(self, key: object, value: object) -> None:
        Missing.uses += 1

    def __bool__(self) -> bool:
        kind = self.__class__
        return not (hasattr(kind, "__bool__") or hasattr(kind, "__len__")) or _needed(self)

    def __eq__(self, other: object) -> bool:
        return self is other or (other is not None and _needed(self))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` looks here before it says no."""
        found: Any = sys.modules.get(self._kind.get("module", ""))
        for name in self._kind.get("name", "").split("."):
            found = getattr(found, name, None)
        return found if isinstance(found, type) else _needed(self)

    __hash__ = object.__hash__
    __getitem__ = __contains__ = __iter__ = __aiter__ = __len__ = __fspath__ = _needed
    __lt__ = __le__ = __gt__ = __ge__ = __index__ = __float__ = __round__ = __neg__ = _needed
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __or__ = __and__ = _needed
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __ror__ = __rand__ = __abs__ = _needed


class Loose(Missing):
    """One whose items are missing too, for an expression whose value is known in another way."""

    def __getitem__(self, key: object) -> Missing:  # type: ignore[override]
        return Missing(f"{self._what}[{key!r}]")


class PartOfDict(dict[Any, Any]):
    """The first entries of a long dict. Any other key may have been there."""

    what = "a dict"

    def __missing__(self, key: object) -> NoReturn:
        raise MissingError(f"{self.what}[{key!r}]")

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or self.__missing__(key)

    def get(self, key: object, default: object = None) -> Any:
        return self[key]


def is_missing(value: object) -> bool:
    """Whether this stands for a value. Unlike `isinstance`, it asks the value nothing."""
    return issubclass(type(value), Missing)
