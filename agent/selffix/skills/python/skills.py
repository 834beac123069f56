"""Which files of a folder make which Python skills."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath as Path

from selffix.skills.format import Skill

_TEST_FOLDERS = {"test", "tests"}


def find(files: Sequence[str]) -> list[Skill]:
    paths = [Path(file) for file in files]
    mains = _main_files([path for path in paths if not is_test(path)])
    members: dict[Path, set[Path]] = defaultdict(set)
    names: dict[Path, str] = {}
    outside: set[Path] = set()
    for path in paths:
        if folder := next((folder for folder in reversed(path.parents) if folder in mains), None):
            names[mains[folder]] = folder.name
            members[mains[folder]].add(path)
        elif path.suffix == ".py" and path.stem != "__init__" and not is_test(path):
            names[path] = path.stem
            members[path].add(path)
        else:
            outside.add(path)
    tests = _tests_by_subject(outside)
    for main, name in names.items():
        members[main] |= tests.get(name, set()) | ({main.with_suffix(".plug")} & outside)
    return [
        Skill(name=names[main], file=str(main), files=tuple(sorted(map(str, members[main]))))
        for main in sorted(names, key=str)
    ]


def is_test(path: Path) -> bool:
    named = path.stem.startswith("test_") or path.stem.endswith("_test") or path.stem == "conftest"
    return (named and path.suffix == ".py") or not _TEST_FOLDERS.isdisjoint(path.parent.parts)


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


def _tests_by_subject(paths: set[Path]) -> dict[str, set[Path]]:
    """Test files under each name that they may test, with the set-up files that pytest loads."""
    tests: dict[str, set[Path]] = defaultdict(set)
    for path in filter(is_test, paths):
        set_up = {up / name for up in path.parents for name in ("conftest.py", "__init__.py")}
        folders = [part for part in path.parent.parts if part not in _TEST_FOLDERS]
        for name in (*folders, path.stem):
            subject = name.removeprefix("test_").removesuffix("_test")
            tests[subject] |= {path, *filter(is_test, set_up & paths)}
    return tests
