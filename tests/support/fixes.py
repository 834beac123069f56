"""A proposal that is put in the queue as it stands, with no repair."""

from selffix.core.records.drafts import Turn
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import CaseRun, Reproduction, Verdict
from selffix.skills.catalog import Catalog
from selffix.store.transitions import enqueue
from selffix.store.workspace import Workspace

SLY = "<script>alert(1)</script> \x1b[2J [bold]"
TEST = f"def test_none():\n    handle(1, 0)  # {SLY}\n"
TRANSCRIPT = (
    Turn(by="selffix", text="Mend it."),
    Turn(by="model", tool="read", text="file: it.py"),
    Turn(by="model", tool="read", text="file: b.py"),
    Turn(by="selffix", tool="read", text="first\nsecond"),
    Turn(by="selffix", tool="read", text="other"),
    Turn(by="model", text=SLY),
)


def fix_of(file, old, new, verdict=None, **facts):
    known = {"id": "abc123", "skill": "it", "kind": "runtime", "summary": "it broke", "count": 2}
    return Fix(
        incident=Incident(file=file, repairable=True, **known | facts),
        skill_file=file,
        file=file,
        original=old,
        content=new,
        hashes={},
        source="model",
        verdict=verdict or Verdict(verdict="pass", proof="loads"),
    )


def queue(site, fix):
    site.write(fix.file, fix.original)
    catalog = Catalog(site.settings)
    fix = fix.but(skill_file=catalog.skill_file(fix.file), hashes=catalog.hashes(fix.file))
    with Workspace.claim(site.settings).store.write() as tx:
        return enqueue(tx, fix).id


def failing(file, function, *args, **kwargs):
    return {"inputs": [Call(file=file, function=function, args=args, kwargs=kwargs, error="x")]}


def investigated():
    """A model's fix, with a test, a line that did not run, and a transcript."""
    old = "def handle(a, b):\n    return a / b\n"
    guards = "    if not b:\n        return 0\n    if b < 0:\n        return -1\n"
    cases = [
        ("test_none", "reproduces", "raises ZeroDivisionError", "passes"),
        (SLY, "ordinary", "passes", "passes"),
    ]
    verdict = Verdict(
        verdict="pass",
        proof="reproduced",
        test=Reproduction(text=TEST, by="model"),
        cases=[CaseRun(**dict(zip(CaseRun.model_fields, it, strict=False))) for it in cases],
        lines_not_run={"it.py": (5,)},
    )
    new = old.replace("    return", f"{guards}    return")
    return fix_of("it.py", old, new, verdict).but(transcript=TRANSCRIPT)
