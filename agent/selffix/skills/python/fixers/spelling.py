"""Tell a slip of the fingers from a name that is simply another."""

import ast
import builtins
import re
from collections.abc import Collection

from selffix.skills.near_names import means_something_else
from selffix.skills.python import nodes

_CONSTANTS = {"True", "False", "None"}
_OF_THE_PROMPT = {"copyright", "credits", "exit", "help", "license", "quit"}


def possible_spellings(tree: ast.Module, name: str) -> list[str]:
    """Return names of the file, in any scope, and built-in ones, that `name` may be a slip for."""
    known = bound_names(tree) | set(dir(builtins)) - _OF_THE_PROMPT
    return sorted(other for other in known if is_slip(name, other))


def bound_names(tree: ast.AST) -> set[str]:
    """Return every name that the tree binds, in any scope."""
    known = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=bound, ctx=ast.Store()) | ast.arg(arg=bound):
                known.add(bound)
            case ast.alias():
                known.add(nodes.bound_name(node))
            case _ if isinstance(bound_here := getattr(node, "name", None), str):
                known.add(bound_here)
    return known


def in_same_case(typed: str, spellings: list[str]) -> list[str]:
    """Those written like `typed`, if there are any: `minuets` is `minutes`, not `MINUTES`."""
    alike = [other for other in spellings if _case(other) == _case(typed)]
    return alike or spellings


def sole_spelling(typed: str, known: Collection[str]) -> str | None:
    """Return the one known name that `typed` is a slip for."""
    found = in_same_case(typed, [other for other in known if is_slip(typed, other)])
    clear = len(found) == 1 and typed not in known and not means_something_else(typed, found[0])
    return found[0] if clear else None


def misspelling(typed: str, meant: str) -> str:
    """Return the explanation of a draft that respells a name."""
    return f"`{typed}` is a misspelling of `{meant}`."


def _case(name: str) -> tuple[bool, bool]:
    return name.islower(), name.isupper()


def is_slip(typed: str, meant: str) -> bool:
    """Whether `typed` can only be a misspelling of `meant`."""
    if typed == meant or re.findall(r"\d+", typed) != re.findall(r"\d+", meant):
        return False
    if _is_class_name(typed) != _is_class_name(meant) and meant not in _CONSTANTS:
        return False  # `config` is an object, and `Config` its class.
    ours, theirs = _words(typed), _words(meant)
    if "".join(ours) == "".join(theirs):
        return len(typed) > 2
    if len(ours) != len(theirs):
        return False
    differing = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
    return len(differing) == 1 and _is_misspelt_word(*differing[0])


def _is_class_name(name: str) -> bool:
    return name.lstrip("_")[:1].isupper() and not name.isupper()


def _words(name: str) -> list[str]:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().replace("_", " ").split()


def _is_misspelt_word(typed: str, meant: str) -> bool:
    """Short words and first letters carry meaning: `row`, `col`; `rate`, `date`."""
    short, long = sorted((typed, meant), key=len)
    if len(short) < 3 or long in (f"{short}s", f"{short}d", f"{short}r", f"{short}y"):
        return False
    same = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    one, other = short[same:], long[same:]
    if one[:2] == other[1::-1] and one[2:] == other[2:]:
        return True
    dropped = one == other[1:]
    replaced = one[1:] == other[1:] and len(short) >= 5
    return same > 0 and (dropped or replaced or _undoubled(short) == _undoubled(long))


def _undoubled(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", word)
