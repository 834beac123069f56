"""Tell which files have changed among very many, at a cost that does not grow with their number.

A file or folder is checked when an event names it, at every look while it is among those that
changed last, and in its turn by a sweep that goes round at a fixed pace. Events only make a change
known sooner: the sweep finds each one without them.
"""

# A Path for each of many thousand files would cost more than all the rest.
# ruff: noqa: PTH114, PTH118, PTH119

import heapq
import math
import os
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from selffix.core.files import stamp_of
from selffix.detect.file_events import FileEvents, open_events

CHECKS_PER_S = 150
"""The pace of the sweep. A file or a folder is one check, and a listing counts as several."""
LISTED_EVERY = 16
"""A folder that seems unchanged is listed in one of so many sweeps."""
RECENT = 100
"""So many of the last files and folders to change are checked at every look."""
_SMALL = 100
"""With no more folders and entries than this, a whole sweep is made at every look."""
_WATCHES_PER_S = 1000
"""Watches can only be renewed all together, so the more there are, the less often."""
_RETRY_EVENTS_S = 10


class Rule(Protocol):
    """Says what counts in one folder. Equal rules must compare equal."""

    @property
    def names(self) -> Collection[str]:
        """Entries to try by name, as they may not show in a listing."""

    @property
    def lists(self) -> bool:
        """Whether any entry but those may count."""

    def wants(self, folder: str, name: str) -> bool:
        """Whether this file counts."""

    def below(self, name: str) -> "Rule | None":
        """Return the rule for this subfolder, or None if nothing counts there."""


@dataclass(slots=True, eq=False)
class _Folder:
    path: str
    real: str
    rule: Rule | None
    """None if it only holds files that are followed for the sake of `owner`."""
    parent: "_Folder | None" = None
    owner: str | None = None
    inode: int | None = None
    """None while it is missing."""
    stamp: int | None = None
    changed_at: int = 0
    entries: int = 0
    files: dict[str, int | None] = field(default_factory=dict)
    """The stamp of each. None is one that cannot be trusted."""
    folders: dict[str, "_Folder"] = field(default_factory=dict)

    def with_all_below(self) -> Iterator["_Folder"]:
        waiting = [self]
        while waiting:
            yield (folder := waiting.pop())
            waiting += folder.folders.values()

    def is_inside(self, real: str, rule: Rule) -> bool:
        """Whether a link to `real` would lead round in a circle."""
        folder: _Folder | None = self
        while folder and (folder.real, folder.rule) != (real, rule):
            folder = folder.parent
        return folder is not None


