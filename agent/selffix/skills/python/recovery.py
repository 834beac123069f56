"""A syntax tree for any text. A file that does not parse is read one statement at a time."""

import ast
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from selffix.core.regexes import regex
from selffix.skills.python.newer_syntax import Blanked
from selffix.skills.python.source import indent_of, lines_of, tree_of
from selffix.skills.size import studied

# A broken statement may cost a look at all the lines that a statement may have. So these get fewer
# each time that so many characters have been looked at in vain.
_STATEMENT_LINES, _IN_VAIN = (500, 10, 1), 400_000
_MOST_BROKEN = 5000
_DEEPEST_BLOCK = 100
_FUNCTION = regex(r"(async\s+)?def\s+(\w+)\s*(?:[(:\[]|$)")
_CLASS = regex(r"class\s+(\w+)\s*(?:[(:\[]|$)")
_ASSIGNMENT = regex(r"(\w+)\s*(?::[^=]+)?=(?!=)")
_CLAUSE = regex(r"(?:if|elif|else|try|except|finally|match|case)\b.*:\s*(?:#.*)?$", re.DOTALL)
_UNREAD = "__unread__"


@lru_cache(maxsize=2)  # A file and its draft.
def recovered_tree(text: str) -> ast.Module:
    """Return the file's own tree if it has one, and otherwise one made of its statements.

    Then only statements have true positions, clauses such as `else` stand as blocks of their own,
    and what cannot be read is `is_unread`. Callers share the tree, and must not change it.
    """
    text = studied(text)
    return tree_of(text) or _assemble(lines_of(text))


def is_unread(node: ast.AST) -> bool:
    """Whether a recovered statement or parameter list stands in for one that is broken."""
    if isinstance(node, ast.arguments):
        return [argument.arg for argument in node.args] == [_UNREAD]
    value = getattr(node, "value", None)
    return isinstance(value, ast.Name) and value.id == _UNREAD


def _assemble(lines: list[str]) -> ast.Module:
    module = ast.Module(body=[], type_ignores=[])
    blocks: list[tuple[int, ast.stmt, list[ast.stmt]]] = []
    decorators: list[ast.expr] = []
    for node, opens in _statements(lines):
        line = lines[node.lineno - 1]
        if line.lstrip().startswith("@"):
            decorators += [] if is_unread(node) else getattr(node, "decorator_list", [])
            continue
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.decorator_list, decorators = decorators, []
        depth = len(indent_of(line).expandtabs(4))
        blocks = [block for block in blocks if block[0] < depth]
        (blocks[-1][2] if blocks else module.body).append(node)
        for _, parent, _ in blocks:
            parent.end_lineno = node.end_lineno
        body = getattr(node, "body", None)
        if opens and body is not None and len(blocks) < _DEEPEST_BLOCK:
            body.clear()
            blocks.append((depth, node, body))
    return module


def _statements(lines: list[str]) -> Iterator[tuple[ast.stmt, bool]]:
    """Each statement, and whether it opens a block."""
    start = broken = looked_at = 0
    blanked = lines_of(Blanked("".join(lines)).text)  # `tokenize` may not know the newer f-strings.
    while start < len(lines) and broken < _MOST_BROKEN:
        if lines[start].strip()[:1] in ("", "#"):
            start += 1
            continue
        most = _STATEMENT_LINES[min(looked_at // _IN_VAIN, 2)]
        end = start + _logical_length(blanked[start : start + most])
        read = _read("".join(lines[start:end]).strip())
        if not read:
            broken += 1
            looked_at += sum(map(len, lines[start : start + most]))
            end = _broken_end(lines, start)
            read = _stand_in(lines[start].strip())
        nodes, opens = read
        for node in nodes:
            ast.increment_lineno(node, start)
            node.lineno, node.end_lineno = start + 1, end
            yield node, opens
        start = end


def _logical_length(lines: list[str]) -> int:
    window = iter(lines)
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(lambda: next(window, "")):
            if token.type == tokenize.NEWLINE:
                return token.start[0]
    return 1


def _broken_end(lines: list[str], start: int) -> int:
    """Brackets and quotes cannot be trusted here, so indentation says where it stops."""
    end = start + 1
    if re.match(r"\s*(async|def|class|if|elif|else|for|while|with|try|except)\b", lines[start]):
        return end
    depth = len(indent_of(lines[start]))
    for number in range(end, len(lines)):
        code = lines[number].strip()
        if code and len(indent_of(lines[number])) <= depth and code[0] not in ")]}":
            break
        end = number + 1 if code else end
    return end


def _read(code: str) -> tuple[list[ast.stmt], bool] | None:
    if tree := tree_of(code):
        return tree.body, False
    if code.startswith("@") and (tree := tree_of(f"{code}\ndef _(): pass")):
        return tree.body, False
    if tree := tree_of(f"{code}\n pass") or tree_of(f"{code}:\n pass"):
        return tree.body, True
    return (ast.parse("if ...: pass").body, True) if _CLAUSE.match(code) else None


def _stand_in(line: str) -> tuple[list[ast.stmt], bool]:
    if found := _FUNCTION.match(line):
        code = f"{found[1] or ''}def {found[2]}({_UNREAD}): pass"
    elif re.match(r"(async\s+)?def\b", line):
        code = f"def _unnamed({_UNREAD}): pass"  # Keeps its body out of the enclosing scope.
    elif found := _CLASS.match(line):
        code = f"class {found[1]}: pass"
    elif found := _ASSIGNMENT.match(line):
        code = f"{found[1]} = {_UNREAD}"
    elif re.match(r"return\b", line):
        code = f"return {_UNREAD}"
    else:
        code = _UNREAD
    return (tree_of(code) or ast.parse(_UNREAD)).body, True
