"""Import a skill file as hosts do: by its path, with its neighbours importable."""

from __future__ import annotations

import importlib.util
import re
import sys
import zlib
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

_RELATIVE_IMPORT = re.compile(rb"^\s*from\s+(\.+)", re.MULTILINE)


class Loader:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders = sorted({str(file.parent) for file in root.rglob("*.py")})
        # A host has imported much of the standard library before any skill could shadow it.
        self._installed = [entry for entry in sys.path if entry.endswith("-packages")]
        self._standard = [entry for entry in sys.path if entry not in self._installed]
        self._last: tuple[str, ModuleType] | None = None

    def load(self, file: str) -> ModuleType:
        """The file's module. It runs once, however often it is asked for or imported."""
        if self._last is None or self._last[0] != file:
            self._last = None  # A load that fails has still changed the import path.
            self._last = file, self._import(file)
        return self._last[1]

    def _import(self, file: str) -> ModuleType:
        path = self._root / file
        near = [str(path.parent), str(self._root)]
        known = [*self._standard, *near, *self._installed, *self._folders]
        added = [entry for entry in sys.path if entry not in known]
        sys.path[:] = [*added, *known]
        climbs = max(map(len, _RELATIVE_IMPORT.findall(path.read_bytes())), default=0)
        if path.name == "__init__.py":
            return self._module(path.parent, climbs - 1)
        return self._module(path, climbs)

    def _module(self, path: Path, climbs: int) -> ModuleType:
        """`climbs` is how many folders above `path` must be packages, with __init__.py or not."""
        source = path / "__init__.py" if path.is_dir() else path
        name = (path.name if path.is_dir() else path.stem).replace(".", "_")
        if path != self._root and (climbs > 0 or (path.parent / "__init__.py").exists()):
            name = f"{self._module(path.parent, climbs - 1).__name__}.{name}"
        elif not _leads_to(name, source):
            name = f"{name}_{zlib.crc32(bytes(path)):x}"
        return sys.modules.get(name) or _execute(name, source)


def _leads_to(name: str, source: Path) -> bool:
    """Whether the name is this file's to take: a skill may well be called calendar.py."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) == str(source)
    spec = importlib.util.find_spec(name)
    return spec is None or spec.origin == str(source)


def _execute(name: str, source: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, source) if source.exists() else None
    if spec is None:
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = [str(source.parent)]
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        if spec.loader and source.exists():
            spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    package, _, member = name.rpartition(".")
    if package:
        setattr(sys.modules[package], member, module)
    return module
