"""The functions that a file defines, and names that just miss one of those or a standard one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache, cached_property

from selffix.core.regexes import regex
from selffix.skills.lisp.reader import Form
from selffix.skills.lisp.standard import FUNCTION_DEFINERS, operators

# Any two short names are alike.
_SHORTEST = 4
_LONG = 6
_LONGEST = 100
_DEFINITION = regex(r"(?i)\(def(?:un|macro|generic|method)\s+(?:[^\s():]+::?)?([^\s()]+)")
_FAMILIAR_PACKAGES = {"cl", "common-lisp", "org-agent", "opencortex"}


class KnownFunctions:
    """The functions that a file may call: its own, its neighbours' and the standard ones."""

    def __init__(self, forms: Sequence[Form], elsewhere: Set[str]) -> None:
        self._elsewhere = elsewhere
        self._uses_library = any(_used_packages(form) - _FAMILIAR_PACKAGES for form in forms)
        self.local: set[str] = set()
        macros = set()
        for form in (inner for top in forms for inner in top.walk() if len(inner.items) > 1):
            head = form.head
            if head in ("flet", "labels", "macrolet"):
                defined = {function.head for function in form.items[1].items}
            elif head in FUNCTION_DEFINERS:
                defined = {form.items[1].name}
            elif head in ("defclass", "define-condition", "defpackage", "import"):
                defined = {it.name.lstrip(":") for it in form.walk()} - operators().keys()
            else:
                continue
            self.local |= defined
            macros |= defined if "macro" in head else set()
        self.macros = frozenset(macros)

    @cached_property
    def _local(self) -> "_Index":
        return _Index(self.local)

    def meant_by(self, name: str) -> str | None:
        """Return the one known name that is a single slip of the finger away."""
        known = (self.local, operators(), self._elsewhere, {"defskill"})
        if len(name) < _SHORTEST or any(name in it for it in known):
            return None
        near = _standard().near(name) | self._local.near(name)
        return near.pop() if len(near) == 1 else None

    def misspelt_in(self, call: Form) -> Iterator[tuple[Form, str]]:
        """Yield each misspelt function of a call, with the name that was meant."""
        for symbol in functions_named(call):
            name = symbol.name
            # Without a log to say so, a short unknown name is as likely the host's.
            meant = self.meant_by(name) if len(name) > _SHORTEST else None
            if meant and (not self._uses_library or is_unmistakable(name, meant)):
                yield symbol, meant


def defined_in(texts: Iterable[str]) -> set[str]:
    """Return the functions that these texts define, found by pattern since one may not read."""
    return {name.lower() for text in texts for name in _DEFINITION.findall(text)}


def is_unmistakable(name: str, meant: str) -> bool:
    """Whether `name` is the long standard name `meant` with a letter doubled, dropped or swapped.

    Libraries add a letter, change one or leave off an end: `appendf`, `mapcat`, `keyword`.
    """
    if len(meant) < _LONG or not (meant in operators() or meant == "defskill"):
        return False
    for at in (at for at, letter in enumerate(meant) if letter.isalpha()):
        before, letter, after = meant[:at], meant[at], meant[at + 1 :]
        slips = (before + letter * 2 + after, before + after[:1] + letter + after[1:])
        if name in slips or (before and after and name == before + after):
            return True
    return False


def is_counterpart(name: str, near: str) -> bool:
    """Whether two names are alike by convention: `appendf` and `append`, `x-set` and `x-get`."""
    return name == f"{near}f" or name.replace("set", "get") == near.replace("set", "get")


def _used_packages(form: Form) -> set[str]:
    if form.head in ("defpackage", "define-package"):
        used = [it for option in form.items if option.head == ":use" for it in option.items[1:]]
    else:
        used = list(form.items[1:2]) if form.head == "use-package" else []
    return {part.text.strip("#:\"'").lower() for it in used for part in it.walk()} - {""}


def functions_named(call: Form) -> Iterator[Form]:
    """Yield a call's operator and each `#'name` argument, unless it names a package."""
    referred = (item.items[0] for item in call.items if item.text == "#'")
    return (it for it in (call.items[0], *referred) if it.kind == "symbol" and ":" not in it.text)


class _Index:
    """Two names that are one slip apart are equal once each has lost at most a letter."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = defaultdict[str, list[str]](list)
        for name in names:
            for stub in _stubs(name):
                self._names[stub].append(name)

    def near(self, name: str) -> set[str]:
        alike = {other for stub in _stubs(name) for other in self._names.get(stub, ())}
        return {other for other in alike if _one_slip(name, other)}


@cache
def _standard() -> _Index:
    return _Index((*operators(), "defskill"))


def _stubs(name: str) -> set[str]:
    places = range(len(name) + 1) if len(name) <= _LONGEST else ()
    return {name[:at] + name[at + 1 :] for at in places}


def _one_slip(one: str, other: str) -> bool:
    """One character added, lost or changed, or two exchanged. Numbered names are no slips."""
    pairs = enumerate(zip(one, other, strict=False))
    same = next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
    one, other = one[same:], other[same:]
    if one[:1].isdigit() or other[:1].isdigit() or "*" in one[:1] + other[:1]:
        return False
    exchanged = one[:2] == other[1::-1] and one[2:] == other[2:]
    return one[1:] in (other, other[1:]) or one == other[1:] or exchanged
