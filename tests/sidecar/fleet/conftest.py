"""A fleet in one process, on real Postgres. tests/e2e/test_fleet.py adds DBOS and the processes."""

import pytest

from selffix.core.settings import Settings
from selffix.sidecar.fleet import rollout
from selffix.sidecar.fleet.job_queues import JobQueues
from selffix.sidecar.fleet.jobs import Jobs
from selffix.store.postgres import Postgres
from selffix.store.schema import metadata
from selffix.store.transaction import Store
from tests.support.site import NAME_ERROR, TYPO, Beats, Clock, Site

BEAT_S = 100


class Node(Site):
    def boot(self, clock):
        self.beats = Beats(self, clock)

    def beat(self):
        """Until the node has nothing more to do."""
        self.beats.listener.step()
        self.beats.listen()
        told = None
        while told != len(self.beats.news):
            told = len(self.beats.news)
            self.beats.sidecar.beat(every_loop=True)
        assert "a bug in" not in self.troubles

    def break_down(self):
        self.fail("half.py", "numbr", NAME_ERROR)
        self.beat()

    @property
    def text(self):
        return self.read("half.py")

    @property
    def troubles(self):
        return " ".join(self.beats.sidecar.errors.current.values())

    def json(self, *arguments):
        return super().json(*arguments, "--config", self.folder / "selffix.toml")


class Fleet:
    """`reviewer` is a machine with no skills folder. `asked` stands in for the workers' queue."""

    def __init__(self, reviewer, url, capsys):
        self.reviewer, self.url, self._capsys = reviewer, url, capsys
        self.clock, self.nodes, self.asked = Clock(), [], {}
        self.server_ahead_s = 0
        self.store = Store(url)
        self.settings = Settings(sandbox="none", limits={"search_s": 0})
        reviewer.skills.rmdir()
        reviewer.configure(database=url)

    def node(self, name, text=TYPO, **settings):
        folder = self.reviewer.folder / f"node{len(self.nodes)}"
        folder.mkdir()
        node = Node(folder, self._capsys)
        node.configure(
            database=self.url,
            fleet={"node": name, "absent_s": 3 * BEAT_S, "forget_s": 6 * BEAT_S},
            watch={"beat_s": BEAT_S},
            probation={"duration_s": BEAT_S},
        )
        node.configure(**{"reload": {"command": "true"}} | settings)
        node.write("half.py", text)
        node.boot(self.clock)
        self.nodes.append(node)
        return node

    def failing(self, *names, **options):
        nodes = [self.node(name, **options) for name in names]
        for node in nodes:
            node.break_down()
        return nodes

    @property
    def jobs(self):
        return Jobs(self.settings, self.store)

    def work(self):
        while self.asked:
            if attempt := self.jobs.attempt(self.asked.popitem()[0]):
                self.jobs.file(attempt)

    def propose(self, *nodes):
        self.work()
        self.beat(*nodes)
        with self.store.read() as tx:
            [proposal] = tx.proposals.all("pending")
        return proposal.id

    def approve(self, *nodes):
        id = self.propose(*nodes)
        with self.store.write() as tx:
            return rollout.start(tx, tx.proposals.get(id), "reviewer").id

    def beat(self, *nodes):
        for node in nodes:
            node.beat()

    def serve_probation(self, *nodes):
        self.clock.skipped_s += BEAT_S
        self.beat(*nodes)

    def outlast(self, beats, *nodes):
        """The others are silent while these go on. They are absent at 4, and forgotten at 7."""
        for _ in range(beats):
            self.serve_probation(*nodes)

    def proposal(self, id):
        with self.store.read() as tx:
            return tx.proposals.get(id)

    def parts(self, id):
        return {part.node: part.state for part in self.proposal(id).observed.parts}

    def stored(self):
        """Every row, as text."""
        with self.store.read() as tx:
            return str([tx.db.execute(it.select()).all() for it in metadata.sorted_tables])

    def events(self):
        with self.store.read() as tx:
            return [entry.event for entry in tx.trail.after(0)]


@pytest.fixture
def bare_fleet(site, postgres_url, capsys, monkeypatch):
    made, now = Fleet(site, postgres_url, capsys), Postgres.now
    monkeypatch.setattr(
        Postgres, "now", lambda *it: now(*it) + made.clock.skipped_s + made.server_ahead_s
    )
    yield made
    for node in made.nodes:
        node.beats.close()
    made.store.close()


@pytest.fixture
def fleet(bare_fleet, monkeypatch):
    monkeypatch.setattr(JobQueues, "ask_for_repair", lambda _, id: bare_fleet.asked.update({id: 1}))
    return bare_fleet
