"""The other files of the folder that a Python file imports or reads."""

import ast
import posixpath
import sys
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath as Path

from selffix.formats.python.salvage import salvage

_LONGEST_PATH = 255


def uses(file: str, text: str, files: Sequence[str]) -> set[str]:
    everything = list(ast.walk(salvage(text)))
    known = set(files)
    found = {f"{package}/__init__.py" for package in Path(file).parents if package.name} & known
    for node in everything:
        for level, module in _imports(node):
            found |= modules_loaded(file, level, module, known)
    literals = {node.value for node in everything if isinstance(node, ast.Constant)}
    names = {name for name in literals if isinstance(name, str) and 0 < len(name) <= _LONGEST_PATH}
    return (found | _data_files(file, names, known)) - {file}


def modules_loaded(file: str, level: int, module: str, files: set[str]) -> set[str]:
    """The files that run when `file` imports `module`, with `level` leading dots."""
    parts = module.split(".") if module else []
    above = list(Path(file).parents)
    if level:
        if level > len(above):
            return set()
        base = above[level - 1]
        return _on_the_way(base, parts, files) | ({str(base / "__init__.py")} & files)
    for base in above:
        if found := _on_the_way(base, parts, files) - {file}:
            return found
    if not parts or parts[0] in sys.stdlib_module_names:
        return set()
    # AppDaemon puts every sub-folder on the path.
    endings = (f"/{parts[0]}.py", f"/{parts[0]}/__init__.py")
    bases = {other.removesuffix(end) for end in endings for other in files if other.endswith(end)}
    return _on_the_way(Path(bases.pop()), parts, files) if len(bases) == 1 else set()


def _on_the_way(base: Path, parts: list[str], files: set[str]) -> set[str]:
    steps = [base.joinpath(*parts[: count + 1]) for count in range(len(parts))]
    return {f"{step}{ending}" for step in steps for ending in (".py", "/__init__.py")} & files


def _imports(node: ast.AST) -> Iterator[tuple[int, str]]:
    match node:
        case ast.Import():
            yield from ((0, alias.name) for alias in node.names)
        case ast.ImportFrom():
            # Each name may be a module of that package.
            prefix = f"{node.module}." if node.module else ""
            yield from ((node.level, prefix + alias.name) for alias in node.names)
        case ast.Call(
            func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
            args=[ast.Constant(value=str(name)), *_],
        ):
            yield len(name) - len(name.lstrip(".")), name.lstrip(".")


def _data_files(file: str, names: set[str], files: set[str]) -> set[str]:
    """Named by a path from the file or the root, or part by part: `here / "data" / "a.json"`."""
    folder = posixpath.dirname(file)
    paths = {posixpath.normpath(posixpath.join(up, name)) for up in (folder, "") for name in names}
    data = (other for other in files if not other.endswith(".py"))
    return {
        other
        for other in data
        if other in paths
        or (posixpath.dirname(other) in paths and posixpath.basename(other) in names)
    }
