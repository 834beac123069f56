"""SIGKILL at each step of a swap and a rollback, and at random instants between them.

A step is a system call that changes a file, the start of a command, or a commit. The product has no
hooks for this.
"""

import random
from contextlib import closing

import pytest

from tests.survival import WHOLE, scenes
from tests.survival.launcher import Launcher

INSTANTS = {
    scenes.Approve: 40,
    scenes.Rollback: 40,
    scenes.ApproveAndFailToReload: 15,
    scenes.Auto: 10,
    scenes.Regression: 10,
    scenes.Tailing: 10,
    scenes.ApproveSeveral: 10,
    scenes.RollbackSeveral: 10,
    scenes.RegressionOfSeveral: 5,
}
"""In each of the four layouts, which makes 600."""
QUICK = [
    (scenes.Approve, "own-mount"),
    (scenes.Rollback, "linked-skill"),
    (scenes.Auto, "linked-folder"),
    (scenes.Regression, "plain"),
]
ALL = [(kind, layout) for layout in scenes.LAYOUTS for kind in INSTANTS]


@pytest.fixture
def launcher(launcher, site, layout):
    if layout != "own-mount":
        yield launcher
        return
    mount = ["bwrap", "--dev-bind", "/", "/", "--bind", site.skills, site.skills]
    with closing(Launcher(mount)) as mounted:
        yield mounted


@pytest.mark.parametrize(("kind", "layout"), ALL if WHOLE else QUICK)
def test_a_kill_leaves_the_skill_whole_and_the_next_run_recovers(
    site, launcher, kind, layout, record_property
):
    seed = f"{kind.__name__} {layout}"
    scene, dice = kind(site, layout), random.Random(seed)
    rehearsal = scene.play(launcher)
    print(f"seed {seed!r}; the rehearsal took {rehearsal.work_s:.3f} s: {rehearsal.steps}")
    steps = range(1, len(rehearsal.steps) + 1)
    assert kind is scenes.Tailing or {"commit", "fsync", "os.rename"} <= set(rehearsal.steps)
    for step in steps if WHOLE else dice.sample(steps, 2):
        scene.play(launcher, step=step)
    early = 0
    for _ in range(INSTANTS[kind] if WHOLE else 1):
        ended = scene.play(launcher, after_s=dice.uniform(0, rehearsal.work_s))
        early += len(ended.steps) < len(steps)
    record_property("steps", len(steps))
    record_property("instants before the last step", early)


@pytest.mark.parametrize(
    ("kind", "layout"), [(scenes.ApproveAndFailToReload, "plain"), (scenes.Regression, "plain")]
)
def test_what_follows_from_a_change_of_state_is_committed_with_it(site, launcher, kind, layout):
    scene = kind(site, layout)
    steps = scene.play(launcher).steps
    commits = [number for number, name in enumerate(steps, 1) if name == "commit"]
    scene.play(launcher, step=commits[-2] + 1)


@pytest.mark.parametrize(
    ("kind", "layout"), [(scenes.ApproveSeveral, "own-mount"), (scenes.RollbackSeveral, "plain")]
)
def test_a_kill_between_two_files_is_recovered_to_one_side(site, launcher, kind, layout):
    scene = kind(site, layout)
    steps = scene.play(launcher).steps
    exchanges = [number for number, name in enumerate(steps, 1) if name == "ctypes.dlsym"]
    scene.play(launcher, step=exchanges[-1])
    assert scene.split


@pytest.mark.parametrize("layout", ["plain"])
def test_a_kill_during_the_recovery_is_recovered_too(site, launcher, layout):
    scene = scenes.ApproveSeveral(site, layout)
    exchanges = [
        n for n, name in enumerate(scene.play(launcher).steps, 1) if name == "ctypes.dlsym"
    ]

    def kill_twice(step):
        scene.rewind()
        launcher.start(site.folder, scene.argv, step=exchanges[-1])
        launcher.wait()
        launcher.start(site.folder, ["queue"], step=step)
        steps = launcher.wait().steps
        scene.check_the_files(recovered=False)
        scene.recover()
        scene.check_the_store()
        return steps

    steps = kill_twice(None)
    assert steps.count("ctypes.dlsym") == 3
    for step in range(1, len(steps) + 1) if WHOLE else [len(steps) // 2]:
        kill_twice(step)
