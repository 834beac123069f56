from textwrap import dedent

from selffix.records.verdicts import Subject
from selffix.settings import Settings
from selffix.verify.job import Run, run_job
from selffix.verify.steps import Step
from tests.verify.support import sandbox_for


def load(file="skill.py"):
    return Step(action="load", file=file, trace=True)


def call(*args, function="handle", file="skill.py"):
    return Step(action="call", file=file, function=function, args=args)


def run_each(files, *runs, **limits):
    """The answers to each list of steps, from real bubblewrap. `files` may be one skill's text."""
    texts = {"skill.py": files} if isinstance(files, str) else files
    subject = Subject(file=runs[0][0].file, files={k: dedent(v) for k, v in texts.items()})
    settings = Settings(sandbox="bubblewrap", limits=limits)
    sandbox = sandbox_for(settings)
    return run_job(subject, [Run(steps=steps) for steps in runs], sandbox, settings)


def run(files, *steps, **limits):
    return run_each(files, steps, **limits)[0]
