"""For the commands that must work whatever the saved settings say, even when those are broken."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from selffix.cli.options import Command, with_settings

Flags = dict[str, Any]


def with_flags(*extra: str) -> Callable[[Command], Command]:
    """As `with_settings`, but the first argument is only the flags given: nothing is loaded."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters

        @functools.wraps(with_settings(*extra)(command))
        def run(**arguments: Any) -> None:
            shared = [name for name in arguments if name not in own]
            flags = {name: value for name in shared if (value := arguments.pop(name))}
            command(flags, **arguments)

        return run

    return decorate
