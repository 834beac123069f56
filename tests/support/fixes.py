"""A proposal that is put in the queue as it stands, with no repair."""

from selffix.core.records.incidents import Call, Incident
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import Verdict
from selffix.skills.catalog import Catalog
from selffix.store.transitions import enqueue
from selffix.store.workspace import Workspace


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
