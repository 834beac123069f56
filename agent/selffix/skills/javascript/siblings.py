"""Find the files that a script imports by a relative path, and that are not there."""

from collections.abc import Iterator, Sequence
from posixpath import dirname, join, normpath

from tree_sitter import Node

from selffix.skills.javascript import modules, powers
from selffix.skills.javascript.tree import Script
from selffix.skills.outline import Problem


def missing(file: str, script: Script, files: Sequence[str]) -> Iterator[Problem]:
    """Yield a problem for each such import, unless it may be optional."""
    known = set(files)
    for node, module in powers.imports(script):
        if not (module and module.startswith(("./", "../"))) or _is_optional(script, node):
            continue
        path = normpath(join(dirname(file), module.partition("?")[0]))
        if _is_listed(path) and not any(modules.resolved(it, known) for it in _guesses(path)):
            message = f"it imports `{module}`, which is not in the skill"
            line = node.start_point.row + 1
            yield Problem(line=line, code="missing-module", message=message, severity="fault")


def _is_optional(script: Script, node: Node) -> bool:
    while node != script.root:
        if (node := script.parent(node)).type in ("try_statement", "if_statement"):
            return True
    return False


def _is_listed(path: str) -> bool:
    """The catalog knows nothing above its folder, nor in installed packages."""
    return not any(part in ("..", "node_modules") for part in path.split("/"))


def _guesses(path: str) -> tuple[str, ...]:
    """Also as a component, as types alone, or as a package with an entry point of its own."""
    return path, f"{path}.jsx", f"{path}.tsx", f"{path}.d.ts", f"{path}/package.json"
