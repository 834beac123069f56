"""The host, the model, a reviewer and the real sidecar, on one clock. It keeps the ground truth."""

import heapq
import os
import random
import re
from collections import defaultdict
from concurrent.futures import Future
from itertools import count
from typing import NamedTuple

from selffix.repair.ladder import repair
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.review.actions import approve, reject
from selffix.sidecar.heartbeat import Sidecar
from selffix.store.workspace import Workspace
from tests.simulation.host import Host
from tests.support.model import ScriptedModel, fenced

MINUTE, HOUR, DAY = 60, 3600, 86_400
CALLS_PER_DAY, SWAPS_PER_HOUR = 6, 3
TOKENS_PER_CALL = 150
REVIEW_AFTER_S = 3 * HOUR


class Deed(NamedTuple):
    time: float
    file: str | None
    what: str


class Model(ScriptedModel):
    """It knows the fix of each file, unless a story has given it other things to say first."""

    def __init__(self, world):
        super().__init__()
        self._world = world
        self.says_first = defaultdict(list)
        self.asked = []

    def answer(self, headers, body, handler):
        self.reply(self._draft, usage=(TOKENS_PER_CALL - 50, 50))
        return super().answer(headers, body, handler)

    def _draft(self, prompt):
        file = re.search(r"(\S+\.py) fails:", prompt)[1]
        self.asked.append(Deed(self._world.now, file, "request"))
        first = self.says_first[file]
        return first.pop(0) if first else fenced(self._world.sound[file])


class World:
    def __init__(self, site, seed):
        self.site, self.rng = site, random.Random(seed)
        self.start = self.now = 20_000 * DAY + self.rng.randrange(7 * DAY)
        self.host, self.model = Host(site, self, self.rng), Model(self)
        self.sound = {}
        self.planted, self.fixes, self.swaps, self.lost_requests = [], [], [], []
        self.objections = {}
        self.crash_on = None
        self.news, self.troubles = [], set()
        self._stories, self._order = [], count()
        (site.folder / "calls.jsonl").touch()
        site.use(self.model)
        site.configure(
            log=["host.log", "calls.jsonl"],
            auto="loads",
            watch={"beat_s": 2 * HOUR},
            budget={"calls_per_day": CALLS_PER_DAY, "swaps_per_hour": SWAPS_PER_HOUR},
            escalation={"restart": 'echo "$SELFFIX_FILE" >> restarts', "quarantine": True},
        )
        self._sandbox = open_sandbox(site.settings, print)

    def time(self):
        return self.now

    monotonic = time

    def write(self, file, text):
        os.utime(self.site.write(file, text), (self.now, self.now))

    def edit(self, file, text):
        self.write(file, text)
        self.host.reload()

    def plant(self, file, kind):
        """An incident of this kind must open from now on."""
        self.planted.append(Deed(self.now, file, kind))

    def expect_fix(self, file, source, ending="healed"):
        self.fixes.append((file, source, ending))

    def tell(self, story, at):
        """A story is a generator that acts, and yields how long to wait before it goes on."""
        heapq.heappush(self._stories, (at, next(self._order), story))

    def run(self, days):
        self.start_sidecar()
        self.host.reload()
        self._settle()
        while self._stories[0][0] < self.start + days * DAY:
            at, _, story = heapq.heappop(self._stories)
            self.now = max(self.now + 1, at)
            if (wait_s := next(story, None)) is not None:
                self.tell(story, self.now + wait_s)
            self._settle()

    def start_sidecar(self):
        self.workspace = Workspace.claim(self.site.settings, self)
        self.sidecar = Sidecar(self.workspace, self.news.append, submit=self._repair, threads=False)
        self._crashed = False

    def close(self):
        self.sidecar.close()
        self.model.close()

    def _settle(self):
        """Beat, a second apart, until the sidecar has nothing more to say."""
        while self.sidecar:
            self.now += 1
            heard = len(self.news)
            self.sidecar.beat(every_loop=True)
            self.troubles |= set(self.sidecar.errors.current.items())
            if self._crashed:
                self.sidecar.listener.close()  # Its files, as the system would.
                self.start_sidecar()
            elif len(self.news) == heard and not self.sidecar.listener.more:
                return
            self._react(self.news[heard:])

    def _react(self, news):
        if any(entry.event == "applying" for entry in news):
            self.swaps += [Deed(self.now, f"{name}.py", "swap") for name in self.host.reload()]
        for entry in news:
            if entry.event == "proposed":
                self.tell(self._review(entry.proposal), self.now + REVIEW_AFTER_S)

    def _review(self, id):
        """The reviewer comes by later, and decides on what is still pending."""
        with self.workspace.store.read() as tx:
            proposal = tx.proposals.get(id)
        if proposal.state == "pending":
            if objection := self.objections.pop(proposal.fix.file, None):
                reject(self.workspace, id, "reviewer", objection)
            else:
                approve(self.workspace, id, "reviewer")
                self.host.reload()
        yield None

    def _repair(self, case):
        asked, future = len(self.model.asked), Future()
        outcome = repair(case, self.workspace.settings, self._sandbox, lambda _: None)
        if case.file == self.crash_on:
            self.crash_on, self._crashed = None, True
            self.lost_requests += self.model.asked[asked:]
        else:
            future.set_result(outcome)
        return future
