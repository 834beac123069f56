"""Trace a failure to the shared file behind it, where no frame of a traceback points there."""

import re
from collections.abc import Sequence

from selffix.core.logtext.tracebacks import Raised
from selffix.core.records.incidents import Incident
from selffix.core.regexes import regex
from selffix.detect.diagnose.locate import PathResolver, path_endings, stem_of
from selffix.skills.catalog import Catalog
from selffix.skills.registry import format_of, owner_of

_LACKS = (
    regex(r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'(?!.*-packages)"),
    regex(r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'"),
)


def missing_name(message: str, files: Sequence[str]) -> tuple[str, str] | None:
    """Return the file of the skills folder that is said to lack a name, and that name."""
    said = next(filter(None, (pattern.match(message) for pattern in _LACKS)), None)
    if not said:
        return None
    module = said["module"]
    for name in (module, module.partition(".")[2]):  # A host may put its own package in front.
        if found := [file for file in files if name in path_endings(file)]:
            return (found[0], said["name"]) if len(found) == 1 else None
    return None


def at_shared_module(incident: Incident, catalog: Catalog, files: Sequence[str]) -> Incident:
    """Move an incident to the module that lacks a name, if several files ask for that name.

    A name that only one file asks for in vain is that file's own mistake.
    """
    if not (missing := missing_name(incident.message, files)):
        return incident
    module, name = missing
    users = (file for file in files if module in catalog.uses(file))
    if sum(bool(re.search(rf"\b{name}\b", catalog.text(file) or "")) for file in users) < 2:
        return incident
    return incident.but(file=module, function=None, line=None, source_line=None)


class LoadFailures:
    """Remembers the files that failed to load, so as not to blame a skill that misses one."""

    def __init__(self) -> None:
        self._failures: dict[str, Incident] = {}

    def forget(self, file: str) -> None:
        """Note that a file has loaded."""
        self._failures.pop(file, None)

    def root_of(self, incident: Incident, catalog: Catalog) -> Incident:
        """Return the failure to load that lies behind an incident, or else the incident."""
        if not (incident.file and incident.message):
            return incident
        root = self._behind(incident, incident.file, catalog) or incident
        if incident.stops_loading:
            self._failures[incident.file] = root
        return root

    def _behind(self, incident: Incident, file: str, catalog: Catalog) -> Incident | None:
        if not self._failures or incident.source_line or incident.kind not in ("load", "runtime"):
            return None
        for used in sorted((catalog.reach(file) - {file}) & self._failures.keys()):
            if _speaks_of(incident.message, used, catalog):
                hit = {"entries": incident.entries, "affected": incident.affected}
                return self._failures[used].but(**hit)
        return None


def _speaks_of(message: str, file: str, catalog: Catalog) -> bool:
    """Whether it names the file, or something that the file defines."""
    text = catalog.text(file) or ""
    definitions = format_of(file, text).outline(file, text).definitions
    names = {name.casefold() for name in (stem_of(file), *(it.name for it in definitions))}
    return not names.isdisjoint(re.findall(r"[\w*+-]+", message.casefold()))


def changed_function(raised: Raised, caller: str, paths: PathResolver) -> tuple[str, str] | None:
    """Return the file and name of a shared function that several files call wrongly.

    If only one file does, the mistake is that file's.
    """
    if not (format := owner_of(caller, paths.text(caller))):
        return None
    texts = ((file, paths.text(file) or "") for file in paths.files if format.owns(file))
    return format.changed_function(raised.name, raised.message, caller, texts)
