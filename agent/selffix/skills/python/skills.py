"""Find the Python skills of a folder, their tests, and the files that each imports or reads."""

import ast
import posixpath
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import lru_cache
from pathlib import PurePosixPath as Path

from selffix.skills.format import TEST_FOLDERS, Skill, by_folder
from selffix.skills.python.recovery import recovered_tree

_LONGEST_PATH = 255


def find(files: Sequence[str]) -> list[Skill]:
    """Group the files into skills: single modules, packages, and errbot's plugin folders."""
    folders = by_folder(files)
    code = (Path(file) for file in files if file.endswith((".py", ".plug")))
    mains = _main_files([path for path in code if not is_test(path)])
    members: dict[str, set[str]] = defaultdict(set)
    names: dict[str, str] = {}
    outside: dict[str, set[str]] = defaultdict(set)
    for folder, held in folders.items():
        above = [*reversed(Path(folder).parents), Path(folder)]
        if home := next((it for it in above if it in mains), None):
            names[str(mains[home])] = home.name
            members[str(mains[home])].update(held)
            continue
        for file in held:
            if (
                file.endswith(".py")
                and (path := Path(file)).stem != "__init__"
                and not is_test(path)
            ):
                names[file], members[file] = path.stem, {file}
            else:
                outside[folder].add(file)
    tests = _tests_by_subject(outside)
    for main, name in names.items():
        plug = {f"{main.removesuffix('.py')}.plug"} & outside[posixpath.dirname(main)]
        members[main] |= tests.get(name, set()) | plug
    return [
        Skill(name=names[main], file=main, files=tuple(sorted(members[main])))
        for main in sorted(names)
    ]


def is_test(path: Path) -> bool:
    """Whether the file is named as a test, or lies in a folder of tests."""
    named = path.stem.startswith("test_") or path.stem.endswith("_test") or path.stem == "conftest"
    return (named and path.suffix == ".py") or not TEST_FOLDERS.isdisjoint(path.parent.parts)


def _main_files(paths: list[Path]) -> dict[Path, Path]:
    """For each folder that is one skill, the file that the host loads."""
    folders: dict[Path, list[Path]] = defaultdict(list)
    for path in sorted(paths):
        folders[path.parent].append(path)
    mains = {folder: _main_file(folder, held) for folder, held in folders.items() if folder.name}
    return {folder: main for folder, main in mains.items() if main}


def _main_file(folder: Path, held: list[Path]) -> Path | None:
    choices = [folder / "__init__.py", folder / f"{folder.name}.py"]
    if plugged := [path.with_suffix(".py") for path in held if path.suffix == ".plug"]:
        choices = [*plugged, *reversed(choices), *(path for path in held if path.suffix == ".py")]
    return next((choice for choice in choices if choice in held), None)


def _tests_by_subject(folders: Mapping[str, set[str]]) -> dict[str, set[str]]:
    """Test files under each name that they may test, with the set-up files that pytest loads."""
    tests: dict[str, set[str]] = defaultdict(set)
    for folder, held in folders.items():
        parts = Path(folder).parts
        above = ["/".join(parts[:count]) for count in range(len(parts) + 1)]
        set_up = {
            file
            for up in above
            for name in ("conftest.py", "__init__.py")
            if (file := posixpath.join(up, name)) in folders.get(up, ()) and is_test(Path(file))
        }
        subjects = [part for part in parts if part not in TEST_FOLDERS]
        if len(subjects) == len(parts):
            held = {it for it in held if it.endswith(".py") and is_test(Path(it))}
        for file in held:
            for name in (*subjects, posixpath.splitext(file.rpartition("/")[2])[0]):
                tests[name.removeprefix("test_").removesuffix("_test")].update([file], set_up)
    return tests


def uses(file: str, text: str, files: Sequence[str]) -> set[str]:
    """Return the modules that the file imports, and the data files that it names."""
    all_nodes = list(ast.walk(recovered_tree(text)))
    known = _as_set(tuple(files))
    found = {f"{package}/__init__.py" for package in Path(file).parents if package.name} & known
    for node in all_nodes:
        for level, module in _imports(node):
            found |= modules_loaded(file, level, module, known)
    literals = {node.value for node in all_nodes if isinstance(node, ast.Constant)}
    names = {name for name in literals if isinstance(name, str) and 0 < len(name) <= _LONGEST_PATH}
    return (found | _data_files(file, names, known)) - {file}


def modules_loaded(file: str, level: int, module: str, files: Set[str]) -> set[str]:
    """Return the files that run when `file` imports `module`, with `level` leading dots."""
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
        named[file.rpartition("/")[2]].append(file)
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
