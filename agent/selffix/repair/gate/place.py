"""Rules on which file may be changed at all."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath, PureWindowsPath

from selffix.core.records.verdicts import Subject
from selffix.core.settings import Settings
from selffix.repair.gate.change import Change, Objection
from selffix.skills.registry import format_of
from selffix.skills.size import MOST_TOKENS, studied


def inside_roots(change: Change) -> Iterator[Objection]:
    for file in dict.fromkeys((change.draft.file, change.subject.file)):
        path = PureWindowsPath(file)  # It knows both separators, and drives.
        if path.anchor or ".." in path.parts:
            yield Objection(f"{file!r} is not a path inside the skills folder")


def right_file(change: Change) -> Iterator[Objection]:
    drafted, failing = change.draft.file, change.subject.file
    if PurePosixPath(drafted) != PurePosixPath(failing):
        yield Objection(f"the draft is for {drafted!r}, but the file to mend is {failing!r}")


def not_protected(change: Change) -> Iterator[Objection]:
    if reason := why_protected(change.subject, change.settings):
        yield Objection(reason)


def not_generated(change: Change) -> Iterator[Objection]:
    if reason := why_generated(change.subject):
        yield Objection(reason)


def why_protected(subject: Subject, settings: Settings) -> str | None:
    for pattern in settings.gate.protect:
        if covers(pattern, subject.file):
            return f"{subject.file} is protected by {pattern!r} in the setting `gate.protect`"
    return None


def why_generated(subject: Subject) -> str | None:
    if format_of(subject.file).outline(subject.file, subject.original).generated:
        return f"{subject.file} says that it is generated; mend what it is generated from"
    return None


def why_too_large(what: str, text: str) -> str | None:
    if studied(text) != text:
        limit = f"{MOST_TOKENS:,} words, signs and line ends, the limit for a repair"
        return f"{what} has over {limit}; split it, or mend it by hand"
    return None


def covers(pattern: str, name: str) -> bool:
    """A pattern matches the file or a folder above it; one without a slash, at any depth."""
    file = PurePosixPath(name)
    names = [str(path) for path in (file, *file.parents[:-1])]
    if "/" not in pattern.rstrip("/"):
        names += file.parts
    glob = str(PurePosixPath(pattern)).lstrip("/")
    return any(fnmatchcase(it, g) for it in names for g in (glob, glob.replace("**/", "")))
