"""Parse a command's arguments as errbot does, also where the sandbox has no errbot."""

from __future__ import annotations

import argparse
import functools
import re
import shlex
from collections.abc import Callable
from typing import Any


def command_arguments(method: Any, args: list[Any], message: object) -> list[Any]:
    """Return what errbot makes of a command's logged body and text. Other methods keep theirs."""
    if not hasattr(method, "_err_command") or len(args) != 2:
        return args
    body, given = args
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


DECORATORS: dict[str, object] = {
    "botcmd": _botcmd,
    "re_botcmd": _botcmd,
    "botmatch": lambda pattern, **options: _botcmd(pattern=pattern, **options),
    "arg_botcmd": _arg_botcmd,
}
