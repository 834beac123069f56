"""The hook for Home Assistant."""

import re
from collections.abc import Iterable

from selffix.core.records.incidents import EntryPoint
from selffix.core.records.signals import Signal
from selffix.hosts.hooks.base import Hook
from selffix.hosts.hooks.home_assistant_page import SOURCE, copied_entry
from selffix.skills.catalog import Catalog

_BLOCKING = "Detected blocking call to "
_ARGUMENTS = re.compile(r" with args .*?(?= inside the event loop by | in \S+, line \d)", re.DOTALL)
_DEPRECATED = re.compile(
    r"(?:The deprecated \w+ )?(?P<name>\w+) was"
    r" (?:called|used|instantiated|passed to (?P<function>\w+)) from (?P<domain>\w+)[.,] "
)
_RENAMED = re.compile(
    r"'(?P<name>\w+)' is deprecated\. Please rename .* in '.*custom_components/(?P<domain>\w+)/"
)
_CLASS = re.compile(
    r"(?:<class '|^)custom_components\.(?P<module>[\w.]+)(?:\.|::)(?P<name>\w+)(?:'>\)| is )"
)
_NO_USE = re.compile(r"\s*(?:#|from |import |\w+,?$)")


class HomeAssistant(Hook):
    """Looks up modules and platforms, places warnings, and reads the web interface's entries."""

    groups = ("module", "platform")
    wants = (SOURCE, re.compile(r"custom_components\.[\w.]+(?:'>|::)| is deprecated\. Please"))

    def see(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def names(self, group: str, catalog: Catalog) -> dict[str, EntryPoint]:
        return {
            name: EntryPoint(file=file)
            for file in catalog.files
            if file.endswith(".py")
            for name in _names_of(group, file)
        }

    def restate(self, signal: Signal) -> Iterable[Signal]:
        if copied := copied_entry(signal):
            return map(self._as_warning, copied)
        return [self._as_warning(signal) if signal.level == "WARNING" else signal]

    def _as_warning(self, signal: Signal) -> Signal:
        """Leave out a blocking call's arguments, which may be a file's content, or add a place."""
        text = signal.text
        if text.startswith(_BLOCKING):
            return signal.but(text=_ARGUMENTS.sub("", text, count=1))
        if "\n" not in text and (place := self._place_of(text)):
            return signal.but(text=f"{text}\n(at custom_components/{place[0]}, line {place[1]})")
        return signal

    def _place_of(self, warning: str) -> tuple[str, int] | None:
        """The class that it is about, or else the first use of the name that it deprecates."""
        if about := _CLASS.search(warning):
            path = about["module"].replace(".", "/")
            files = [f"{path}.py", f"{path}/__init__.py"]
            return self._first_use(files, rf"\bclass {about['name']}\b")
        if not (about := _DEPRECATED.match(warning) or _RENAMED.match(warning)):
            return None
        name = about.groupdict().get("function") or about["name"]
        files = [it for it in self._catalog.files if it.startswith(f"{about['domain']}/")]
        return self._first_use(files, rf"\b{name}\b")

    def _first_use(self, files: list[str], pattern: str) -> tuple[str, int] | None:
        """An import or a comment counts only if nothing else matches."""
        found = [
            (bool(_NO_USE.match(line)), file, number)
            for file in files
            if file.endswith(".py")
            for number, line in enumerate((self._catalog.text(file) or "").split("\n"), 1)
            if re.search(pattern, line)
        ]
        return min(found)[1:] if found else None


def _names_of(group: str, file: str) -> list[str]:
    module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    domain, _, platform = module.partition(".")
    if group == "module":
        return [module]
    return [f"{platform} with platform {domain}", f"{domain} platform for {platform}"]
