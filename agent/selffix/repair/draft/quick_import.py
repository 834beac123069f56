"""Import a large library without the work that selffix will never use.

Most of litellm's import goes on defining thousands of types, of which one call needs a few dozen.
"""

import ast
import gc
import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from pydantic import BaseModel


def import_quickly(name: str, indexes_of: str) -> ModuleType:
    """Import a module. Sub-packages of `indexes_of` import what they re-export only when asked."""
    sys.meta_path.insert(0, _IndexFinder(indexes_of))
    with _no_collections(), _deferred_validators():
        return importlib.import_module(name)


@contextmanager
def _no_collections() -> Iterator[None]:
    """All that an import makes is kept, so the collector would walk it for nothing."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _deferred_validators() -> Iterator[None]:
    """A pydantic model that is defined inside builds its validator when it is first used."""
    usual = BaseModel.model_config
    BaseModel.model_config = {**usual, "defer_build": True}
    try:
        yield
    finally:
        BaseModel.model_config = usual


class _IndexFinder:
    def __init__(self, package: str) -> None:
        self._prefix = f"{package}."

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(self._prefix) else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _IndexLoader(name, spec.loader.path)
        return spec


class _IndexLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        homes = _reexports(self.get_source(self.name) or "")
        if homes is None:
            super().exec_module(module)
            return

        def look_up(name: str) -> object:
            if name in homes:
                home, original = homes[name]
                return getattr(importlib.import_module(home, self.name), original)
            if any(home == f".{name}" for home, _ in homes.values()):
                return importlib.import_module(f".{name}", self.name)
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")

        vars(module).update(__getattr__=look_up, __all__=list(homes))


def _reexports(source: str) -> dict[str, tuple[str, str]] | None:
    """Each name's module and its name there, or None if the source does anything else."""
    homes = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.ImportFrom(module="__future__") | ast.Assign([ast.Name("__all__")]):
                pass
            case ast.ImportFrom(str(home), names, level) if level and names[0].name != "*":
                for it in names:
                    homes[it.asname or it.name] = "." * level + home, it.name
            case _:
                return None
    return homes
