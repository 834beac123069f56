"""Python source as the interpreter reads it: its lines, and its tree."""

import ast
import warnings
from contextlib import suppress

from selffix.core.text import BOM, any_lines
from selffix.skills.python.newer_syntax import Blanked

# The parser gives up on deep nesting with either of the last two.
_UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def lines_of(text: str) -> list[str]:
    """Return the lines, with their endings and without a BOM."""
    return any_lines(text.removeprefix(BOM))


def indent_of(line: str) -> str:
    """Return the spaces and tabs that a line starts with."""
    return line[: len(line) - len(line.lstrip(" \t"))]


def tree_of(text: str) -> ast.Module | None:
    """Return the syntax tree, or None if no version of Python 3 could parse the text."""
    text = text.removeprefix(BOM)
    with warnings.catch_warnings(action="ignore"), suppress(*_UNREADABLE):
        with suppress(SyntaxError):
            return ast.parse(text)
        blanked = Blanked(text)
        return blanked.tree() if blanked.changed else None
    return None
