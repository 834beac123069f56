"""Find where Python code uses a definition, and whether each call suits its signature."""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from selffix.core.regexes import regex
from selffix.skills.outline import Signature, Use
from selffix.skills.python import nodes
from selffix.skills.python.outliner import outline
from selffix.skills.python.recovery import recovered_tree

_MISFIT = regex(r"(\w+)\(\) (?:missing \d|takes |got an unexpected|got multiple)")


def uses_of(text: str, name: str, signature: Signature | None, *, own: bool) -> Iterator[Use]:
    """Yield the uses of a function, class or value, or of a member given as `Class.member`."""
    tree = recovered_tree(text)
    *owners, short = name.removesuffix(".__init__").split(".")
    imports = [node for node in ast.walk(tree) if isinstance(node, nodes.Import)]
    aliases = [alias for node in imports for alias in node.names]
    imported = {nodes.bound_name(alias) for alias in aliases}
    taken = [] if owners else [alias for alias in aliases if alias.name == short]
    spellings = {nodes.bound_name(alias) for alias in taken}
    if not owners and (own or any(alias.name == "*" for alias in aliases)):
        spellings.add(short)
    yield from (Use(alias.lineno, short, only_imports=True) for alias in taken)
    parents = nodes.parents_in(tree)
    for node in ast.walk(tree):
        match node:
            case ast.Name(ctx=ast.Load()) if node.id in spellings:
                yield _use(node, parents[node], signature)
            case ast.Attribute() if node.attr == short and (owners or _root(node) in imported):
                yield _use(node, parents[node], signature)
            case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=word), *_]):
                if word == short:
                    yield Use(node.lineno, nodes.digest(node))


def changed_function(
    message: str, caller: str, sources: Iterable[tuple[str, str]]
) -> tuple[str, str] | None:
    """Return the file and name of the shared function that a TypeError's `message` is about.

    None unless several files call it wrongly: a single one has made a slip of its own.
    """
    if not (said := _MISFIT.match(message)):
        return None
    name = said[1]
    texts = {file: text for file, text in sources if name in text}
    defined = {
        file: it.signature
        for file, text in texts.items()
        for it in outline(text).definitions
        if it.name == name and it.signature
    }
    for module, signature in defined.items():
        stem = PurePosixPath(module.removesuffix("/__init__.py")).stem
        imports = re.compile(rf"^\s*(?:from|import) .*\b{re.escape(stem)}\b", re.M)
        users = (file for file in texts.keys() - defined if imports.search(texts[file]))
        calls = {file: uses_of(texts[file], name, signature, own=False) for file in users}
        wrong = {file for file, uses in calls.items() if any(it.fits is False for it in uses)}
        if caller in wrong and len(wrong) > 1:
            return module, name
    return None


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _use(node: ast.expr, parent: ast.AST, signature: Signature | None) -> Use:
    if not (isinstance(parent, ast.Call) and parent.func is node):
        return Use(node.lineno, nodes.digest(node))
    named = {it.arg for it in parent.keywords}
    if signature is None or None in named or any(isinstance(it, ast.Starred) for it in parent.args):
        return Use(node.lineno, nodes.digest(parent))
    parameters, count = signature.parameters, len(parent.args)
    placed = tuple(it.name for it in parameters if it.position is not None and it.position < count)
    fits = (
        (len(placed) == count or signature.more_positional)
        and (named <= {it.name for it in parameters if it.by_name} or signature.more_named)
        and named.isdisjoint(placed)
        and all(it.name in placed or it.name in named for it in parameters if it.required)
    )
    return Use(node.lineno, nodes.digest(parent), fits, placed)
