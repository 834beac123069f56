"""Python source as the interpreter reads it: its lines, and whether it compiles."""

import ast
import warnings

from selffix.formats.outline import Problem
from selffix.lines import BOM, any_lines

# The parser gives up on deep nesting with either of the last two.
_UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def lines_of(text: str) -> list[str]:
    """With their endings and without a BOM."""
    return any_lines(text.removeprefix(BOM))


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def tree_of(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.removeprefix(BOM))
    except _UNREADABLE:
        return None


def syntax_problems(text: str) -> list[Problem]:
    """Compiles without running, which also finds what the grammar allows: a stray `return`."""
    if "\0" in text:
        line = len(lines_of(text[: text.index("\0") + 1]))
        return [Problem(line=line, code="syntax", message="the file holds a NUL byte")]
    try:
        with warnings.catch_warnings(action="ignore"):
            # As bytes, so that a BOM and a coding line count as they do on import.
            compile(text.encode(), "<skill>", "exec", dont_inherit=True)
    except SyntaxError as error:
        message = f"{type(error).__name__}: {error.msg}"
        return [Problem(line=error.lineno or None, code="syntax", message=message)]
    except ValueError as error:
        return [Problem(line=None, code="syntax", message=str(error))]
    except (RecursionError, MemoryError):
        return [Problem(line=None, code="syntax", message="nested too deeply for Python")]
    return []
