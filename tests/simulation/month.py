"""Fifty skills, and what happens to them on which day. The seed picks skills, hours and inputs."""

from itertools import cycle, islice

from tests.simulation import stories
from tests.simulation.skills import (
    DIVISION,
    LOOKUP,
    ONLINE,
    SHARED,
    SHARED_TYPO,
    SOUND,
    TYPO,
    USES_SHARED,
)
from tests.simulation.world import CALLS_PER_DAY, DAY, HOUR, MINUTE, SWAPS_PER_HOUR

DAYS = 30
_SILENT_DAY, _LAST_USED_DAY = 17, 10


class Month:
    def __init__(self, world):
        self.world = world
        self.skills = [f"shop_{n:02}" for n in range(50)]
        self._spare = world.rng.sample(self.skills, len(self.skills))
        self._plant_faults()
        self._plant_outside_trouble()
        self._plant_edits()
        self._plant_demand()
        self.unused = [self._skill() for _ in range(3)]
        while self._spare:
            self._skill()
        world.tell(self._traffic(), world.start)

    def _plant_faults(self):
        world = self.world
        self.without_ids = self._skill(TYPO)
        world.host.gives_no_ids.add(self.without_ids)
        self._on(2, stories.fault, [self.without_ids], TYPO, "mechanical")
        self._on(3, stories.storm, self._skill(LOOKUP))
        world.sound["rounding.py"] = SHARED
        world.write("rounding.py", SHARED_TYPO.put_in(SHARED))
        self.sharing = [self._skill(source=USES_SHARED) for _ in range(4)]
        self._on(4, stories.shared_fault, self.sharing)
        self.unfixable = self._skill(DIVISION)
        self._on(8, stories.unfixable, self.unfixable)
        self._on(10, stories.regression, self._skill(DIVISION))
        self.untried = self._skill(DIVISION)  # With no good call on record, its fix needs a person.
        self._on(12, stories.turned_down, self.untried)
        self._on(15, stories.crash, self._skill(DIVISION))

    def _plant_outside_trouble(self):
        self.online = [self._skill(source=SOUND + ONLINE) for _ in range(5)]
        self._on(6, stories.outage, self.online)
        self._on(13, stories.outage, self.online[:1])
        self._on(20, stories.outage, self.online[1:])
        self._on(9, stories.slowdown, self._skill())
        self._on(19, stories.creeping_errors, self._skill())
        self._on(11, stories.restart, MINUTE)
        self._on(27, stories.restart, 9 * HOUR)

    def _plant_edits(self):
        self.harmless, self.broken, self.unparsable = (self._skill() for _ in range(3))
        self.overwritten = self._skill(DIVISION)
        self._on(7, stories.harmless_edit, self.harmless)
        self._on(14, stories.breaking_edit, self.broken)
        self._on(16, stories.unparsable_edit, self.unparsable)
        self._on(19, stories.overwritten, self.overwritten)

    def _plant_demand(self):
        burst = [self._skill(TYPO) for _ in range(SWAPS_PER_HOUR + 1)]
        self._on(22, stories.fault, burst, TYPO, "mechanical")
        for n in range(CALLS_PER_DAY + 1):
            story = stories.fault(self.world, [self._skill(DIVISION)], DIVISION, "model")
            self.world.tell(story, self.world.start + 24 * DAY + n * 2 * HOUR)

    def _skill(self, fault=None, source=SOUND):
        name, world = self._spare.pop(), self.world
        text = world.sound[f"{name}.py"] = source.format(rate=world.rng.randrange(2, 90))
        world.write(f"{name}.py", fault.put_in(text) if fault else text)
        return name

    def _on(self, day, story, *arguments):
        at = self.world.start + day * DAY + self.world.rng.randrange(6 * HOUR)
        self.world.tell(story(self.world, *arguments), at)

    def _traffic(self):
        """Good calls, to each skill in turn, but for a day on which the host says nothing."""
        world = self.world
        turns = cycle(skill for skill in self.skills if skill != self.untried)
        while True:
            day = (world.now - world.start) // DAY
            if day == _SILENT_DAY:
                world.plant(None, "silent")
                while world.now < world.start + (day + 1) * DAY:
                    yield 4 * HOUR
            for skill in islice(turns, 50 if world.now < world.start + HOUR else 2):
                if day <= _LAST_USED_DAY or skill not in self.unused:
                    world.host.call(skill, world.rng.randrange(1, 99))
            yield 4 * HOUR
