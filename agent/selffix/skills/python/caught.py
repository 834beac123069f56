"""Tell a crash that a Python script caught and printed from a refusal in its own words."""

import ast
import re
from collections.abc import Iterator

from selffix.core.regexes import regex
from selffix.skills.python.source import tree_of
from selffix.skills.scripts import is_worded_by

_USAGE = regex(r"(?im)^\W*usage\b")
_PLACEHOLDER = regex(r"%\w|\{[^{}]*\}|\n")
_CATCH_ALL = ("Exception", "BaseException")
# No script means to tell its caller this, whichever handler prints it.
_SLIP = regex(
    r"object (?:has no attribute|is not \w+able)|name '\w+' is not defined|by zero"
    r"|unsupported operand|can only concatenate|cannot access local variable"
    r"|unexpected keyword argument|required positional argument"
)


def caught_error(output: str, source: str) -> str | None:
    """Return the crash that the script printed. A bare KeyError of `os.environ` is put in words."""
    line = _caught_crash(output, source)
    key = re.search(r"'(\w+)'$", line or "")
    if key and re.search(rf"""environ\[["']{key[1]}["']""", source):
        return f"environment variable {key[1]} is not set"
    return line


def _caught_crash(output: str, source: str) -> str | None:
    """Return the line of output that an `except Exception` printed, unless the script worded it."""
    tree = tree_of(source)
    if not tree or _USAGE.search(output):
        return None
    handlers = [node for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)]
    broad = [handler for handler in handlers if _catches_all(handler)]
    narrow = [handler for handler in handlers if handler not in broad]
    own = _texts(tree) - {text for handler in broad for text in _texts(handler)}
    lines = [line.strip() for line in output.split("\n") if line.strip()]
    for line in reversed(lines[-20:]):
        is_last = line == lines[-1]
        if _SLIP.search(line) and any(_prints(it, line, is_last) for it in handlers):
            return line
        if is_worded_by(own, line) or any(_prints(it, line, is_last) for it in narrow):
            return None
        if any(_prints(handler, line, is_last) for handler in broad):
            return line
    return None


def _catches_all(handler: ast.ExceptHandler) -> bool:
    types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return any(it is None or ast.unparse(it) in _CATCH_ALL for it in types)


def _prints(handler: ast.ExceptHandler, line: str, is_last: bool) -> bool:
    """Whether a call or `raise` in the handler has the line's fixed words, or only the error."""
    for statement in _statements(handler):
        if texts := _texts(statement):
            if all(text in line for text in texts):
                return True
        elif is_last and any(getattr(it, "id", "") == handler.name for it in ast.walk(statement)):
            return True
    return False


def _statements(handler: ast.ExceptHandler) -> Iterator[ast.stmt]:
    kinds = (ast.Expr, ast.Raise, ast.Return, ast.Assign)
    return (node for node in ast.walk(handler) if isinstance(node, kinds))


def _texts(node: ast.AST) -> set[str]:
    """The fixed parts of the strings in the code."""
    values = (it.value for it in ast.walk(node) if isinstance(it, ast.Constant))
    parts = (part for it in values if isinstance(it, str) for part in _PLACEHOLDER.split(it))
    return {part.strip(" :") for part in parts if re.search(r"[^\W\d]{2}", part)}
