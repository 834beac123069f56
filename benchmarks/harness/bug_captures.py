"""With no model: is a real bug captured, and does the capture alone judge its fix?"""

import json
import subprocess
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from ruff import find_ruff_bin

from selffix.core.records.base import sha256
from selffix.core.text import unified_diff

from .bug_cases import failing_line, sham_drafts
from .bug_trials import Trial
from .cases import Json
from .installs import CACHE, Install, installed


def try_capture(trial: Trial) -> Json:
    """Check the maintainer's fix and the sham drafts, with the record file as the only log."""
    install, bug = trial.install, trial.install.bug
    record = install.capture()
    for folder in (install.folder, trial.kept):
        (folder / "record.jsonl").write_text(record, "utf-8")
    incidents = (
        trial.selffix("diagnose", ["diagnose", "record.jsonl"])[0]["incidents"] if record else []
    )
    found = [it for it in incidents if it["values"] and bug.error in it["summary"]]
    if not found:
        return {"captured": False}
    shams = sham_drafts(install.read(bug.file), failing_line(bug, trial.log()) or 0)
    drafts = {kind: {bug.file: text} for kind, text in shams.items()}
    drafts["fix"] = released_fix(install)
    verdicts = {}
    for kind, changes in drafts.items():
        diff = "".join(unified_diff(it, install.read(it), text) for it, text in changes.items())
        if not diff:  # The release has moved the code to other files, which no draft may do.
            verdicts[kind] = {"verdict": None, "proof": None}
            continue
        for path in (install.folder / "draft.diff", trial.kept / f"{kind}.diff"):
            path.write_text(diff, "utf-8")
        checked = trial.selffix(kind, ["check", "draft.diff", "--log", "record.jsonl"])[0]
        verdicts[kind] = {key: checked[key] for key in ("verdict", "proof")}
    return {"captured": True, "drafts": verdicts}


def released_fix(broken: Install) -> dict[str, str]:
    """Return the next release's changes, less each hunk that the judge can do without.

    A release changes much that is no part of the fix. The search is slow, so its result is kept.
    """
    bug = broken.bug
    kept = CACHE / f"fix-{sha256(f'{bug.id} {bug.broken} {bug.fixed}')[:16]}.json"
    if kept.exists():
        return dict(json.loads(kept.read_bytes()))
    with installed(bug, bug.fixed) as fixed:
        every = (it.relative_to(broken.skills).as_posix() for it in broken.skills.rglob("*.py"))
        texts = {it: fixed.read(it) for it in every if (fixed.skills / it).is_file()}
    changed = {file: text for file, text in texts.items() if text != broken.read(file)}
    if bug.file in changed and not broken.fault({bug.file: changed[bug.file]}):
        changed = {bug.file: changed[bug.file]}
    hunks = [it for file, text in changed.items() for it in _hunks(file, broken.read(file), text)]
    if broken.fault(changed):  # The release as a whole needs its own host.
        own = [it for it in hunks if it[0] == bug.file]
        hunks = next(([it] for it in own if _works(broken, [it])), own)
    size = len(hunks)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(hunks), size)):
            fewer = hunks[:start] + hunks[start + size :]
            if fewer and _works(broken, fewer):
                hunks = fewer
    kept.write_text(json.dumps(_applied(broken, hunks)))
    return _applied(broken, hunks)


_Hunk = tuple[str, slice, list[str]]


def _hunks(file: str, old: str, new: str) -> Iterator[_Hunk]:
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(2):
        yield file, slice(group[0][1], group[-1][2]), after[group[0][3] : group[-1][4]]


def _works(broken: Install, hunks: Sequence[_Hunk]) -> bool:
    """The judge does not run every line, and so misses a name that another hunk defines."""
    changes = _applied(broken, hunks)
    whole = all(_undefined(text) <= _undefined(broken.read(it)) for it, text in changes.items())
    return whole and not broken.fault(changes)


def _undefined(text: str) -> int:
    command = [find_ruff_bin(), "check", "--isolated", "--select=F821", "--output-format=json", "-"]
    return len(json.loads(subprocess.run(command, input=text.encode(), capture_output=True).stdout))


def _applied(broken: Install, hunks: Sequence[_Hunk]) -> dict[str, str]:
    lines = {file: broken.read(file).splitlines(keepends=True) for file, _, _ in hunks}
    for file, place, new in reversed(hunks):
        lines[file][place] = new
    return {file: "".join(it) for file, it in lines.items()}


def judges(result: Json) -> bool:
    """Whether the capture alone proved the maintainer's fix and rejected the idle draft."""
    drafts = result.get("drafts")
    proven = (
        drafts and drafts["fix"]["proof"] == "reproduced" and drafts["fix"]["verdict"] != "reject"
    )
    return bool(proven and drafts and drafts["idle"]["verdict"] == "reject")


def summary(results: Sequence[Json]) -> Json:
    """Count the cases of each outcome."""
    drafts = [it["drafts"] for it in results if "drafts" in it]
    return {
        "cases": len(results),
        "captured": len(drafts),
        "fix proven and idle draft rejected": sum(map(judges, results)),
        "of those, with pass": sum(
            judges(it) and it["drafts"]["fix"]["verdict"] == "pass" for it in results
        ),
        "fix rejected": sum(it["fix"]["verdict"] == "reject" for it in drafts),
        "idle draft rejected": sum(it["idle"]["verdict"] == "reject" for it in drafts),
        "sham drafts reproduced": sum(
            it[kind]["proof"] == "reproduced" for it in drafts for kind in ("idle", "refusing")
        ),
        "sham drafts with pass": sum(
            it[kind]["verdict"] == "pass" for it in drafts for kind in ("idle", "refusing")
        ),
    }
