"""The other files of the folder that a Python file imports or reads."""

import ast
import posixpath
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from pathlib import PurePosixPath as Path

from selffix.skills.python.salvage import salvage

_LONGEST_PATH = 255


def uses(file: str, text: str, files: Sequence[str]) -> set[str]:
    everything = list(ast.walk(salvage(text)))
    known = _as_set(tuple(files))
    found = {f"{package}/__init__.py" for package in Path(file).parents if package.name} & known
    for node in everything:
        for level, module in _imports(node):
            found |= modules_loaded(file, level, module, known)
    literals = {node.value for node in everything if isinstance(node, ast.Constant)}
    names = {name for name in literals if isinstance(name, str) and 0 < len(name) <= _LONGEST_PATH}
    return (found | _data_files(file, names, known)) - {file}


def modules_loaded(file: str, level: int, module: str, files: Set[str]) -> set[str]:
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
    bases = _homes(frozenset(files)).get(parts[0], ())
    if len(bases) == 1:
        return _on_the_way(Path(*bases), parts, files)
    # The first name may be the skills folder's own, as in `custom_components.lamp.const`.
    through_root = _on_the_way(Path(), parts[1:], files)
    return {found for found in through_root if "/" in found}


# Every file of a folder asks these of the same names.
@lru_cache(maxsize=2)
def _as_set(files: tuple[str, ...]) -> frozenset[str]:
    return frozenset(files)


@lru_cache(maxsize=2)
def _homes(files: frozenset[str]) -> dict[str, set[str]]:
    """For each module's name, the sub-folders that hold such a module."""
    homes = defaultdict(set)
    for file in (file for file in files if file.endswith(".py")):
        for module in (file.removesuffix(".py"), file.removesuffix("/__init__.py")):
            folder, name = posixpath.split(module)
            if folder:
                homes[name].add(folder)
    return homes


@lru_cache(maxsize=2)
def _data_by_name(files: frozenset[str]) -> dict[str, list[str]]:
    named = defaultdict(list)
    for file in (file for file in files if not file.endswith(".py")):
        named[posixpath.basename(file)].append(file)
    return named


def _on_the_way(base: Path, parts: list[str], files: Set[str]) -> set[str]:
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


def _data_files(file: str, names: set[str], files: frozenset[str]) -> set[str]:
    """Named by a path from the file or the root, or part by part: `here / "data" / "a.json"`."""
    folder = posixpath.dirname(file)
    paths = {posixpath.normpath(posixpath.join(up, name)) for up in (folder, "") for name in names}
    whole = {path for path in paths & files if not path.endswith(".py")}
    namesakes = (other for name in names for other in _data_by_name(files).get(name, ()))
    return whole | {other for other in namesakes if posixpath.dirname(other) in paths}
