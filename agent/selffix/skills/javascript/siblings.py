"""Find the files that a script imports by a relative path, and that are not there."""

from collections.abc import Iterator, Sequence
from posixpath import dirname, join, normpath

from tree_sitter import Node

from selffix.core.regexes import regex
from selffix.skills.javascript import modules, powers
from selffix.skills.javascript.tree import Script
from selffix.skills.outline import Problem

_FOR_A_BUNDLER = regex(r"\.(?:s?css|less|svg|png|jpe?g|gif|webp|woff2?|vue|svelte)$")
_BUILT = regex(r"(?:.*/)?(?:dist|build)/")
_GUESSES_ENDINGS = regex(r"\b(?:bun|tsx)\b")


def missing(file: str, script: Script, files: Sequence[str], told: str) -> Iterator[Problem]:
    """Yield a problem for each such import, unless it may be optional. `told` says how it runs."""
    known = set(files)
    is_strict = file.endswith(".mjs") and not _GUESSES_ENDINGS.search(f"{told} {script.lines[0]}")
    for node, module in powers.imports(script):
        if not (module and module.startswith(("./", "../"))) or _is_optional(script, node):
            continue
        path = normpath(join(dirname(file), module.partition("?")[0]))
        if path in known or not _should_be_listed(path, files):
            continue
        if not any(modules.resolved(it, known) for it in _guesses(path)):
            why = "which is not in the skill"
        elif is_strict and node.type in ("import_statement", "export_statement"):
            why = "but Node needs the file's full name in an ES module"
        else:
            continue
        message, line = f"it imports `{module}`, {why}", node.start_point.row + 1
        yield Problem(line=line, code="missing-module", message=message, severity="fault")


def _is_optional(script: Script, node: Node) -> bool:
    while node != script.root:
        if (node := script.parent(node)).type in ("try_statement", "if_statement"):
            return True
    return False


def _should_be_listed(path: str, files: Sequence[str]) -> bool:
    """The catalog knows nothing above its folder, in installed packages, or yet to be built."""
    unbuilt = (built := _BUILT.match(path)) and not any(it.startswith(built[0]) for it in files)
    unseen = {"..", "node_modules"}.intersection(path.split("/"))
    return not (unbuilt or unseen or _FOR_A_BUNDLER.search(path))


def _guesses(path: str) -> tuple[str, ...]:
    """Also as a component, as types alone, or as a package with an entry point of its own."""
    return path, f"{path}.jsx", f"{path}.tsx", f"{path}.d.ts", f"{path}/package.json"
