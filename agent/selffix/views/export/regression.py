"""A regression test for a fix: its own test, or else one from a template.

Each is tried as it is exported. A template's is kept only if it fails before and passes after.
"""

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
from selffix.repair.verify.harness import harness
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_in_turns
from selffix.repair.verify.protocol import ProbeStep
from selffix.skills.redact import Redactor
from selffix.skills.registry import format_in, owner_in
from selffix.views.export.carried_test import NotCarriedError, block, template_and_values

_MOST_INPUTS = 3
_CONFIRMED = "In the sandbox it failed before this change and passed after it."
_UNCONFIRMED = (
    "That test failed before this change and passed after it, but this file could not be seen to"
    " do so in the sandbox. Run it where the host's packages are installed."
)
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
    """Return the first few of the log's failing calls that need none of the user's files."""
    calls = (call.but(error=None) for call in fix.incident.logged_inputs if call.function)
    return [call for call in calls if not call.files][:_MOST_INPUTS]


def plans_for(fix: Fix, snapshot: Snapshot, inputs: Sequence[Call]) -> Iterator[RegressionPlan]:
    """Yield the tests to try for a fix, the most telling first."""
    format = format_in(snapshot, fix.blamed)
    for call in inputs:
        if template := (owner_in(snapshot, call.file) or format).call_template(call):
            runs = "runs the script with the recorded arguments"
            does = runs if call.function == SCRIPT else "calls the skill with the recorded input"
            yield RegressionPlan(template, does, call.file, call)
    for it in format.file_templates(fix.incident):
        yield RegressionPlan(it.path, it.does, fix.blamed, name=it.name)


# Every value enters a test through one of these, and so stays data.
_TEMPLATES.filters |= {
    "literal": repr,
    "block": block,
    "as_json": lambda value: repr(json.dumps(value)),
}


class RegressionTest(NamedTuple):
    """The test that goes with a patch, or the reason why there is none."""

    path: str
    text: str | None
    """None when there is no honest test."""
    account: str
    """For the commit message."""
    sure: bool = False
    """The account holds nothing to warn of."""


@dataclass(frozen=True)
class RegressionWriter:
    """Writes tests for one fix, and tries them in the sandbox."""

    settings: Settings
    repository: Repository
    fix: Fix
    snapshot: Snapshot
    """With the files as they were before the fix."""

    def regression(self, id: str, sandbox: Sandbox, redactor: Redactor) -> RegressionTest:
        """Return the fix's own test if it is fit, or else the first that a template gives."""
        path = self._path(id)
        if not (test := self.fix.verdict.test):
            return self._from_a_template(path, sandbox, redactor)
        try:
            return self._carried(path, test.text, redactor.text(test.text), sandbox)
        except NotCarriedError as error:
            other = self._from_a_template(path, sandbox, redactor)
            account = f"The fix's own test is left out, as it {error}. {other.account}"
            return RegressionTest(path, other.text, account)

    def _carried(self, path: str, own: str, masked: str, sandbox: Sandbox) -> RegressionTest:
        template, values = template_and_values(
            self.settings, self.repository, self.fix, self.snapshot, masked
        )
        text = _TEMPLATES.get_template(template).render(values)
        before, after = self._passes(path, text, sandbox) if sandbox.runs_code else (False, False)
        if before:
            raise NotCarriedError("passes on the original once it is exported")
        told = f"{path} runs the test that {values['author']} wrote for the fix"
        told += ", with its secrets masked" * (masked != own)
        return RegressionTest(path, text, f"{told}. {_CONFIRMED if after else _UNCONFIRMED}", after)

    def _from_a_template(self, path: str, sandbox: Sandbox, redactor: Redactor) -> RegressionTest:
        inputs = failing_inputs(self.fix)
        harmless = [redactor.masked(call) for call in inputs if not redactor.holds_secret(call)]
        withheld = " A failing input holds a secret, and is left out." * (
            len(harmless) < len(inputs)
        )
        if not sandbox.runs_code:
            return RegressionTest(path, None, f"No test, as there was no sandbox.{withheld}")
        for check in plans_for(self.fix, self.snapshot, harmless):
            text = self._render(check, path)
            if text and self._passes(path, text, sandbox) == (False, True):
                account = f"{path} {check.does}. {_CONFIRMED}{withheld}"
                return RegressionTest(path, text, account, sure=True)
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

    def _passes(self, path: str, text: str, sandbox: Sandbox) -> tuple[bool, bool]:
        """Before the fix, and after. The files are laid out as in the repository."""
        trial = _TEMPLATES.get_template("trial.j2").render(test=path)
        files = self._in_repository(self.snapshot.files) | {path: text, _TRIAL: trial}
        snapshot, changes = (
            Snapshot(file=_TRIAL, files=files),
            self._in_repository(self.fix.changes),
        )
        step = ProbeStep(action="call", file=_TRIAL, function="passes")
        run = ProbeRun(steps=[step])
        if self.fix.verdict.test:
            sandbox = harness(snapshot, text, (), sandbox, self.settings)  # It lends pytest.
        try:
            [[before]], [[after]] = run_in_turns(snapshot, changes, run, 2, sandbox, self.settings)
        except NoRecordError:
            return False, False
        return before.result == "true", before.result == "false" and after.result == "true"

    def _in_repository(self, files: dict[str, str]) -> dict[str, str]:
        names = {file: self.repository.name_of(self.settings.skills / file) for file in files}
        return {name: files[file] for file, name in names.items() if name}
