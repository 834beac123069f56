"""Tell whose fault a failure in the sandbox is: the logged one, the sandbox's or the draft's."""

import difflib
import re

from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.detect.diagnose.failures import failure_in
from selffix.repair.skill_data import why_not_copied
from selffix.repair.verify.protocol import Answer, Lack, Trial
from selffix.repair.verify.results import TrialResult, rejected
from selffix.skills.registry import FORMATS

CURE = "name an image that has it with --image, or the host's interpreter with --host-python"
NAME_ERROR = regex(r"name '(\w+)' is not defined")
_LACKS = {
    "package": "the sandbox lacks the package `{}`; " + CURE,
    "program": "the sandbox lacks the program `{}`; name an image that has it with --image",
    "version": "the sandbox lacks {} or later, which the file needs; " + CURE,
    "variable": "the sandbox lacks the environment variable {}; set it in an image for --image",
    "file": "the sandbox cannot open the file {}; put it in an image for --image",
    "data": "the sandbox lacks the skill's data: {}",
    "network": "the sandbox has no network",
    "value": "the capture does not hold {}",
    "live": "only the running host has `{}`, which `selffix run` would capture",
    "host": "only the real host has `{}` (a Lisp host can be loaded with lisp.load_command)",
}
_QUALIFIER = regex(r"[\w.-]+::?(?=[^\s:])")
_AFTERTHOUGHT = regex(r"; expected |#<|\bStream:")
_FEWEST_WORDS = 3
_OF_THE_CODE = ("NameError", "ReferenceError", "ImportError", "ModuleNotFoundError")


def is_logged(snapshot: Snapshot, answer: Answer) -> bool:
    """Whether this is the failure that the log showed."""
    logged = snapshot.incident
    if logged is None or (answer.lacks and answer.lacks.kind == "version"):
        return False
    if answer.outcome == "timeout":
        return logged.kind == "timeout"
    if answer.outcome == "raised" and _matches_without_frames(logged, answer):
        return True
    seen = failure_in(answer.traceback, snapshot.files, next(iter(logged.entries), None))
    if seen is None or (seen.file != logged.file and seen.id != logged.id):
        return False
    # Two versions of a language word one syntax error differently, and some hosts log no frames.
    alike = (seen.error_type, seen.message) == (logged.error_type, logged.message)
    both_syntax = seen.kind == logged.kind == "syntax"
    return seen.id == logged.id or both_syntax or (alike and logged.function is None)


def _matches_without_frames(logged: Incident, answer: Answer) -> bool:
    """For a failure that the host, or the probe, told of in words alone."""
    if (logged.error_type and answer.traceback) or answer.file not in (None, logged.file):
        return False
    if logged.kind == "syntax" and answer.unreadable:
        return True
    same_place = logged.line is not None and logged.line == answer.line and not answer.lacks
    return same_words(answer.message, logged.message) or (same_place and logged.stops_loading)


def lacking(lack: Lack) -> str:
    """Say what the sandbox lacks, and how to supply it."""
    return _LACKS[lack.kind].format(lack.name)


def why_not(answer: Answer) -> str:
    """Say why a step did not succeed."""
    return lacking(answer.lacks) if answer.lacks else str(answer)


def draft_line(snapshot: Snapshot, trial: Trial) -> int | None:
    """Return the line of the draft at which it failed, if it failed in its own file."""
    return trial.draft.line if trial.draft.file == snapshot.file else None


def obstacle(snapshot: Snapshot, trial: Trial) -> TrialResult | None:
    """Return the result for a draft that the sandbox held up. None if it failed by itself."""
    _, original, draft = trial
    if draft.outcome == "not-run" or draft.outcome == original.outcome == "unavailable":
        return TrialResult("inconclusive", str(draft))
    if draft.outcome == "timeout" and original.slow:
        return TrialResult(
            "inconclusive", f"{draft}, and the original is slow too; raise limits.time_s"
        )
    if draft.fails_like(original) and is_logged(snapshot, original):
        return None
    if draft.lacks is None:
        return _for_want_of_data(snapshot, trial)
    hidden = not original.ok and _was_there(snapshot, draft, draft.lacks)
    if draft.lacks == original.lacks or hidden:
        return TrialResult("inconclusive", lacking(draft.lacks))
    line = draft_line(snapshot, trial)
    if (kind := draft.lacks.kind) in ("package", "program"):
        advice = f"Use only what the skill already uses. If the host has it: {lacking(draft.lacks)}"
        return rejected(f"the draft needs a {kind} that is not installed: {draft}. {advice}", line)
    detail = f"the draft needs something new, and {lacking(draft.lacks)}: {draft}"
    return TrialResult("inconclusive", detail, "caution", line)


def _for_want_of_data(snapshot: Snapshot, trial: Trial) -> TrialResult | None:
    """Past the logged failure, code that lists its data and finds none may fail in any way."""
    _, original, draft = trial
    if original.ok or draft.outcome != "raised" or draft.error_type == original.error_type:
        return None
    if not snapshot.too_large or draft.unreadable or draft.error_type in _OF_THE_CODE:
        return None
    lack = lacking(Lack(kind="data", name=why_not_copied(snapshot.too_large)))
    detail = f"the draft gets further and then fails ({draft}), but {lack}"
    return TrialResult("inconclusive", detail, "caution", draft_line(snapshot, trial))


def _was_there(snapshot: Snapshot, draft: Answer, lack: Lack) -> bool:
    """Whether the old text had the line that stopped the draft, give or take the slip mended."""
    lines = [
        line.strip("\ufeff \t") for text in snapshot.files.values() for line in text.splitlines()
    ]
    if draft.source_line and draft.source_line in lines:
        return True
    naming = [line for line in lines if lack.name.partition(".")[0] in line]
    return bool(difflib.get_close_matches(draft.source_line, naming, n=1, cutoff=0.7))


def same_words(seen: str, logged: str) -> bool:
    """Whether a logged message says what the sandbox's does.

    A host adds words of its own, breaks lines anywhere, and has its own name in symbols.
    """
    ours, theirs = _gist(seen), _gist(logged)
    if len(ours) < _FEWEST_WORDS:
        return bool(ours) and ours == theirs
    return f" {' '.join(ours)} " in f" {' '.join(theirs)} "


def missing_names(incident: Incident | None) -> set[str]:
    """Return the names that a failure without a traceback calls undefined, in lower case."""
    if incident is None or incident.error_type:
        return set()
    return {name for format in FORMATS for name in format.missing_names(incident.message)}


def _gist(message: str) -> list[str]:
    return re.findall(r"\w+", _QUALIFIER.sub("", _AFTERTHOUGHT.split(message)[0]).casefold())
