"""Stand in for a host's package where the sandbox has none."""

from __future__ import annotations

import ast
import importlib
import json
import sys
from collections.abc import Iterable, Iterator
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from .python_appdaemon import AppDaemon
from .python_dummy import Dummy
from .python_errbot import Errbot
from .python_host import Host

HOSTS: tuple[Host, ...] = (AppDaemon(), Errbot())
# AppDaemon puts the folders of these modules on the import path.
SHORT_NAMES = {
    "adapi": "appdaemon.adapi",
    "adbase": "appdaemon.adbase",
    "hassapi": "appdaemon.plugins.hass.hassapi",
    "mqttapi": "appdaemon.plugins.mqtt.mqttapi",
}


class UnknownNameError(BaseException):
    """Only the real package can say whether it has this. No handler of a skill's may catch it."""


class Packages(MetaPathFinder, Loader):
    """An import hook, asked last, that supplies only the host's names which the original used."""

    def __init__(self, plan: Path, *, replaying: bool) -> None:
        self.stood_in: list[str] = []
        self._plan, self._replaying = plan, replaying
        self._known: set[str] | None = None
        self._exports = {host: host.exports() for host in HOSTS}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        host = _host_of(name)
        if host is None:
            return None
        if self._is_installed(host, name):
            return ModuleSpec(name, self, origin="alias") if name in SHORT_NAMES else None
        if not self._replaying or not any(_host_of(it) is host for it in self._names()):
            return None
        if name not in self._names():
            raise UnknownNameError(name)
        if host.packages[0] not in self.stood_in:
            self.stood_in.append(host.packages[0])
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if module.__spec__ and module.__spec__.origin == "alias":
            sys.modules[name] = importlib.import_module(SHORT_NAMES[name])
        else:
            vars(module)["__getattr__"] = lambda member: self._member(name, member)

    def _is_installed(self, host: Host, wanted: str) -> bool:
        package = host.packages[0]
        if package == wanted or package in self.stood_in:
            return False
        others = (finder for finder in sys.meta_path if finder is not self)
        return any(finder.find_spec(package, None) for finder in others)

    def _member(self, module: str, member: str) -> object:
        name, host = f"{module}.{member}", _host_of(module)
        if host is None or (member.startswith("__") and member != "__all__"):
            raise AttributeError(member)
        if name not in self._names():
            raise UnknownNameError(name)
        exports = self._exports[host]
        if member in exports:
            return exports[member]
        if member.endswith(("Error", "Exception")):
            return exports.setdefault(member, type(member, (Exception,), {}))
        is_module = member.islower() and any(it.startswith(f"{name}.") for it in self._names())
        return importlib.import_module(name) if is_module else Dummy(name)

    def _names(self) -> set[str]:
        if self._known is None:
            files = json.loads(self._plan.read_bytes())["files"]
            texts = (text for name, text in files.items() if name.endswith(".py"))
            self._known = set(_with_parents(name for text in texts for name in _used(text)))
        return self._known


def _host_of(name: str) -> Host | None:
    return next((host for host in HOSTS if name.partition(".")[0] in host.packages), None)


def _used(text: str) -> Iterator[str]:
    """The full names that a file imports from a host, or reaches through what it imports."""
    if not any(package in text for host in HOSTS for package in host.packages):
        return
    try:
        nodes = list(ast.walk(ast.parse(text.encode())))
    except (SyntaxError, ValueError):
        return
    bound = {}
    for node in nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)) and not getattr(node, "level", 0):
            for alias in node.names:
                name = ".".join(filter(None, (getattr(node, "module", None), alias.name)))
                whole = isinstance(node, ast.Import) and not alias.asname
                first = alias.name.partition(".")[0]
                bound[alias.asname or first] = first if whole else name
                yield name
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in bound:
                yield f"{bound[first]}.{rest}"


def _with_parents(names: Iterable[str]) -> Iterator[str]:
    for parts in (name.split(".") for name in names if _host_of(name)):
        yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
