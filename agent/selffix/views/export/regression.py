"""A regression test for a fix. One is kept only if it is seen to fail before and pass after."""

import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import jinja2

from selffix.core.git import Repository
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import Subject
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.job import NoRecordError, Run, run_in_turns
from selffix.repair.verify.protocol import Step
from selffix.skills.redact import Redactor
from selffix.views.export.checks import Check, checks_for, failing_inputs

_TRIAL = "selffix_trial.py"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("selffix.views.export"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
# Every value enters a test through one of these, and so stays data.
_TEMPLATES.filters |= {"literal": repr, "as_json": lambda value: repr(json.dumps(value))}


class Regression(NamedTuple):
    path: str
    text: str | None
    """None when there is no honest test."""
    account: str
    """For the commit message."""


@dataclass(frozen=True)
class Writer:
    settings: Settings
    repository: Repository
    fix: Fix
    files: dict[str, str]
    """The skill's, as they were before the fix."""

    def regression(self, id: str, sandbox: Sandbox, redactor: Redactor) -> Regression:
        path, inputs = self._path(id), failing_inputs(self.fix)
        harmless = [redactor.masked(call) for call in inputs if not redactor.holds_secret(call)]
        withheld = " A failing input holds a secret, and is left out." * (
            len(harmless) < len(inputs)
        )
        if not sandbox.runs_code:
            return Regression(path, None, f"No test, as there was no sandbox.{withheld}")
        for check in checks_for(self.fix, harmless):
            text = self._render(check, path)
            if text and self._tells_apart(path, text, sandbox):
                shown = "In the sandbox it failed before this change and passed after it."
                return Regression(path, text, f"{path} {check.does}. {shown}{withheld}")
        reason = "none that selffix can write failed before this change and passed after it"
        lack = "" if inputs else " The log holds no failing input."
        return Regression(path, None, f"No test, as {reason}.{withheld}{lack}")

    def _folders(self, file: str) -> list[Path]:
        """From the file's own up to the skills folder, as the host sees them."""
        return [(self.settings.skills / up).resolve() for up in PurePosixPath(file).parents]

    def _path(self, id: str) -> str:
        """Where the host would see a `tests` folder, a hidden one is used."""
        usual = self.repository.root / "tests/selffix"
        seen = any(map(usual.is_relative_to, self._folders(self.fix.file)))
        name = re.sub(r"\W+", "_", self.fix.incident.skill or "skill", flags=re.ASCII)[:40]
        return f"{'.selffix/tests' if seen else 'tests/selffix'}/test_{name}_{id}.py"

    def _render(self, check: Check, path: str) -> str | None:
        if not (file := self.repository.name_of(self.settings.skills / check.file)):
            return None
        above = PurePosixPath(file).parents
        inside = filter(None, map(self.repository.name_of, self._folders(check.file)))
        folders = [name for name in inside if PurePosixPath(name) in above] or [str(above[0])]
        return _TEMPLATES.get_template(f"{check.template}.j2").render(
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
        subject = Subject(file=names[self.fix.file], files=files)
        run = Run(steps=[Step(action="call", file=_TRIAL, function="passes")], probe="python_probe")
        try:
            [[before]], [[after]] = run_in_turns(
                subject, self.fix.content, run, 2, sandbox, self.settings
            )
        except NoRecordError:
            return False
        return (before.result, after.result) == ("false", "true")
