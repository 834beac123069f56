"""The hook for errbot."""

import configparser
import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator

from selffix.core.logtext import tracebacks
from selffix.core.records.incidents import Call, EntryPoint, Incident
from selffix.core.records.signals import Signal
from selffix.core.text import BOM
from selffix.hosts.hooks.base import Hook
from selffix.hosts.hooks.methods import call_of
from selffix.skills.catalog import Catalog

_COMMAND = re.compile(r'Processing command "([^"]+)" with parameters "(.*)" from ', re.DOTALL)
_FAILED = re.compile(r'An error happened while processing a message \("(.*?)"\): Traceb', re.DOTALL)
_COMMANDS_AT_ONCE = 20
_ACTIVATED = re.compile(r"Checking \w+ for webhooks")
_NO_PLUGIN = re.compile(r"\n(Did not find any plugin in .+)")


class Errbot(Hook):
    """Looks up plugins, recovers a command's arguments, and tells which activations load new code.

    A reconnection and `!plugin activate` log as a load does, yet import nothing.
    """

    groups = ("plugin", "folder")
    wants = (
        re.compile("^Found Backend plugin|^Some plugins failed|^Activate plugin: "),
        _COMMAND,
        _ACTIVATED,
    )

    def __init__(self) -> None:
        self._booting = False
        self._reloading: str | None = None
        self._commands: deque[tuple[str, str]] = deque(maxlen=_COMMANDS_AT_ONCE)

    def names(self, group: str, catalog: Catalog) -> dict[str, EntryPoint]:
        plugins = {name: EntryPoint(file=file) for name, file in _plugins(catalog)}
        if group == "plugin":
            return plugins
        folders = [(catalog.root / entry.file).parent.name for entry in plugins.values()]
        pairs = zip(folders, plugins.values(), strict=True)
        return {folder: entry for folder, entry in pairs if folders.count(folder) == 1}

    def restate(self, signal: Signal) -> Iterable[Signal]:
        text = signal.text
        if text.startswith("Found Backend plugin"):
            self._booting, self._reloading = True, None
        elif text.startswith(("Activate plugin: ", "Plugin activation done")):
            booting, self._booting = self._booting, self._booting and text.startswith("Activate")
            return [signal] if booting else []
        elif command := _COMMAND.match(text):
            self._commands.appendleft((command[1], command[2]))
            if command[1].startswith("plugin_"):
                self._reloading = command[2].strip() if command[1] == "plugin_reload" else None
        elif self._reloading and _ACTIVATED.fullmatch(text):
            name, self._reloading = self._reloading, None
            return [signal.but(text=f"Reloaded plugin: {name}.")]
        elif text.startswith("Some plugins failed to load:"):
            parts = [_NO_PLUGIN.sub("", text), *_NO_PLUGIN.findall(text)]
            return [signal.but(text=part) for part in parts]
        if signal.level == "ERROR" and "reload" in text.partition("\n")[0]:
            self._reloading = None
        return [signal]

    def unfold(self, text: str) -> str:
        """The record of a failed command quotes its message, which may hold a pasted traceback."""
        failed = _FAILED.match(text)
        if not failed or not tracebacks.split(failed[1])[1]:
            return text
        return text[: failed.start(1)] + text[failed.end(1) :]

    def failed_call(self, text: str, incident: Incident, catalog: Catalog) -> Call | None:
        """A command's arguments are the message's body and the text after the command."""
        entry = incident.entries[-1] if incident.entries else None
        if entry and incident.stops_loading:
            return call_of(entry, catalog) if entry.function == "activate" else None
        failed = _FAILED.match(text)
        if not (failed and entry and entry.function):
            return None
        parameters = self._parameters(failed[1], entry.function)
        return None if parameters is None else call_of(entry, catalog, failed[1], parameters)

    def _parameters(self, body: str, function: str) -> str | None:
        """Commands run side by side, so the last one logged need not be the one that failed."""
        for name, parameters in self._commands:
            if after := _after(name, body):
                if after[1].split() == parameters.split():
                    return parameters
            elif name == function and parameters and body.endswith(parameters):
                return parameters  # A command that is a pattern gets the whole message.
        after = _after(function, body)
        return after[1].strip() if after else None


def _after(command: str, body: str) -> re.Match[str] | None:
    """It matches a body that has the command after a prefix, such as `!` or the bot's name."""
    name = "[_ ]".join(map(re.escape, command.split("_")))
    return re.match(rf"(?:\W*|\S+\s+){name}(?!\S)(.*)", body, re.DOTALL | re.IGNORECASE)


def _plugins(catalog: Catalog) -> Iterator[tuple[str, str]]:
    """The name and module of each .plug file."""
    for plug in (file for file in catalog.files if file.endswith(".plug")):
        config = configparser.ConfigParser(interpolation=None)
        try:
            config.read_string((catalog.text(plug) or "").removeprefix(BOM))
            name, module = config.get("Core", "Name"), config.get("Core", "Module")
        except configparser.Error:
            continue  # errbot loads nothing from this file either.
        file = posixpath.join(posixpath.dirname(plug), f"{module}.py")
        if file in catalog.files:
            yield name, file
