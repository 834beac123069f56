"""What can be planted. Each story tells the world what selffix must make of it."""

from tests.simulation.skills import DIVISION, LOOKUP, NO_COLON, REGRESSION, SHARED_TYPO, TYPO
from tests.simulation.world import HOUR, MINUTE
from tests.support.model import fenced


def fault(world, skills, kind, source):
    for skill in skills:
        world.plant(f"{skill}.py", "runtime")
        world.expect_fix(f"{skill}.py", source)
        world.host.call(skill, *kind.arguments)
    yield None


def shared_fault(world, users):
    world.plant("rounding.py", "runtime")
    world.expect_fix("rounding.py", "mechanical")
    for skill in users:
        world.host.call(skill, *SHARED_TYPO.arguments)
    yield None


def storm(world, skill):
    for _ in range(300):
        world.host.call(skill, 1, f"size-{world.rng.randrange(10**6)}")
    yield from fault(world, [skill], LOOKUP, "model")


def unfixable(world, skill):
    world.model.says_first[f"{skill}.py"] += ["I cannot help with that."] * 100
    world.plant(f"{skill}.py", "runtime")
    for _ in range(8):  # The host keeps it in memory, so it also fails in quarantine.
        world.host.call(skill, *DIVISION.arguments)
        yield 20 * MINUTE


def regression(world, skill):
    file = f"{skill}.py"
    world.model.says_first[file].append(fenced(REGRESSION.put_in(world.sound[file])))
    world.expect_fix(file, "model", "rolled-back")
    world.expect_fix(file, "model")
    world.plant(file, "runtime")
    world.host.call(skill, *DIVISION.arguments)
    yield MINUTE
    world.plant(file, "runtime")
    world.host.call(skill, *REGRESSION.arguments)


def turned_down(world, skill):
    file = f"{skill}.py"
    world.model.says_first[file].append(
        fenced(world.sound[file].replace("max(items, 1)", "(items or 1)"))
    )
    world.objections[file] = "use max, as the other skills do"
    world.expect_fix(file, "model", "rejected")
    yield from fault(world, [skill], DIVISION, "model")


def crash(world, skill):
    world.crash_on = f"{skill}.py"
    yield from fault(world, [skill], DIVISION, "model")


def outage(world, skills):
    """It reaches one skill after another."""
    if len(skills) > 1:
        world.plant(None, "systemic")
    else:
        world.plant(f"{skills[0]}.py", "environment")
    world.host.network_is_up = False
    for skill in skills * 4:
        for _ in range(5):
            world.host.call(skill, function="refresh")
        yield MINUTE
    world.host.network_is_up = True
    for skill in skills:
        world.host.call(skill, function="refresh")


def slowdown(world, skill):
    for slowness in (1, 1, 5, 5, 1, 1, 1):
        if slowness > world.host.slowness[skill]:
            world.plant(f"{skill}.py", "degrading")
        world.host.slowness[skill] = slowness
        for _ in range(40):
            world.host.call(skill, world.rng.randrange(1, 99))
        yield 10 * MINUTE


def creeping_errors(world, skill):
    """Ever more callers send what the skill rightly refuses, and then stop."""
    world.plant(f"{skill}.py", "rejection")
    world.plant(f"{skill}.py", "degrading")
    for one_in in (50, 50, 25, 10, 5, 3, 3, 3, None, None, None):
        for n in range(50):
            world.host.call(skill, -1 - n if one_in and n % one_in == 0 else 1 + n)
        yield 4 * MINUTE


def harmless_edit(world, skill):
    world.edit(f"{skill}.py", world.site.read(f"{skill}.py") + "# Checked.\n")
    yield MINUTE
    world.host.call(skill, 1)


def breaking_edit(world, skill):
    world.edit(f"{skill}.py", TYPO.put_in(world.sound[f"{skill}.py"]))
    yield HOUR
    yield from fault(world, [skill], TYPO, "mechanical")


def unparsable_edit(world, skill):
    world.plant(f"{skill}.py", "syntax")
    world.expect_fix(f"{skill}.py", "mechanical")
    world.edit(f"{skill}.py", NO_COLON.put_in(world.sound[f"{skill}.py"]))
    yield None


def overwritten(world, skill):
    upstream = world.site.read(f"{skill}.py")
    next(fault(world, [skill], DIVISION, "model"))
    yield 48 * HOUR
    world.plant(f"{skill}.py", "runtime")
    world.expect_fix(f"{skill}.py", "memory")
    world.edit(f"{skill}.py", upstream)


def restart(world, down_s):
    world.sidecar.close()
    world.sidecar = None
    yield down_s
    world.start_sidecar()
