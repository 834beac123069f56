"""Import a skill file as hosts do: by its path, with its neighbours importable."""

from __future__ import annotations

import importlib.util
import re
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType

from .python_overlay import ALWAYS_A_PACKAGE, Overlay

_RELATIVE_IMPORT = re.compile(rb"^\s*from\s+(\.+)", re.MULTILINE)


class Loader:
    """Imports the files of one skills folder."""

    def __init__(self, root: Path, names: Sequence[str] = ()) -> None:
        """`names` are those of the packages that the folder is, where it is installed."""
        self._root = root
        self._package = next((it for it in names if _is_installed(it.partition(".")[0])), None)
        if self._package:
            Overlay({"root": str(root), "names": names}).install()
        self._sources = {file: file.read_bytes() for file in root.rglob("*.py") if file.is_file()}
        self._folders = sorted({str(file.parent) for file in self._sources})
        # A host has imported much of the standard library before any skill could shadow it.
        self._installed = [entry for entry in sys.path if entry.endswith("-packages")]
        self._standard = [entry for entry in sys.path if entry not in self._installed]
        self._last: tuple[str, ModuleType] | None = None
        self._failed: dict[str, BaseException] = {}
        """By name, the packages that are left empty because their __init__.py raised this."""

    def load(self, file: str) -> ModuleType:
        """Return the file's module. It runs once, however often it is asked for or imported."""
        if self._last is None or self._last[0] != file:
            self._last = None  # A load that fails has still changed the import path.
            self._last = file, self._import(self._root / file)
        return self._last[1]

    def _import(self, path: Path) -> ModuleType:
        if self._package:
            parts = path.relative_to(self._root).with_suffix("").parts
            name = ".".join((self._package, *parts)).removesuffix(".__init__")
            if all(part.isidentifier() for part in parts):
                return importlib.import_module(name)
        self._forget_failed_packages()
        root_name = self._root_package(path)
        # A package's own folder comes last: its modules do not shadow what is installed.
        near = [] if (path.parent / "__init__.py").exists() else [str(path.parent)]
        near += [] if root_name else [str(self._root)]
        known = [*self._standard, *near, *self._installed, *self._folders, str(self._root)]
        sys.path[:] = [*(entry for entry in sys.path if entry not in known), *known]
        module = path.parent if path.name == "__init__.py" else path
        climbs = _climbs(path.read_bytes()) - (module != path)
        try:
            return _execute(self._name(module, climbs, root_name), module)
        except ImportError as error:
            if error.name not in self._failed:
                raise
            # The file needs what a package above it would have defined.
            raise self._failed[error.name] from None

    def _root_package(self, path: Path) -> str | None:
        """The name under which the plugin's imports reach the skills folder, if they do.

        Otherwise the plugin stands at the top level, and an __init__.py beside it is the host's.
        """
        plugin = self._root / path.relative_to(self._root).parts[0]
        name = self._root.name
        through_name = rb"^\s*(?:from|import)\s+((?:\w+\.)?%s)\b" % re.escape(name).encode()
        reached = name == ALWAYS_A_PACKAGE
        for file, code in self._sources.items():
            if file.is_relative_to(plugin) or plugin.name == "__init__.py":
                for spelling in re.findall(through_name, code, re.MULTILINE):
                    top = spelling.decode().partition(".")[0]
                    if _leads_to(top, self._root) or _leads_to(top, self._root.parent):
                        return str(spelling.decode())
                reached |= _climbs(code) >= len(file.relative_to(self._root).parts)
        return _free_name(name, self._root) if reached else None

    def _name(self, path: Path, climbs: int, root_name: str | None) -> str:
        """The module's name, once the packages above it are imported.

        `climbs` is how many folders above `path` must be packages, with __init__.py or not.
        """
        if path == self._root:
            outer = (root_name or "").rpartition(".")[0]
            if outer and outer not in sys.modules:
                _empty_package(outer, path.parent)
            return root_name or _free_name(path.name, path)
        name, above = (path.name if path.is_dir() else path.stem).replace(".", "_"), path.parent
        in_package = above != self._root and (climbs > 0 or (above / "__init__.py").exists())
        if not (in_package or root_name):
            return _free_name(name, path)
        package = self._name(above, climbs - 1, root_name)
        try:
            _execute(package, above)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a host may never run that file
            self._failed[package] = error
            _empty_package(package, above)
        return f"{package}.{name}"

    def _forget_failed_packages(self) -> None:
        """Their __init__.py may be the next file to load, and must then fail."""
        for name in self._failed:
            sys.modules.pop(name, None)
        self._failed.clear()


def _is_installed(name: str) -> bool:
    return name in sys.modules or importlib.util.find_spec(name) is not None


def _climbs(code: bytes) -> int:
    return max(map(len, _RELATIVE_IMPORT.findall(code)), default=0)


def _free_name(name: str, path: Path) -> str:
    return name if _leads_to(name, path) else f"{name}_{zlib.crc32(bytes(path)):x}"


def _leads_to(name: str, path: Path) -> bool:
    """Whether the name is this file's or folder's to take: a skill may be called calendar.py."""
    if name in sys.modules:
        spec = getattr(sys.modules[name], "__spec__", None)
    elif (spec := importlib.util.find_spec(name)) is None:
        return True
    return spec is not None and str(path) in (spec.origin, *(spec.submodule_search_locations or ()))


def _execute(name: str, path: Path) -> ModuleType:
    if name in sys.modules:
        return sys.modules[name]
    source = path / "__init__.py" if path.is_dir() else path
    loader = SourceFileLoader(name, str(source))  # A script may have no extension.
    spec = importlib.util.spec_from_file_location(name, source, loader=loader)
    if not source.exists() or spec is None or spec.loader is None:
        return _empty_package(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return _attached(name, module)


def _empty_package(name: str, folder: Path) -> ModuleType:
    spec = ModuleSpec(name, None)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[name] = importlib.util.module_from_spec(spec)
    return _attached(name, sys.modules[name])


def _attached(name: str, module: ModuleType) -> ModuleType:
    package, _, member = name.rpartition(".")
    if package:
        setattr(sys.modules[package], member, module)
    return module
