"""The stand-in for errbot."""

from __future__ import annotations

import argparse
import functools
import re
import shlex
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

from .python_dummy import RECORDER, Dummy, Options
from .python_host import Host, Member, unchanged


class Errbot(Host):
    """The part of errbot's API that plugins use, and how it calls their commands."""

    packages = ("errbot",)
    start = "activate"
    options = "config"
    attributes = "_bot current_pollers current_timers dependencies is_activated log plugin_dir"
    methods = """
        activate bot_config bot_identifier build_identifier change_presence check_configuration
        configure deactivate get_plugin mode name query_room rooms send send_card
        send_stream_request send_templated start_poller stop_poller warn_admins
    """

    def members(self) -> dict[str, object]:
        storage = {name: it for name, it in vars(_Storage).items() if callable(it)}
        return {**storage, "config": Member("config", Options)}

    def exports(self) -> dict[str, object]:
        return {
            **dict.fromkeys(("cmdfilter", "webhook"), unchanged),
            "BotPlugin": self.base("BotPlugin", MutableMapping),
            "botcmd": _botcmd,
            "re_botcmd": _botcmd,
            "botmatch": lambda pattern, **options: _botcmd(pattern=pattern, **options),
            "arg_botcmd": _arg_botcmd,
        }

    def arguments(self, method: Any, args: list[Any]) -> list[Any]:
        if not hasattr(method, "_err_command") or len(args) != 2:
            return args
        body, given = args
        message = Dummy("msg")
        vars(message).update(body if isinstance(body, dict) else {"body": body})
        return [message, _parsed(method, given) if isinstance(given, str) else given]


def _parsed(command: Any, text: str) -> object:
    if command._err_re_command:
        pattern = command._err_command_re_pattern
        every = command._err_command_matchall
        return list(pattern.finditer(text)) if every else pattern.search(text)
    splitter = command._err_command_split_args_with
    if splitter == "":
        return text
    split = getattr(splitter, "parse_args", splitter)
    return split(text) if callable(split) else text.split(splitter)


def _botcmd(function: Any = None, **options: Any) -> Any:
    """It marks a command as errbot's own decorators do."""
    if function is None:
        return functools.partial(_botcmd, **options)
    pattern = options.get("pattern")
    function._err_command = True
    function._err_command_split_args_with = options.get("split_args_with", "")
    function._err_re_command = pattern is not None
    function._err_command_re_pattern = re.compile(pattern or "", options.get("flags", 0))
    function._err_command_matchall = options.get("matchall", False)
    return function


def _arg_botcmd(*flags: str, unpack_args: bool = True, **options: Any) -> Callable[[Any], Any]:
    for errbots_own in ("hidden", "name", "admin_only", "historize", "template", "flow_only"):
        options.pop(errbots_own, None)

    def decorate(function: Any) -> Any:
        if not hasattr(function, "_err_command"):
            function = _with_parser(function, unpack_args)
        function._err_command_parser.add_argument(*flags, **options)
        return function

    return decorate


def _with_parser(function: Any, unpack: bool) -> Any:
    parser = argparse.ArgumentParser(prog=function.__name__)

    @functools.wraps(function)
    def wrapper(self: object, msg: object, args: str) -> Any:
        try:
            parsed = parser.parse_args(shlex.split(args))
        except (SystemExit, ValueError):
            return parser.format_usage()
        return function(self, msg, **vars(parsed)) if unpack else function(self, msg, parsed)

    command = _botcmd(wrapper)
    command._err_command_parser = parser
    return command


def _shelf(plugin: object) -> dict[str, Any]:
    shelf: dict[str, Any] = vars(plugin).setdefault("_stand_in_shelf", {})
    return shelf


class _Storage:
    """A plugin is its own store. What the live one holds is unknown, so any key may be there."""

    def __contains__(self, key: str) -> bool:
        return key in _shelf(self) or RECORDER.guess(f"self[{key!r}]")

    def __getitem__(self, key: str) -> Any:
        if key not in _shelf(self) and key in self:
            return Dummy(f"self[{key!r}]")
        return _shelf(self)[key]

    def __setitem__(self, key: str, value: object) -> None:
        RECORDER.note(f"self[{key!r}] = {value!r}")
        _shelf(self)[key] = value

    def __delitem__(self, key: str) -> None:
        _shelf(self)[key] = self[key]
        RECORDER.note(f"del self[{key!r}]")
        del _shelf(self)[key]

    def keys(self) -> list[str]:
        RECORDER.guessed = RECORDER.invented = "self.keys()"
        return list(_shelf(self))

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.keys())

    @contextmanager
    def mutable(self, key: str, default: object = None) -> Iterator[object]:
        value = self[key] if key in self else default  # noqa: SIM401 - this class has no get()
        yield value
        self[key] = value
