"""The hosts whose logged arguments are replayed, and their packages where the sandbox has none."""

from __future__ import annotations

import ast
import importlib
import json
import sys
from collections.abc import Iterable, Iterator, MutableMapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from .python_errbot import DECORATORS
from .python_missing import Missing


class Host(NamedTuple):
    """What it takes to make a skill's object without its host."""

    packages: tuple[str, ...]
    """The first is the one to install."""
    start: str
    """The method that the host calls before any other."""
    options: str
    """The attribute that holds a skill's options."""
    attributes: str
    """What the host's constructor sets."""
    methods: str
    """The commonly used ones, for when the package is not there to say."""

    def owns(self, kind: type) -> bool:
        """Whether a class comes from the host's packages."""
        return kind.__module__.partition(".")[0] in self.packages

    def base(self, name: str, *parents: type) -> type:
        """Return a class to take the place of one of the host's base classes."""
        members = dict.fromkeys(self.methods.split())
        return type(name, parents, {**members, "__module__": self.packages[0]})


APPDAEMON = Host(
    packages=("appdaemon", "hassapi", "mqttapi", "adbase", "adapi"),
    start="initialize",
    options="args",
    attributes="AD args config constraints dashboard_dir err lock logger user_logs",
    methods="""
        anyone_home app_dir call_service cancel_listen_event cancel_listen_state cancel_timer
        config_dir convert_utc create_task date datetime entities entity_exists error everyone_home
        fire_event friendly_name get_app get_entity get_history get_now get_now_ts get_plugin_api
        get_state global_vars listen_event listen_log listen_state log mqtt_publish mqtt_subscribe
        name namespace noone_home notify now_is_between parse_datetime parse_time
        register_constraint register_endpoint register_route register_service run_at run_at_sunrise
        run_at_sunset run_daily run_every run_hourly run_in run_minutely run_once select_option
        set_namespace set_state set_textvalue set_value sleep split_entity sun_down sun_up sunrise
        sunset time timer_running toggle turn_off turn_on
    """,
)
ERRBOT = Host(
    packages=("errbot",),
    start="activate",
    options="config",
    attributes="_bot current_pollers current_timers dependencies is_activated log plugin_dir",
    methods="""
        __delitem__ __getitem__ __iter__ __len__ __setitem__ activate bot_config bot_identifier
        build_identifier change_presence check_configuration configure deactivate get_plugin keys
        mode name query_room rooms send send_card send_stream_request send_templated start_poller
        stop_poller warn_admins
    """,
)
HOSTS = (APPDAEMON, ERRBOT)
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
        self._exports: dict[str, object] = {
            **{name: APPDAEMON.base(name) for name in ("ADAPI", "ADBase", "Hass", "Mqtt")},
            **dict.fromkeys(("app_lock", "global_lock", "cmdfilter", "webhook"), _unchanged),
            **DECORATORS,
            "BotPlugin": ERRBOT.base("BotPlugin", MutableMapping),
        }

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        host = _provider_of(name)
        if host is None:
            return None
        if self._is_installed(host, name):
            return ModuleSpec(name, self, origin="alias") if name in SHORT_NAMES else None
        if not self._replaying or not any(_provider_of(it) is host for it in self._names()):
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
        name = f"{module}.{member}"
        if member.startswith("__") and member != "__all__":
            raise AttributeError(member)
        if name not in self._names():
            raise UnknownNameError(name)
        if member in self._exports:
            return self._exports[member]
        if member.endswith(("Error", "Exception")):
            return self._exports.setdefault(member, type(member, (Exception,), {}))
        is_module = member.islower() and any(it.startswith(f"{name}.") for it in self._names())
        return importlib.import_module(name) if is_module else Missing(name)

    def _names(self) -> set[str]:
        if self._known is None:
            files = json.loads(self._plan.read_bytes())["files"]
            texts = (text for name, text in files.items() if name.endswith(".py"))
            self._known = set(_with_parents(name for text in texts for name in _used(text)))
        return self._known


def host_of(kind: type) -> Host | None:
    """Return the host that a skill's class inherits from, if any."""
    return next((host for host in HOSTS if any(map(host.owns, kind.__mro__))), None)


def _unchanged(*args: Any, **_: object) -> Any:
    """A decorator, with or without arguments, that does nothing."""
    return args[0] if args and callable(args[0]) else _unchanged


def _provider_of(name: str) -> Host | None:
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
    for parts in (name.split(".") for name in names if _provider_of(name)):
        yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
