from textwrap import dedent

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.verify.job import ProbeRun, run_job
from selffix.repair.verify.protocol import ProbeStep
from tests.repair.verify.support import sandbox_for


def load(file="skill.py"):
    return ProbeStep(action="load", file=file, trace=True)


def call(*args, function="handle", file="skill.py"):
    return ProbeStep(action="call", file=file, function=function, args=args)


def run_each(files, *runs, **limits):
    """The answers to each list of steps, from real bubblewrap. `files` may be one skill's text."""
    texts = {"skill.py": files} if isinstance(files, str) else files
    snapshot = Snapshot(file=runs[0][0].file, files={k: dedent(v) for k, v in texts.items()})
    settings = Settings(sandbox="bubblewrap", limits=limits)
    sandbox = sandbox_for(settings)
    return run_job(snapshot, [ProbeRun(steps=steps) for steps in runs], sandbox, settings)


def run_apart(texts, *steps):
    """For each text, the answers of a run in which it is the skill. One job serves them all."""
    files = {f"skill{number}.py": text for number, text in enumerate(texts)}
    runs = [[step.but(file=file) for step in steps] for file in files]
    return dict(zip(texts, run_each(files, *runs), strict=True))


def run(files, *steps, **limits):
    return run_each(files, steps, **limits)[0]
