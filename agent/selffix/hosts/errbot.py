"""errbot's names for plugins, and which of its activations run new code."""

import configparser
import posixpath
import re
from collections.abc import Iterable, Iterator

from selffix.catalog import Catalog
from selffix.hosts.profile import Hook
from selffix.records.incidents import Entry
from selffix.records.signals import Signal

_PLUGIN_COMMAND = re.compile(r'Processing command "plugin_(\w+)" with parameters "(.*)" from ')
_ACTIVATED = re.compile(r"Checking \w+ for webhooks")
_NO_PLUGIN = re.compile(r"\n(Did not find any plugin in .+)")


class Errbot(Hook):
    """A reconnection and `!plugin activate` log as a load does, yet import nothing."""

    groups = ("plugin", "folder")

    def __init__(self) -> None:
        self._booting = False
        self._reloading: str | None = None

    def names(self, group: str, catalog: Catalog) -> dict[str, Entry]:
        plugins = {name: Entry(file=file) for name, file in _plugins(catalog)}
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
        elif command := _PLUGIN_COMMAND.match(text):
            self._reloading = command[2].strip() if command[1] == "reload" else None
        elif self._reloading and _ACTIVATED.fullmatch(text):
            name, self._reloading = self._reloading, None
            return [signal.but(text=f"Reloaded plugin: {name}.")]
        elif text.startswith("Some plugins failed to load:"):
            parts = [_NO_PLUGIN.sub("", text), *_NO_PLUGIN.findall(text)]
            return [signal.but(text=part) for part in parts]
        if signal.level == "ERROR" and "reload" in text.partition("\n")[0]:
            self._reloading = None
        return [signal]


def _plugins(catalog: Catalog) -> Iterator[tuple[str, str]]:
    """The name and module of each .plug file."""
    for plug in (file for file in catalog.files if file.endswith(".plug")):
        config = configparser.ConfigParser(interpolation=None)
        try:
            config.read_string((catalog.text(plug) or "").removeprefix("\ufeff"))
            name, module = config.get("Core", "Name"), config.get("Core", "Module")
        except configparser.Error:
            continue  # errbot loads nothing from this file either.
        file = posixpath.join(posixpath.dirname(plug), f"{module}.py")
        if file in catalog.files:
            yield name, file
