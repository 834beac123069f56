"""Find the installed packages that Python skills import."""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from selffix.runners.python_packages import SHORT_NAMES  # type: ignore[import-not-found]
from selffix.skills.python.source import tree_of


def outside_imports(texts: Mapping[str, str], root: Path) -> set[str]:
    """Return the top-level packages that these files import from outside the folder `root`."""
    own = {part for file in texts for part in PurePosixPath(file).with_suffix("").parts}
    own.update(root.resolve().parts[-2:], [root.name])  # `custom_components.lamp`
    imported = {name for text in texts.values() for name in _imports(text)}
    packages = {SHORT_NAMES.get(name, name).partition(".")[0] for name in imported}
    return packages - own - {"__main__"}


def _imports(text: str) -> Iterator[str]:
    """Only those that loading is sure to reach: one under `try` or `if` may be optional."""
    tree = tree_of(text)
    for statement in tree.body if tree else ():
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module
