"""Call a method of a host's skill on logged arguments. All that only the host has is missing.

No value is made up. Where the code asks a missing value yes or no, it runs once for each answer.
"""

from __future__ import annotations

import ast
import builtins
import copy
import dis
import functools
import inspect
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .probing import Json
from .python_errbot import command_arguments
from .python_failure import lack_behind, message_of
from .python_missing import SPELT, Missing, MissingError, is_missing
from .python_packages import ERRBOT, Host, host_of

_MAX_ASKED = _MAX_QUESTIONS = 100
_CONVERSIONS = {"int", "float", "len", "range"}
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_NAMED = re.compile(rf"{SPELT}([^>]*)")


class _Uses:
    """What the skill has done with missing values."""

    def __init__(self) -> None:
        self.asked: list[str] = []
        self.calling, self.answer, self.questions = False, False, 0
        self.questioned = ""
        """The last value that was asked yes or no."""
        self.escaped = ""
        """The last that became a text, a key or a type, and so may cause any error."""

    def note(self, request: str) -> None:
        if len(self.asked) < _MAX_ASKED:
            self.asked.append(_ADDRESS.sub("", request))

    def question(self, what: str) -> bool:
        self.questioned, self.questions = what, self.questions + 1
        if self.questions > _MAX_QUESTIONS:
            raise MissingError(what)  # The skill is waiting for the other answer.
        return self.answer


_USES = _Uses()


def _question(self: _Live, *_: object) -> bool:
    return _USES.question(self._what)


def _derived(self: _Live, *_: object) -> Any:
    return _Live(self._what)


def _escaping(convert: Callable[[Any], object]) -> Any:
    def escape(self: _Live, *_: object) -> object:
        if _USES.calling:
            _USES.escaped = self._what
        return convert(self)

    return escape


class _Live(Missing):
    """A value of the running host's. What is computed from it is missing too."""

    def __new__(cls, what: str = "", *_: object) -> Any:
        # Python's own errors name only the type of a value that they cannot use.
        return object.__new__(type(f"{SPELT}{what}>", (cls,), {}))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"{self!r} has no attribute {name!r}")
        return _Live(f"{self._what}.{name}")

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        given = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
        _USES.note(f"{self._what}({', '.join(given)})")
        return _Live(f"{self._what}()")

    def __getitem__(self, key: object) -> Any:  # type: ignore[override]
        return _Live(f"{self._what}[{key!r}]")

    def __setitem__(self, key: object, value: object) -> None:
        _USES.note(f"{self._what}[{key!r}] = {value!r}")

    def __delitem__(self, key: object) -> None:
        _USES.note(f"del {self._what}[{key!r}]")

    def __iter__(self) -> Iterator[object]:  # type: ignore[override]
        caller = sys._getframe(1)
        step, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        length = count if dis.opname[step] == "UNPACK_SEQUENCE" else int(_question(self))
        return iter([_Live(f"{self._what}[{index}]") for index in range(length)])

    __bool__ = __contains__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _question  # type: ignore[assignment]
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __neg__ = _derived
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __round__ = __abs__ = _derived
    __str__ = __format__ = _escaping(repr)
    __hash__ = _escaping(id)
    __class__ = property(_escaping(type))


class _Entries(_Live):
    """Options or a store whose keys are not known. It holds for certain only what was put in."""

    def __init__(self, what: str, unheard_of: list[str]) -> None:
        super().__init__(what)
        self._unheard_of = unheard_of
        self._put: dict[object, object] = {}

    def __contains__(self, key: object) -> bool:  # type: ignore[override]
        return key in self._put or _USES.question(f"{self._what}[{key!r}]")

    def __getitem__(self, key: object) -> Any:  # type: ignore[override]
        if isinstance(key, str) and key in self._unheard_of:
            raise MissingError(f"{self._what}[{key!r}]")
        return self._put[key] if key in self._put else super().__getitem__(key)

    def __setitem__(self, key: object, value: object) -> None:
        super().__setitem__(key, value)
        self._put[key] = value

    def __delitem__(self, key: object) -> None:
        super().__delitem__(key)
        self._put.pop(key, None)

    def get(self, key: object, default: object = None) -> object:
        return self[key] if key in self else default  # noqa: SIM401 - this is that get()

    @contextmanager
    def mutable(self, key: object, default: object = None) -> Iterator[object]:
        yield (value := self.get(key, default))
        self[key] = value


class Attempt(NamedTuple):
    """One call: its result or failure, and what it asked of the host."""

    value: object = None
    asked: tuple[str, ...] = ()
    failure: Json | None = None


