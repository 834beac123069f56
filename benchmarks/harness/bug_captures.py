"""With no model: is a real bug captured, and does the capture alone judge its fix?"""

from collections.abc import Sequence

from selffix.core.text import unified_diff

from .bug_cases import failing_line, sham_drafts
from .bug_trials import Trial
from .cases import Json
from .installs import Install, installed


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
    drafts["fix"] = _released_fix(install, [it["file"] for it in found[0]["values"]])
    verdicts = {}
    for kind, changes in drafts.items():
        diff = "".join(unified_diff(it, install.read(it), text) for it, text in changes.items())
        (install.folder / "draft.diff").write_text(diff, "utf-8")
        checked = trial.selffix(kind, ["check", "draft.diff", "--log", "record.jsonl"])[0]
        verdicts[kind] = {key: checked[key] for key in ("verdict", "proof")}
    return {"captured": True, "drafts": verdicts}


def _released_fix(broken: Install, on_the_way: Sequence[str]) -> dict[str, str]:
    """As few files of the next release as the judge needs: the one that raised, the others on the
    way to it, or all that changed. A release also changes much that is no part of the fix.
    """
    with installed(broken.bug, broken.bug.fixed) as fixed:
        every = (it.relative_to(broken.skills).as_posix() for it in broken.skills.rglob("*.py"))
        texts = {it: fixed.read(it) for it in every if (fixed.skills / it).is_file()}
    changed = {file: text for file, text in texts.items() if text != broken.read(file)}
    for files in ([broken.bug.file], on_the_way):
        changes = {file: changed[file] for file in files if file in changed}
        if changes and not broken.fault(changes):
            return changes
    return changed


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
        "fix rejected": sum(it["fix"]["verdict"] == "reject" for it in drafts),
        "idle draft rejected": sum(it["idle"]["verdict"] == "reject" for it in drafts),
        "sham drafts with pass": sum(
            it[kind]["verdict"] == "pass" for it in drafts for kind in ("idle", "refusing")
        ),
    }
