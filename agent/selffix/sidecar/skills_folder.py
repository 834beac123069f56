"""Know when the skills folder has changed, without reading it at every beat."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from selffix.core.files import MAX_ENTRIES, is_never_a_skill
from selffix.core.settings import Settings
from selffix.detect.file_tree import FileTree
from selffix.skills.catalog import Catalog
from selffix.skills.registry import has_no_extension, owner_of


class Edition(NamedTuple):
    """What was read of the folder may be kept for as long as this stays the same."""

    edits: int
    """Rises when code changes, comes or goes; in a folder too large to follow, with each sweep."""
    sweeps: int
    """Rises with time, for the sake of the other files. In a small folder, at every look."""


class SkillsFolder:
    """Follows the code in the skills folder. Only `catalog` may be called from another thread."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self._tree = FileTree([(str(settings.skills.absolute()), _Code())], clock, MAX_ENTRIES)
        self.use_events, self.close = self._tree.use_events, self._tree.close
        self._catalog_of = lru_cache(1)(lambda _edition: Catalog(settings))
        self.edition = Edition(0, 0)
        """As of the last `look`."""

    def look(self) -> Edition:
        """Look for changes, and return the edition."""
        changed, sweeps = self._tree.changes(), self._tree.sweeps
        unseen = self._tree.is_full and sweeps != self.edition.sweeps
        self.edition = Edition(self.edition.edits + bool(changed or unseen), sweeps)
        return self.edition

    def catalog(self) -> Catalog:
        """Return a catalog that is kept for one edition. Nothing may be written on its word."""
        return self._catalog_of(self.edition)


class _Code:
    """Every file that may be in a skill format, wherever a host may look."""

    names, lists = (), True

    def wants(self, folder: str, name: str) -> bool:
        return name[0] != "." and (has_no_extension(name) or bool(owner_of(name)))

    def below(self, name: str) -> "_Code | None":
        return None if is_never_a_skill(name) else self