class Hosted:
    """Makes a host's skills without the host, and calls their methods.

    `finish` awaits or exhausts what a method returns; `describe` makes an answer of an error.
    """

    def __init__(
        self, finish: Callable[[object], object], describe: Callable[[BaseException, Json], Json]
    ) -> None:
        self._finish, self._describe = finish, describe
        self._skills: dict[type, object] = {}
        self._given = json.loads(Path("probe_input.json").read_bytes())

    @property
    def may_differ(self) -> bool:
        """Whether the host's own values could have led to another result."""
        return bool(_USES.questioned or _USES.escaped)

    def call(self, host: Host, kind: type, step: Json) -> Attempt:
        """Call the step's method. It succeeds, or fails by itself, only if it does so both ways."""
        _USES.calling = True
        no = yes = self._attempt(host, kind, step, answer=False)
        # A second run would disturb the module's state, which later recorded results depend on.
        if _USES.questioned and (no.failure or not step.get("recorded")):
            yes = self._attempt(host, kind, step, answer=True)
        _USES.calling = False
        failure = no.failure or yes.failure
        if failure and not failure["lacks"] and _ending(no) != _ending(yes):
            return Attempt(failure={**failure, **_lacking(_USES.questioned)})
        return Attempt(failure=failure) if failure else no

    def _attempt(self, host: Host, kind: type, step: Json, *, answer: bool) -> Attempt:
        name = step["function"].rpartition(".")[2]
        args, kwargs = copy.deepcopy((step["args"], step["kwargs"]))
        skills = {} if answer else self._skills
        _USES.answer, _USES.questions = answer, 0
        try:
            if kind not in skills:
                skills[kind] = self._create(host, kind, started=name != host.start)
            method = getattr(skills[kind], name)
            args = command_arguments(method, args, _Live("msg"))
            _USES.asked, _USES.questions = [], 0
            MissingError.raised.clear()
            value = self._finish(method(*args, **kwargs))
            if MissingError.raised:
                raise MissingError.raised[0]  # A bare `except` has swallowed it.
        except (Exception, MissingError) as error:  # noqa: BLE001 - it is described, not hidden
            failure = self._describe(error, step)
            # Whatever a value has turned into, it did not cause these.
            slip = failure["lacks"] or isinstance(error, (NameError, ZeroDivisionError))
            wanted = _wanted(error, host, kind) or (not slip and _USES.escaped)
            return Attempt(failure={**failure, **_lacking(wanted)} if wanted else failure)
        return Attempt(value, tuple(_USES.asked))

    def _create(self, host: Host, kind: type, *, started: bool) -> object:
        _disarm(host, kind)
        for base in (it for it in kind.__mro__ if host_of(it) and not host.owns(it)):
            _pass_through_conversions(sys.modules[base.__module__])
        skill: Any = kind(_Live("the host"), _Live("name"))
        options: object = _Entries(host.options, self._given["unheard_of"])
        if (names := self._given["options"].get(kind.__name__)) is not None:
            options = {name: _Live(f"{host.options}[{name!r}]") for name in names}
        vars(skill).update({host.options: options, "_host_store": _Entries("self", [])})
        try:
            if started and hasattr(skill, host.start):
                self._finish(getattr(skill, host.start)())
        except (Exception, MissingError) as error:
            if not (_wanted(error, host, kind) or lack_behind(error)):
                raise
            for name in set(_assigned_in(kind)) - set(dir(skill)):
                vars(skill)[name] = _Live(f"self.{name}")
        return skill


def _ending(attempt: Attempt) -> list[object]:
    return [(attempt.failure or {}).get(it) for it in ("error_type", "message", "file", "line")]


def _lacking(what: str) -> Json:
    return {"lacks": {"kind": "live", "name": what[:200]}}


def _wanted(error: BaseException, host: Host, kind: type) -> str | None:
    """What of the host's the error plainly comes from, if anything."""
    message = message_of(error)
    if isinstance(error, MissingError):
        return message
    if named := _NAMED.search(message):
        return named[1]
    # Only the commonly used methods of an absent package are known.
    absent = not hasattr(sys.modules.get(host.packages[0]), "__file__")
    unknown = re.match(
        rf"'(?:{kind.__name__}|super|ADAPI)' object has no attribute '(\w+)", message
    )
    return unknown[1] if absent and unknown else None


def _disarm(host: Host, kind: type) -> None:
    """Replace the host's part of a class, so that `super()` does not reach the host either."""
    special: dict[str, object] = {"__init__": lambda *_, **__: None}
    if host is ERRBOT:  # A plugin is its own store.
        names = "__contains__ __getitem__ __setitem__ __delitem__ __iter__ __len__ mutable"
        special.update({it: property(attrgetter(f"_host_store.{it}")) for it in names.split()})
    else:
        special["get_ad_api"] = lambda _: _api(host)
    for base in filter(host.owns, kind.__mro__):
        public = [*(name for name in vars(base) if name[0] != "_"), *host.attributes.split()]
        for name, member in {**{it: _Live(it) for it in public}, **special}.items():
            setattr(base, name, member)


def _api(host: Host) -> object:
    module = sys.modules.get("appdaemon.adapi")
    kind = (module and vars(module).get("ADAPI")) or host.base("ADAPI")
    _disarm(host, kind)
    return kind()


def _pass_through_conversions(module: ModuleType) -> None:
    """Let `float()` and the like hand a missing value on, in a file that only ever calls them."""
    nodes = list(ast.walk(ast.parse(Path(module.__file__ or "").read_bytes())))
    hints = (getattr(it, field, None) for it in nodes for field in ("annotation", "returns"))
    harmless = {it.func for it in nodes if isinstance(it, ast.Call)}
    harmless.update(it for hint in filter(None, hints) for it in ast.walk(hint))  # type: ignore[misc]
    named = {it.id for it in nodes if isinstance(it, ast.Name) and it not in harmless}
    for name in _CONVERSIONS - named:
        vars(module).setdefault(name, functools.partial(_converted, getattr(builtins, name)))


def _converted(convert: Callable[..., object], /, *args: Any, **kwargs: object) -> object:
    missing = list(filter(is_missing, args))
    return _derived(missing[0]) if missing else convert(*args, **kwargs)


def _assigned_in(kind: type) -> Iterator[str]:
    members = (it for base in kind.__mro__ for it in vars(base).values())
    for method in (it for it in members if type(it) is FunctionType):
        steps = dis.get_instructions(inspect.unwrap(method))
        yield from (it.argval for it in steps if it.opname == "STORE_ATTR")
