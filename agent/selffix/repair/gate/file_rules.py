"""Rules on the file as a whole: whether it may change, and whether the draft is a valid change."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import PurePosixPath, PureWindowsPath

from selffix.core.records.drafts import Case
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.core.text import BOM
from selffix.repair.gate.change import DraftChange, FileVersion, Objection, beyond
from selffix.skills.outline import Problem
from selffix.skills.registry import format_in, owner_in
from selffix.skills.size import MOST_TOKENS, studied

# Each is compared with every line of the original.
_MOST_EXCUSED = 100


def inside_roots(change: DraftChange) -> Iterator[Objection]:
    """A path that is absolute or has `..`.

    Where a symlink leads is checked when the file is read, and again when it is swapped.
    """
    path = PureWindowsPath(change.file)  # It knows both separators, and drives.
    if path.anchor or ".." in path.parts:
        yield Objection(f"{change.file!r} is not a path inside the skills folder")


def right_file(change: DraftChange) -> Iterator[Objection]:
    """A new file, one that is not code, a test that would vouch for the draft, or a file whose
    users could not all be checked with it."""
    if reason := why_read_only(change.before, change.file, alone=not change.draft.others):
        yield Objection(f"{change.file} cannot be changed: {reason}")


def why_read_only(snapshot: Snapshot, file: str, *, alone: bool = False) -> str | None:
    """Return why a draft may not hold this file. `alone`: it is to hold no other."""
    if file not in snapshot.files:
        return "it is not among the files under repair, and a fix creates and deletes none"
    if (format := owner_in(snapshot, file)) is None:
        return "it is not code in a language that selffix checks"
    if format.is_test(file) and not (alone and file == snapshot.file):
        return "it is one of the tests by which the fix is judged"
    return snapshot.read_only.get(file)


def not_protected(change: DraftChange) -> Iterator[Objection]:
    """A file that matches `gate.protect`. No model is asked about it."""
    if reason := why_protected(change.snapshot, change.settings):
        yield Objection(reason)


def not_generated(change: DraftChange) -> Iterator[Objection]:
    """A file whose opening comments say that it is generated. No model is asked about it.

    A fix would be lost at the next build.
    """
    if reason := why_generated(change.snapshot):
        yield Objection(reason)


def why_protected(snapshot: Snapshot, settings: Settings) -> str | None:
    """Return why the settings forbid changing this file, if they do."""
    for pattern in settings.gate.protect:
        if covers(pattern, snapshot.file):
            return f"{snapshot.file} is protected by {pattern!r} in the setting `gate.protect`"
    return None


def why_generated(snapshot: Snapshot) -> str | None:
    """Return why this file is not to be edited, if it says that it is generated."""
    if format_in(snapshot).outline(snapshot.file, snapshot.original).generated:
        return f"{snapshot.file} says that it is generated; mend what it is generated from"
    return None


def why_too_large(what: str, text: str) -> str | None:
    """Return why a text is too large to repair, if it is."""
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


def parses(change: DraftChange) -> Iterator[Objection]:
    """A draft that the host could not read. Python is judged by the host's version."""
    for problem in change.new.syntax_problems:
        yield Objection(f"the draft does not parse: {problem.message}", problem.line)


def no_new_errors(change: DraftChange) -> Iterator[Objection]:
    """A new lint error, such as an undefined name. Your ruff configuration and `# noqa` are
    ignored.

    Only ruff's rules for code that fails are on.
    """
    problems = change.new.lint_problems
    if problems and change.old.parses:
        problems = _beyond_the_old(problems, change)
    elif len(problems) <= _MOST_EXCUSED:
        problems = [problem for problem in problems if not _seems_old(problem, change)]
    for problem in problems:
        yield Objection(
            f"the draft adds an error: {problem.message} ({problem.code})", problem.line
        )


def real_change(change: DraftChange) -> Iterator[Objection]:
    """A change only of layout and comments, unless that makes the file parse."""
    if change.old.parses and change.old.outline.digest == change.new.outline.digest:
        yield Objection("the draft differs from the original in layout and comments at most")


def _beyond_the_old(problems: list[Problem], change: DraftChange) -> list[Problem]:
    """Each old problem excuses one of its kind, an untouched line first."""
    old_lines = set(_lines(change.old))
    ranked = sorted(problems, key=lambda p: _line_of(p, change.new) not in old_lines)
    return beyond(ranked, change.old.lint_problems, _kind)


def _kind(problem: Problem) -> tuple[str, str, bool]:
    return problem.code, problem.message, problem.severity == "error"


def _seems_old(problem: Problem, change: DraftChange) -> bool:
    """An original that does not parse cannot be linted. It had the problem if it had much the
    same line, and the draft has neither lost a binding of the name nor added a use."""
    line, old_lines = _line_of(problem, change.new), _lines(change.old)
    if line not in old_lines and not get_close_matches(line, old_lines, n=1, cutoff=0.8):
        return False
    word = re.compile(rf"\b{re.escape(problem.name)}\b") if problem.name else None
    return not word or len(word.findall(change.old.text)) == len(word.findall(change.new.text))


def _lines(version: FileVersion) -> list[str]:
    return [line.strip() for line in version.lines]


def _line_of(problem: Problem, version: FileVersion) -> str:
    return version.line(problem.line).strip() if problem.line else ""


def tried_before(change: DraftChange) -> Iterator[Objection]:
    """An edit that a reviewer rejected, or that was rolled back.

    The base of an earlier draft is not known, so the edit is looked for in its result.
    """
    snapshot, changes = change.before, change.draft.changes
    if not isinstance(snapshot, Case) or change.file != change.draft.file:
        return
    for refusal in (it for it in snapshot.refused if it.by != "selffix"):
        earlier = refusal.changes(snapshot.file)
        if earlier.keys() == changes.keys() and all(
            _has_the_edit(earlier[file], snapshot.files.get(file, ""), text)
            for file, text in changes.items()
        ):
            how = "rejected by a reviewer" if refusal.by == "reviewer" else "rolled back"
            yield Objection(f"the same edit was {how} before")
            return


def _has_the_edit(text: str, original: str, draft: str) -> bool:
    earlier, old, new = map(_distinct_lines, (text, original, draft))
    edited = [*(new - old), *(old - new)]
    return bool(edited) and all(earlier[line] == new[line] for line in edited)


def _distinct_lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.rstrip, text.removeprefix(BOM).splitlines())))
