"""A regression test for a fix. One is kept only if it is seen to fail before and pass after."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import jinja2

from selffix.core.git import Repository
from selffix.core.records.incidents import SCRIPT, Call
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_in_turns
from selffix.repair.verify.protocol import ProbeStep
from selffix.skills.redact import Redactor
from selffix.skills.registry import format_of, owner_of

_MOST_INPUTS = 3
_TRIAL = "selffix_trial.py"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader("selffix.views.export"), jinja2.PackageLoader("selffix", "skills")]
    ),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


class RegressionPlan(NamedTuple):
    """A test that might show the fault: its template, and what to fill it with."""

    template: str
    does: str
    """What the test does, to follow "it"."""
    file: str
    call: Call | None = None
    name: str = ""


def failing_inputs(fix: Fix) -> list[Call]:
    """Return the log's failing calls, or else the one by a model that the sandbox confirmed."""
    logged = [call.but(error=None) for call in fix.incident.inputs if call.function]
    confirmed = [fix.verdict.failing_call] if fix.verdict.failing_call else []
    return logged[:_MOST_INPUTS] or confirmed


def plans_for(fix: Fix, inputs: Sequence[Call]) -> Iterator[RegressionPlan]:
    """Yield the tests to try for a fix, the most telling first."""
    format = format_of(fix.file)
    origin = "recorded" if fix.incident.inputs else "model-written"
    for call in inputs:
        if template := (owner_of(call.file) or format).call_template(call):
            runs = f"runs the script with the {origin} arguments"
            does = runs if call.function == SCRIPT else f"calls the skill with the {origin} input"
            yield RegressionPlan(template, does, call.file, call)
    for it in format.file_templates(fix.incident):
        yield RegressionPlan(it.path, it.does, fix.file, name=it.name)


# Every value enters a test through one of these, and so stays data.
_TEMPLATES.filters |= {"literal": repr, "as_json": lambda value: repr(json.dumps(value))}


class RegressionTest(NamedTuple):
    """The test that goes with a patch, or the reason why there is none."""

    path: str
    text: str | None
    """None when there is no honest test."""
    account: str
    """For the commit message."""


@dataclass(frozen=True)
class RegressionWriter:
    """Writes tests for one fix, and tries them in the sandbox."""

    settings: Settings
    repository: Repository
    fix: Fix
    files: dict[str, str]
    """The skill's, as they were before the fix."""

    def regression(self, id: str, sandbox: Sandbox, redactor: Redactor) -> RegressionTest:
        """Return the first test that fails before the fix and passes after it."""
        path, inputs = self._path(id), failing_inputs(self.fix)
        harmless = [redactor.masked(call) for call in inputs if not redactor.holds_secret(call)]
        withheld = " A failing input holds a secret, and is left out." * (
            len(harmless) < len(inputs)
        )
        if not sandbox.runs_code:
            return RegressionTest(path, None, f"No test, as there was no sandbox.{withheld}")
        for check in plans_for(self.fix, harmless):
            text = self._render(check, path)
            if text and self._tells_apart(path, text, sandbox):
                shown = "In the sandbox it failed before this change and passed after it."
                return RegressionTest(path, text, f"{path} {check.does}. {shown}{withheld}")
        reason = "none that selffix can write failed before this change and passed after it"
        lack = "" if inputs else " The log holds no failing input."
        return RegressionTest(path, None, f"No test, as {reason}.{withheld}{lack}")

    def _folders(self, file: str) -> list[Path]:
        """From the file's own up to the skills folder, as the host sees them."""
        return [(self.settings.skills / up).resolve() for up in PurePosixPath(file).parents]

    def _path(self, id: str) -> str:
        """Where the host would see a `tests` folder, a hidden one is used."""
        usual = self.repository.root / "tests/selffix"
        seen = any(map(usual.is_relative_to, self._folders(self.fix.file)))
        name = re.sub(r"\W+", "_", self.fix.incident.skill or "skill", flags=re.ASCII)[:40]
        return f"{'.selffix/tests' if seen else 'tests/selffix'}/test_{name}_{id}.py"

    def _render(self, check: RegressionPlan, path: str) -> str | None:
        if not (file := self.repository.name_of(self.settings.skills / check.file)):
            return None
        above = PurePosixPath(file).parents
        inside = filter(None, map(self.repository.name_of, self._folders(check.file)))
        folders = [name for name in inside if PurePosixPath(name) in above] or [str(above[0])]
        return _TEMPLATES.get_template(check.template).render(
            check=check,
            file=file,
            folder=folders[-1],
            may_hang=self.fix.incident.kind == "timeout",
        )

    def _tells_apart(self, path: str, text: str, sandbox: Sandbox) -> bool:
        """The files are laid out as in the repository, so it is the exported text that runs."""
        names = {file: self.repository.name_of(self.settings.skills / file) for file in self.files}
        files = {name: self.files[file] for file, name in names.items() if name}
        files |= {path: text, _TRIAL: _TEMPLATES.get_template("trial.j2").render(test=path)}
        snapshot = Snapshot(file=names[self.fix.file], files=files)
        step = ProbeStep(action="call", file=_TRIAL, function="passes")
        run = ProbeRun(steps=[step], probe=format_of(_TRIAL).probe)
        try:
            [[before]], [[after]] = run_in_turns(
                snapshot, {snapshot.file: self.fix.content}, run, 2, sandbox, self.settings
            )
        except NoRecordError:
            return False
        return (before.result, after.result) == ("false", "true")
