"""Values that stand in for whatever a host would have given a skill."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from typing import Any

MAX_ASKED = 100
_PATIENCE = 3
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


class Recorder:
    """What a skill asked of the stand-in, and how far it has relied on the answers."""

    def __init__(self) -> None:
        self.asked: list[str] = []
        self.guessed = ""
        """The last value about which a question was answered."""
        self.invented = ""
        """The last value that became a text, a number or a key, and so can no longer be traced."""
        self.missing_option: str | None = None
        """The last that was asked for and is known not to be set, as a KeyError words it."""
        self.unheard_of: list[str] = []
        """Options that only the draft names, so that no dummy may vouch for them."""
        self._agreeing = False
        self._questions: Counter[str] = Counter()

    def begin(self, *, agreeing: bool) -> None:
        """Start an attempt, in which dummies answer questions with `agreeing`."""
        self._agreeing = agreeing
        self._questions.clear()

    def note(self, request: str) -> None:
        """Record something that the skill asked of the host."""
        if len(self.asked) < MAX_ASKED:
            self.asked.append(_ADDRESS.sub("", request))

    def guess(self, name: str) -> bool:
        """Answer a question. The answer changes now and then, so that a waiting loop ends."""
        self.guessed = name
        self._questions[name] += 1
        return self._agreeing != (self._questions[name] % _PATIENCE == 0)


RECORDER = Recorder()


def _guessed(self: Dummy, *_: object) -> bool:
    return RECORDER.guess(self._name)


def _derived(self: Dummy, *_: object) -> Dummy:
    return Dummy(self._name)


def _invented(make: Callable[[Dummy], Any]) -> Any:
    def convert(self: Dummy, *_: object) -> Any:
        RECORDER.guessed = RECORDER.invented = self._name
        return make(self)

    return convert


class Dummy:
    """A value that allows nearly every operation, and reports each to the recorder."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"<stand-in for {self._name}>"

    def __getattr__(self, name: str) -> Dummy:
        if name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return Dummy(f"{self._name}.{name}")

    def __call__(self, /, *args: object, **kwargs: object) -> Dummy:
        given = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
        RECORDER.note(f"{self._name}({', '.join(given)})")
        return Dummy(f"{self._name}()")

    def __getitem__(self, key: object) -> Any:
        return Dummy(f"{self._name}[{key!r}]")

    def __setitem__(self, key: object, value: object) -> None:
        RECORDER.note(f"{self._name}[{key!r}] = {value!r}")

    def __await__(self) -> Generator[None, None, Dummy]:
        yield from ()
        return self

    def __exit__(self, *_: object) -> None:
        return None

    __bool__ = __contains__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _guessed
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __neg__ = _derived
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __round__ = __abs__ = __enter__ = _derived
    __str__ = __format__ = _invented(repr)
    __hash__ = __index__ = __len__ = _invented(lambda _: 1)
    __float__ = _invented(lambda _: 1.0)
    __iter__: Callable[[Dummy], Iterator[Dummy]] = _invented(lambda it: iter([it[0]]))
    # isinstance() looks here before it says no.
    __class__ = property(_invented(type))


class UnknownOptionError(BaseException):
    """Only the live host can say whether this option is set. No handler of a skill's catches it."""


class Options(Dummy):
    """A skill's configuration, of which nothing is known. Any option may be set or not."""

    def __getitem__(self, key: object) -> Any:
        if isinstance(key, str) and key in RECORDER.unheard_of:
            raise UnknownOptionError(f"{self._name}[{key!r}]")
        return super().__getitem__(key)

    def get(self, key: object, default: object = None) -> object:
        return self[key] if RECORDER.guess(f"{self._name}[{key!r}]") else default


class NamedOptions(dict[str, object]):
    """A skill's configuration whose names are known. The values do not enter the sandbox."""

    def __init__(self, holder: str, names: list[str]) -> None:
        super().__init__({name: Dummy(f"{holder}[{name!r}]") for name in names})

    def __missing__(self, key: str) -> object:
        RECORDER.missing_option = repr(key)
        raise KeyError(key)
