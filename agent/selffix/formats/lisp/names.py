"""The functions that a file defines, and names that just miss one of those or a standard one."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from selffix.formats.lisp.forms import Form
from selffix.formats.lisp.standard import operators

# Any two short names are alike.
_SHORTEST = 4


class Names:
    def __init__(self, forms: Sequence[Form]) -> None:
        self.local: set[str] = set()
        macros = set()
        for form in (inner for top in forms for inner in top.walk() if len(inner.items) > 1):
            head = form.head
            if head in ("flet", "labels", "macrolet"):
                defined = {function.head for function in form.items[1].items}
            elif head in ("defun", "defmacro", "defgeneric", "defmethod"):
                defined = {form.items[1].name}
            elif head in ("defclass", "define-condition", "defpackage", "import"):
                defined = {it.name.lstrip(":") for it in form.walk()} - operators().keys()
            else:
                continue
            self.local |= defined
            macros |= defined if "macro" in head else set()
        self.macros = frozenset(macros)

    def meant_by(self, name: str) -> str | None:
        """The one known name that is a single slip of the finger away."""
        if len(name) < _SHORTEST or name in self.local or name in operators():
            return None
        near = {*_near_standard(name), *_near(name, self.local)}
        return near.pop() if len(near) == 1 else None

    def misspelt_in(self, call: Form) -> Iterator[tuple[Form, str]]:
        for symbol in functions_named(call):
            name = symbol.name
            # Without a log to say so, a short unknown name is as likely the host's.
            suspect = len(name) > _SHORTEST
            if suspect and (meant := self.meant_by(name)):
                yield symbol, meant


def functions_named(call: Form) -> Iterator[Form]:
    """The operator and each `#'name` argument, unless it names a package."""
    referred = (item.items[0] for item in call.items if item.text == "#'")
    return (it for it in (call.items[0], *referred) if it.kind == "symbol" and ":" not in it.text)


@lru_cache(maxsize=4096)
def _near_standard(name: str) -> list[str]:
    return _near(name, (*operators(), "defskill")) if name != "defskill" else []


def _near(name: str, known: Iterable[str]) -> list[str]:
    return [it for it in known if abs(len(it) - len(name)) < 2 and _one_slip(name, it)]


def _one_slip(one: str, other: str) -> bool:
    """One character added, lost or changed, or two exchanged. Numbered names are no slips."""
    pairs = enumerate(zip(one, other, strict=False))
    same = next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
    one, other = one[same:], other[same:]
    if one[:1].isdigit() or other[:1].isdigit() or "*" in one[:1] + other[:1]:
        return False
    exchanged = one[:2] == other[1::-1] and one[2:] == other[2:]
    return one[1:] in (other, other[1:]) or one == other[1:] or exchanged
