"""A store with a past, written on a clock that moves only when told."""

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Call, Event, Incident
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import Verdict
from selffix.sidecar.intake import file_incident
from selffix.skills.catalog import Catalog
from selffix.store.transitions import enqueue, move_proposal
from selffix.store.workspace import Workspace
from selffix.views.report.build import compile_report

HOUR, DAY = 3600, 86_400
BROKEN, FIXED = "x = 1\n", "x = 2\n"
TO_TRIAL = ("applying", "probation")


class History:
    def __init__(self, site):
        self.site = site
        self.now = 20_000 * DAY + HOUR / 2
        self.configure()

    def time(self):
        return self.now

    monotonic = time

    def configure(self, **settings):
        self.site.configure(**settings)
        self.workspace = Workspace.claim(self.site.settings, self)
        self.read, self.write = self.workspace.store.read, self.workspace.store.write

    def wait(self, seconds):
        self.now += seconds

    def fail(self, id, file="a.py", summary="KeyError: 'x'", count=1, kind="runtime"):
        if file and not (self.site.skills / file).exists():
            self.site.write(file, BROKEN)
        facts = {"summary": summary, "kind": kind, "repairable": kind == "runtime"}
        incident = Incident(id=id, skill=file, file=file, count=count, **facts)
        settings = self.workspace.settings
        with self.write() as tx:
            file_incident(tx, settings, Catalog(settings), incident)

    def propose(self, id, *states, source="mechanical"):
        with self.write() as tx:
            incident = tx.tickets.get(id).incident
            fix = Fix(
                incident=incident,
                skill_file=incident.file,
                file=incident.file,
                original=BROKEN,
                content=FIXED,
                hashes={incident.file: sha256(BROKEN)},
                source=source,
                verdict=Verdict(verdict="pass", proof="loads"),
            )
            proposal = enqueue(tx, fix)
        return self.move(proposal, *states)

    def move(self, proposal, *states):
        with self.write() as tx:
            for state in states:
                proposal = move_proposal(tx, proposal, state, "so it went")
        if states:
            applied = proposal.state in ("probation", "healed", "unverified")
            self.site.write(proposal.fix.file, FIXED if applied else BROKEN)
        return proposal

    def heal(self, id):
        return self.propose(id, *TO_TRIAL, "healed")

    def call(self, file):
        self.site.write(file, FIXED)
        call = Call(file=file, function="handle")
        with self.write() as tx:
            tx.traffic.add([Event(kind="success", call=call)])
            tx.calls.add([call])

    def note(self, event, incident=None, **facts):
        with self.write() as tx:
            tx.trail.add(event, incident=incident, facts=facts)

    def report(self, since_s=7 * DAY):
        return compile_report(self.workspace, since_s)
