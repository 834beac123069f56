"""Whether the host's Python can compile a file, whichever Python runs selffix."""

import ast
import warnings
from functools import lru_cache

from selffix.core.regexes import regex
from selffix.core.text import BOM, bom_of
from selffix.skills.outline import Problem
from selffix.skills.python import nodes, ruff
from selffix.skills.python.newer_syntax import Blanked
from selffix.skills.python.source import lines_of, tree_of
from selffix.skills.python.version import NEWEST, OURS, Version

_DEEPEST = 3000
_EXCEPT_WITH_COMMA = regex(r"except\b[^:\n]*, *[a-z_]\w* *:")


def syntax_problems(text: str, version: Version | None = None) -> list[Problem]:
    """Return the first reason why `version`, or if that is None every version, rejects it."""
    problem = _compile_problem(text)
    if version == OURS:
        return [problem] if problem else []
    is_newer = problem is not None
    if problem and (problem := _compile_problem(text, blanked=True)):
        return [problem]
    if version is None:
        return _python_2_handlers(text)[:1]
    return too_new(text, version)[:1] if is_newer or version < OURS else []


def too_new(text: str, version: Version) -> list[Problem]:
    """Return a problem for each use of syntax that came after that version."""
    errors = _ruff_errors(text, version) if version < NEWEST else {}
    everywhere = _ruff_errors(text, NEWEST) if errors else {}
    return [_problem(place[0], said) for place, said in errors.items() if place not in everywhere]


@lru_cache(maxsize=16)
def _ruff_errors(text: str, version: Version) -> dict[tuple[int, int], str]:
    return {
        (it["location"]["row"], it["location"]["column"]): f"SyntaxError: {it['message']}"
        for it in ruff.reports_on({"skill.py": text}, ["E902"], version)["skill.py"]
        if it["code"] == ruff.INVALID_SYNTAX
    }


def _compile_problem(text: str, *, blanked: bool = False) -> Problem | None:
    """Compiles without running, which also finds what the grammar allows: a stray `return`."""
    if "\0" in text:
        return _problem(len(lines_of(text[: text.index("\0") + 1])), "the file holds a NUL byte")
    try:
        with warnings.catch_warnings(action="ignore"):
            rest = Blanked(text.removeprefix(BOM)) if blanked else None
            # As bytes, so that a BOM and a coding line count as they do on import.
            code = (bom_of(text) + rest.text if rest else text).encode()
            compile(code, "<skill>", "exec", dont_inherit=True)
            if rest:
                rest.tree()
    except SyntaxError as error:
        return _problem(error.lineno or None, f"{type(error).__name__}: {error.msg}")
    except ValueError as error:
        return _problem(None, str(error))
    except (RecursionError, MemoryError):
        return _problem(None, "nested too deeply for Python")
    return _problem(None, "nested too deeply to be checked") if _is_too_deep(text) else None


def _is_too_deep(text: str) -> bool:
    """Python 3.11 refuses such code itself. Later ones take it, but ruff would crash on it."""
    if OURS < (3, 12) or len(text) < _DEEPEST or not (tree := tree_of(text)):
        return False
    level: list[ast.AST] = [tree]
    for _ in range(_DEEPEST):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return False
    return True


def _python_2_handlers(text: str) -> list[Problem]:
    """Python 3.14 compiles `except OSError, e:`, but takes `e` for a second exception."""
    if not (_EXCEPT_WITH_COMMA.search(text) and (tree := tree_of(text))):
        return []
    all_nodes = list(ast.walk(tree))
    known = {nodes.bound_name(node) for node in all_nodes if isinstance(node, ast.alias)}
    known |= {name for name, _ in nodes.definitions(tree)}
    known |= {node.arg for node in all_nodes if isinstance(node, ast.arg)}
    return [
        _problem(name.lineno, f"SyntaxError: Python 2's `except ..., {name.id}:` needs `as`")
        for kinds in Blanked(text.removeprefix(BOM)).unbracketed
        if isinstance(kinds, ast.Tuple) and len(kinds.elts) == 2
        if isinstance(name := kinds.elts[1], ast.Name) and name.id.islower()
        if name.id not in known
    ]


def _problem(line: int | None, message: str) -> Problem:
    return Problem(line=line, code="syntax", message=message)
