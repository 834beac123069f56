"""The flags that commands share, declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from selffix.cli import completion
from selffix.cli.output import warn
from selffix.core.errors import SelffixError

JsonFlag = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]


def _flag(kind: Any, metavar: str, help: str, values: Callable[..., Any] | None = None) -> Any:
    option = Option(metavar=metavar, help=help, show_default=False, autocompletion=values)
    return Annotated[kind | None, option]


_FLAGS = {
    "skills": _flag(Path, "DIR", "The folder that the host loads skills from."),
    "host": _flag(str, "NAME", "The kind of host. Default: python.", completion.hosts),
    "state": _flag(Path, "DIR", "Where selffix keeps its store."),
    "config": _flag(Path, "FILE", "The settings file. Default: ./selffix.toml."),
    "database": _flag(str, "URL", "The Postgres that a fleet shares."),
    "log": _flag(list[str], "FILE", "A log, a glob, or - for standard input. Repeatable."),
    "model": _flag(str, "NAME", "Any litellm model. Without one, no model is asked."),
    "api_base": _flag(str, "URL", "The model's address."),
    "sandbox": _flag(str, "NAME", "auto, docker, bubblewrap or none.", completion.sandboxes),
    "image": _flag(str, "NAME", "A Docker image that holds the host's packages."),
    "host_python": _flag(Path, "PATH", "The host's Python, for bubblewrap."),
    "host_node": _flag(Path, "PATH", "The host's Node, for bubblewrap."),
    "auto": _flag(
        str,
        "PROOF",
        "Apply, unasked, a pass with this proof: loads or reproduced.",
        lambda: ["loads", "reproduced"],
    ),
    "listen": _flag(str, "HOST:PORT", "Serve the review page, the API and metrics here."),
}
_EVERYWHERE = ("skills", "host", "state", "config", "database")
SANDBOX = ("sandbox", "image", "host_python", "host_node")
REPAIR = ("log", "model", "api_base", *SANDBOX)

Command = Callable[..., None]
Flags = dict[str, Any]


def with_settings(*extra: str) -> Callable[[Command], Command]:
    """Give a command the common flags and `extra`; it receives them as its first argument.

    An argument named `logs` goes into the settings too, as so many `--log` flags.
    """
    names = (*_EVERYWHERE, *extra)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            from selffix.core.masking.credentials import withheld
            from selffix.core.settings.load import load_settings, misspelt_variables
            from selffix.hosts.validate import check_host

            flags = {name: value for name in names if (value := arguments.pop(name))}
            config = flags.pop("config", None)
            if logs := arguments.pop("logs", None):
                flags["log"] = [*logs, *flags.get("log", ())]
            settings = load_settings(flags, config)
            for warning in misspelt_variables():
                warn(warning)
            check_host(settings)  # Whether or not this command needs the host.
            with withheld():
                try:
                    command(settings, **arguments)
                except SelffixError as error:
                    from selffix.core.masking.masker import Masker

                    error.message = Masker(settings).mask(error.message)
                    raise

        _, *own = map(completion.completing_ids, inspect.signature(command).parameters.values())
        kind = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(n, kind, default=None, annotation=_FLAGS[n]) for n in names]
        run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return run

    return decorate


def with_flags(*extra: str) -> Callable[[Command], Command]:
    """As `with_settings`, but hand the command only the flags given.

    The command then works even when the saved settings are broken.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters

        @functools.wraps(with_settings(*extra)(command))
        def run(**arguments: Any) -> None:
            shared = [name for name in arguments if name not in own]
            flags = {name: value for name in shared if (value := arguments.pop(name))}
            command(flags, **arguments)

        return run

    return decorate