class FileTree:
    """The files that rules find under some folders, which need not exist yet. Links are followed.

    The first `changes` gives every file. Beyond `most_entries`, the deepest folders are left out.
    """

    def __init__(
        self,
        roots: Iterable[tuple[str, Rule]],
        clock: Callable[[], float],
        most_entries: float = math.inf,
    ) -> None:
        self.sweeps = 0
        """How often the sweep has gone round."""
        self._clock, self._most_entries, self._entries = clock, most_entries, 0
        self._by_real: dict[str, tuple[_Folder, ...]] = {}
        self._beside: dict[str, list[_Folder]] = {}
        self._recent: dict[tuple[_Folder, str], int] = {}
        """When each changed. The empty name is the folder itself."""
        self._changed: set[str] = set()
        self._events: FileEvents | None = None
        self._watched: set[str] = set()
        self._watches_outdated, self._rewatch_at = True, -math.inf
        self._roots = [self._add(_Folder(path, path, rule)) for path, rule in roots]
        for root in self._roots:
            self._check_folder(root)
        self._sweep, self._allowance, self._swept_at = self._round(), 0.0, clock()

    @property
    def is_full(self) -> bool:
        """Whether it has reached `most_entries`, and so lists no new folder."""
        return self._entries >= self._most_entries

    @property
    def descriptor(self) -> int | None:
        """What becomes readable when `has_news` may be so. None if one has to keep asking."""
        if not self._events or self._events.broken or self._watches_outdated:
            return None
        return self._events.descriptor

    def use_events(self) -> None:
        """Have the system report changes, from now until `close`."""
        self._events = self._events or open_events()
        self.has_news()

    def close(self) -> None:
        """Stop the events."""
        if self._events:
            self._events.close()

    def has_news(self) -> bool:
        """Check what events have named, and say if `changes` has anything. It is cheap."""
        if self._events:
            self._follow_events(self._events.take())
            if self._watches_outdated or self._events.broken:
                self._renew_watches(self._events)
        return bool(self._changed)

    def changes(self) -> set[str]:
        """Return the files found to have come, changed or gone since the last call."""
        self.has_news()
        for folder, name in [*((root, "") for root in self._roots), *self._recent]:
            self._check_file(folder, name) if name else self._check_folder(folder)
        self._sweep_on()
        self._keep_most_recent()
        changed, self._changed = self._changed, set()
        return changed

    def files(self, root: int) -> Iterator[str]:
        """Yield the known files under the root with this index."""
        for folder in self._roots[root].with_all_below():
            yield from (os.path.join(folder.path, name) for name in folder.files)

    def recent_files(self) -> set[str]:
        """Return the files that changed last."""
        return {os.path.join(folder.path, name) for folder, name in self._recent if name}

    def follow_beside(self, owner: str, paths: Collection[str]) -> None:
        """Report a change to any of these real paths as one to `owner`. It replaces the last."""
        before = self._beside.get(owner, [])
        if {os.path.join(it.path, name) for it in before for name in it.files} == set(paths):
            return
        names = defaultdict[str, list[str]](list)
        for path, name in map(os.path.split, paths):
            names[path].append(name)
        self._beside[owner] = [self._add(_Folder(path, path, None, owner=owner)) for path in names]
        for folder in before:
            self._remove(folder)
        for folder in self._beside[owner]:
            for name in names[folder.path]:
                folder.files[name] = None  # It may have changed since its owner looked.
                self._check_file(folder, name)

    def _check_file(self, folder: _Folder, name: str) -> None:
        if name not in folder.files:
            return
        path = os.path.join(folder.path, name)
        # To read a database may touch the ctime of a file beside it, which must not wake anyone.
        stamp, _, changed_at = stamp_of(path, by_ctime=not folder.owner)
        if stamp is None or stamp != folder.files[name]:
            folder.files[name] = stamp
            self._note_change(folder, name, changed_at)
            self._changed.add(folder.owner or path)

    def _check_folder(self, top: _Folder, *, list_anyway: bool = False) -> None:
        """List it if it has changed, and then each new folder in it, level by level."""
        waiting = deque([top])
        while waiting and (rule := (folder := waiting.popleft()).rule):
            stamp, inode, changed_at = stamp_of(folder.path)
            if stamp is None or stamp != folder.stamp:
                folder.stamp = stamp
                self._note_change(folder, "", changed_at)
            elif not list_anyway:
                continue
            if inode != folder.inode:
                self._replace(folder, inode)
            waiting += self._list(folder, rule)

    def _note_change(self, folder: _Folder, name: str, changed_at: int) -> None:
        folder.changed_at = max(folder.changed_at, changed_at)
        self._recent[folder, name] = changed_at
        if len(self._recent) > 2 * RECENT:
            self._keep_most_recent()

    def _keep_most_recent(self) -> None:
        if len(self._recent) > RECENT:
            self._recent = dict(heapq.nlargest(RECENT, self._recent.items(), lambda it: it[1]))

    def _list(self, folder: _Folder, rule: Rule) -> list[_Folder]:
        """Bring the folder's entries up to date, and return the subfolders that need a check."""
        entries = _entries(folder.path, rule) if folder.entries or not self.is_full else {}
        self._entries += len(entries) - folder.entries
        folder.entries = len(entries)
        files, folders, unchecked = set(), set(), []
        for name, entry in entries.items():
            with suppress(OSError):
                if entry.is_file():
                    if name in folder.files or rule.wants(folder.path, name):
                        files.add(name)
                elif entry.is_dir() and (child := self._child(folder, rule, entry)):
                    folders.add(name)
                    unchecked += [child] if child.inode is None or entry.is_symlink() else []
        for name in folder.folders.keys() - folders:
            self._empty(gone := folder.folders.pop(name))
            self._remove(gone)
        for name in folder.files.keys() - files:
            del folder.files[name]
            self._changed.add(os.path.join(folder.path, name))
        for name in files - folder.files.keys():
            folder.files[name] = None
            self._check_file(folder, name)
        return unchecked

    def _child(
        self, folder: _Folder, rule: Rule, entry: "os.DirEntry[str] | Path"
    ) -> _Folder | None:
        if entry.name not in folder.folders and (below := rule.below(entry.name)):
            path = os.path.join(folder.path, entry.name)
            if not (entry.is_symlink() and folder.is_inside(os.path.realpath(path), below)):
                folder.folders[entry.name] = self._add(_Folder(path, path, below, folder))
        return folder.folders.get(entry.name)

    def _replace(self, folder: _Folder, inode: int | None) -> None:
        """Another folder has taken its place, or none has."""
        self._empty(folder)
        self._unindex(folder)
        if folder.parent and not os.path.islink(folder.path):
            real = os.path.join(folder.parent.real, os.path.basename(folder.path))
        else:
            real = os.path.realpath(folder.path)
        folder.inode, folder.real = inode, folder.path if real == folder.path else real
        self._watched.discard(real)
        self._add(folder)

    def _empty(self, top: _Folder) -> None:
        for folder in [*top.with_all_below()]:
            self._changed.update(os.path.join(folder.path, name) for name in folder.files)
            if folder is not top:
                self._remove(folder)
        top.files, top.folders = {}, {}

    def _add(self, folder: _Folder) -> _Folder:
        self._by_real[folder.real] = (*self._by_real.get(folder.real, ()), folder)
        self._watches_outdated |= folder.real not in self._watched
        return folder

    def _remove(self, folder: _Folder) -> None:
        """It may still be in the sweep or among the recent ones, and is passed over there."""
        self._unindex(folder)
        self._entries -= folder.entries
        folder.rule, folder.files, folder.folders = None, {}, {}

    def _unindex(self, folder: _Folder) -> None:
        if others := tuple(it for it in self._by_real.pop(folder.real) if it is not folder):
            self._by_real[folder.real] = others
        else:
            self._watched.discard(folder.real)

    def _sweep_on(self) -> None:
        before, self._swept_at = self._swept_at, self._clock()
        self._allowance += (self._swept_at - before) * CHECKS_PER_S
        while self._allowance > 0 or self._is_small():
            if (cost := next(self._sweep, None)) is None:
                self._sweep, self._allowance = self._round(), 0
                self.sweeps += 1
                break
            self._allowance -= cost

    def _is_small(self) -> bool:
        return len(self._by_real) + self._entries <= _SMALL

    def _round(self) -> Iterator[int]:
        """Check everything once, and yield the cost of each step.

        A folder's time may be coarse or, on some mounts, stand still. Nor does it show that a
        link's target has come.
        """
        folders = [folder for same in self._by_real.values() for folder in same]
        for turn, folder in enumerate(folders, self.sweeps):
            lists = turn % LISTED_EVERY == 0 or (folder, "") in self._recent or self._is_small()
            self._check_folder(folder, list_anyway=lists)
            yield 1 + lists * (5 + folder.entries // 8)
            for name in [*folder.files]:
                self._check_file(folder, name)
                yield 1

    def _follow_events(self, paths: set[str]) -> None:
        if moved := paths & self._watched:  # A watch does not survive its folder being recreated.
            self._watched -= moved
            self._watches_outdated = True
        names = defaultdict[str, list[str]](list)
        for parent, name in map(os.path.split, paths):
            names[parent].append(name)
        for real in names.keys() | moved:
            for folder in self._by_real.get(real, ()):
                self._check_folder(folder)
                for name in names[real]:
                    self._check_file(folder, name)

    def _renew_watches(self, events: FileEvents) -> None:
        if self._clock() < self._rewatch_at:
            return
        latest = {real: max(it.changed_at for it in same) for real, same in self._by_real.items()}
        before = self._watched
        self._watched = set(events.watch(sorted(latest, key=latest.__getitem__, reverse=True)))
        self._watches_outdated = False
        wait_s = _RETRY_EVENTS_S * events.broken + len(latest) / _WATCHES_PER_S
        self._rewatch_at = self._clock() + wait_s
        for real in self._watched - before:  # What came before the watch gave no event.
            for folder in self._by_real.get(real, ()):
                self._check_folder(folder)
                for name in [*folder.files]:
                    self._check_file(folder, name)


def _entries(folder: str, rule: Rule) -> dict[str, "os.DirEntry[str] | Path"]:
    entries: dict[str, os.DirEntry[str] | Path] = {name: Path(folder, name) for name in rule.names}
    if rule.lists:
        with suppress(OSError), os.scandir(folder) as listed:
            entries |= {entry.name: entry for entry in listed}
    return entries
