"""The operators of Common Lisp, and how many arguments each takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from selffix.skills.lisp.reader import Form

FUNCTION_DEFINERS = ("defun", "defmacro", "defgeneric", "defmethod")
VALUE_DEFINERS = ("defvar", "defparameter", "defconstant")


@dataclass(frozen=True)
class Arity:
    """How many arguments an operator takes, and whether keywords follow the required ones."""

    least: int
    most: int | None = None
    keys: bool = False

    def allows(self, arguments: Sequence[Form]) -> bool:
        """Whether a call with these arguments fits."""
        if not self.least <= len(arguments) <= (len(arguments) if self.most is None else self.most):
            return False
        keys = arguments[self.least :: 2] if self.keys else ()
        paired = not self.keys or (len(arguments) - self.least) % 2 == 0
        return paired and not any(key.kind in ("string", "literal") for key in keys)


_MACROS = {
    "if": Arity(2, 3),
    "when": Arity(1),
    "unless": Arity(1),
    "defun": Arity(2),
    "defmacro": Arity(2),
    "defvar": Arity(1, 3),
    "defparameter": Arity(2, 3),
    "defconstant": Arity(2, 3),
    "in-package": Arity(1, 1),
    "push": Arity(2, 2),
    "pop": Arity(1, 1),
    "incf": Arity(1, 2),
    "decf": Arity(1, 2),
    "return": Arity(0, 1),
    "return-from": Arity(1, 2),
}
# These take optional arguments before their keys.
_OPTIONAL_FIRST = {"read-from-string", "parse-namestring", "write-line", "write-string"}


@cache
def operators() -> dict[str, Arity | None]:
    """Return each standard operator's arity; None for a macro or special operator.

    The list is SBCL's own, and a test keeps it so.
    """
    rows = map(str.split, files(__package__).joinpath("standard.txt").read_text().splitlines())
    return {name: _arity(name, *counts) if len(counts) == 2 else None for name, *counts in rows}


def arity_of(name: str) -> Arity | None:
    """Return the arity of a standard function or a common macro, if it is known."""
    return operators().get(name) or _MACROS.get(name)


def _arity(name: str, least: str, most: str) -> Arity:
    keys = most == "keys" and name not in _OPTIONAL_FIRST
    return Arity(int(least), int(most) if most.isdigit() else None, keys)
