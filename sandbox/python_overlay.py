"""Give whoever imports a skill, by any name, the copy on trial and never the installed one."""

from __future__ import annotations

import importlib.util
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from .probing import Json

_IMPORT = r"(?:from +(\.*)([\w.]*) +import +(\([^)]*\)|.*)|import +([\w.]+))"
# Home Assistant imports this folder as a package, so a plugin may have its library's name.
ALWAYS_A_PACKAGE = "custom_components"


class ChangedFileError(BaseException):
    """A file that differs between the runs was imported ahead of them. No host may catch this."""


class Overlay(MetaPathFinder):
    """An import hook, asked first, that lays the skills folder over each package it stands for.

    The order's `names` are such packages. Another is known by its name, or by its copy of `file`.
    """

    def __init__(self, order: Json) -> None:
        self._root = Path(order["root"])
        self._file, self._text = order.get("file", ""), order.get("original", "")
        self._names = set(order["names"])
        self.forbidden: Collection[str] = ()

    def install(self) -> None:
        """Also put the folder on the import path, where no skill hides a library of its name."""
        root = self._root
        inner = self._names or root.name == ALWAYS_A_PACKAGE
        installed = (n for n, entry in enumerate(sys.path) if entry.endswith("-packages"))
        last = inner or (root / "__init__.py").exists()
        sys.path.insert(len(sys.path) if last else next(installed, len(sys.path)), str(root))
        sys.meta_path.insert(0, self)

    @classmethod
    def uninstall(cls) -> None:
        """Undo `install`."""
        for overlay in [it for it in sys.meta_path if isinstance(it, cls)]:
            sys.meta_path.remove(overlay)
            sys.path.remove(str(overlay._root))

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        found = PathFinder.find_spec(name, path)
        folders = list(found.submodule_search_locations or ()) if found else []
        if found and found.origin and path is None:
            top = Path(folders[0] if folders else found.origin).parent
            if top != self._root and self._holds_the_file(top):
                self._names.add("")
        if self._is_root(name, found, folders):
            self._names.add(name)
        copy = self.copy_of(name)
        spec = self._spec(name, copy, found, folders) if copy else None
        origin = (spec or found or ModuleSpec(name, None)).origin
        if origin in self.forbidden:
            raise ChangedFileError(origin)
        return spec

    def copy_of(self, name: str) -> Path | None:
        """Return the file or folder that has this name under one of the folder's own names."""
        for own in sorted(self._names, key=len, reverse=True):
            if not own or f"{name}.".startswith(f"{own}."):
                path = self._root.joinpath(*name.removeprefix(own).split("."))
                if found := _module_at(path):
                    return found
        return None

    def _is_root(self, name: str, found: ModuleSpec | None, folders: list[str]) -> bool:
        if any(Path(it).is_relative_to(self._root) for it in folders):
            return False
        if name.rpartition(".")[2] == self._root.name:
            if found is None:
                return "." not in name and name not in sys.builtin_module_names
            # The sandbox hides the live folder, which then looks like a package without files.
            if folders and (not found.origin or Path(folders[0], self._file).is_file()):
                return True
        return any(self._holds_the_file(Path(it)) for it in folders)

    def _holds_the_file(self, folder: Path) -> bool:
        with suppress(OSError):
            return bool(self._text) and (folder / self._file).read_bytes() == self._text.encode()
        return False

    def _spec(
        self, name: str, copy: Path, found: ModuleSpec | None, folders: list[str]
    ) -> ModuleSpec | None:
        if copy.is_file():
            return importlib.util.spec_from_file_location(name, copy)
        for folder in map(Path, folders):
            _link_data(folder, copy)
        if (copy / "__init__.py").is_file():
            found = importlib.util.spec_from_file_location(name, copy / "__init__.py")
        spec = found if found and found.origin else ModuleSpec(name, None)
        spec.submodule_search_locations = list(dict.fromkeys([str(copy), *folders]))
        return spec


def _module_at(path: Path) -> Path | None:
    file = path.with_name(f"{path.name}.py")
    if file.is_file() and not (path / "__init__.py").is_file():
        return file
    return path if path.is_dir() else None


def _link_data(installed: Path, copy: Path) -> None:
    """A snapshot holds no binary file, and only the data that the code plainly names."""
    with suppress(OSError):
        for entry in installed.iterdir():
            code = entry.suffix == ".py" or entry.name == "__pycache__"
            if not (code or (copy / entry.name).exists() or (entry / "__init__.py").exists()):
                (copy / entry.name).symlink_to(entry)


def outside_imports(overlay: Overlay, root: Path, test: str, files: list[str]) -> list[str]:
    """Return the modules, other than the skills', that the test and these files start with."""
    waiting, seen = [root / file for file in files], set()
    names = [name for _, name in _imports(test, r"(?m)^\s*")]
    outside: list[str] = []
    while waiting or names:
        if names:
            name = names.pop(0)
            if own := overlay.copy_of(name) or _module_at(root.joinpath(*name.split("."))):
                waiting.append(own)
            elif not _module_at(root / name.partition(".")[0]) and name not in outside:
                outside.append(name)
        elif (path := waiting.pop()) not in seen and path.is_relative_to(root):
            seen.add(path)
            file = path / "__init__.py" if path.is_dir() else path
            text = file.read_text("utf-8-sig") if file.is_file() and file.suffix == ".py" else ""
            waiting.append(path.parent)
            for dots, name in _imports(text, "(?m)^"):
                if not dots:
                    names.append(name)
                elif dots <= len(file.parents):
                    near = _module_at(file.parents[dots - 1].joinpath(*name.split(".")))
                    waiting += filter(None, [near])
    return outside


def _imports(text: str, margin: str) -> Iterator[tuple[int, str]]:
    """By pattern, as the text may be long or broken. A member may be a module too."""
    for dots, module, members, whole in re.findall(margin + _IMPORT, text):
        yield len(dots), whole or module
        for member in re.findall(r"(?:^|[(,])\s*([a-z]\w*)", members):
            yield len(dots), f"{module}.{member}"
