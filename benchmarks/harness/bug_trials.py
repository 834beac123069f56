"""One real bug, put to selffix or to one unchecked call, and judged."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from selffix.core.errors import UnavailableError
from selffix.repair.draft import provider
from selffix.repair.draft.dialect import Dialect
from selffix.repair.draft.responses import Responses

from .bug_cases import failing_line, sham_drafts
from .cases import Json
from .installs import Install
from .report import outcome_of

_TIMED = Path(__file__).parent / "inside/timed.py"
_SYSTEM = "You are a careful programmer who fixes bugs."
_PROMPT = """\
The file {file} is failing.

```
{source}```

The log:
{log}

Fix the cause of the failure and change nothing else. Reply with one or more blocks like this,
each with whole lines that occur exactly once in the file:

<<<<<<< OLD
the lines to replace
=======
the new lines
>>>>>>> NEW"""
_BLOCK = re.compile(r"^<{7} OLD\n(.*?)^={7}\n(.*?)^>{7} NEW", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Trial:
    """The broken release, and the folder that keeps what was said about it."""

    install: Install
    kept: Path

    def log(self) -> str:
        """Have the host run into the bug, and write its log for selffix."""
        log = self.install.trigger()
        if failing_line(self.install.bug, log) is None:
            raise UnavailableError("bad-case", f"the host did not run into the bug: {log[-500:]}")
        (self.install.folder / "host.log").write_text(log, "utf-8")
        return log

    def repair(self, model: str | None, api_base: str | None, deadline_s: float) -> Json:
        (self.kept / "host.log").write_text(self.log(), "utf-8")
        command = ["replay", "host.log"]
        command += ["--model", model] if model else []
        command += ["--api-base", api_base] if api_base else []
        found, times = self.selffix("replay", command, deadline_s)
        spent = self.selffix("status", ["status"])[0]["spent_today"]
        offers = [
            {key: proposal.get(key) for key in ("verdict", "proof", "source", "test")}
            | {"edits": {it["file"]: it["content"] for it in proposal.get("edits") or [proposal]}}
            for proposal in found["proposals"]
        ]
        notes = [it["note"] or it["advice"] for it in found["incidents"]] or ["no incident"]
        counts = {"calls": spent["calls"], "tokens": spent["tokens"]}
        return self._judged(offers) | {"notes": list(filter(None, notes))} | counts | times

    def ask_once(self, model: str, api_base: str | None, deadline_s: float) -> Json:
        """The baseline. It is told the file, and its edits are taken unchecked."""
        file = self.install.bug.file
        draft = source = self.install.read(file)
        prompt = _PROMPT.format(file=file, source=source, log=self.log())
        request = provider.Request.single(_SYSTEM, prompt, max_tokens=4096)
        reply = provider.complete(Dialect.of(model), api_base, request, deadline_s, Responses())
        (self.kept / "reply.txt").write_text(reply.text, "utf-8")
        for old, new in _BLOCK.findall(reply.text):
            draft = draft.replace(old, new) if draft.count(old) == 1 else draft
        offer = {"edits": {file: draft}, "verdict": "unchecked", "proof": None}
        spent = {"calls": 1, "tokens": reply.tokens or 0}
        return self._judged([offer] if draft != source else []) | spent

    def check_shams(self, test: str | None) -> dict[str, str]:
        """The verdict on each sham draft, with the model's test if it wrote one."""
        bug, folder = self.install.bug, self.install.folder
        drafts = sham_drafts(self.install.read(bug.file), failing_line(bug, self.log()) or 0)
        command = ["check", "draft.py", "--file", bug.file, "--log", "host.log"]
        if test:
            (folder / "test_it.py").write_text(test, "utf-8")
            command += ["--test", "test_it.py"]
        verdicts = {}
        for kind, draft in drafts.items():
            (folder / "draft.py").write_text(draft, "utf-8")
            verdicts[kind] = self.selffix(kind, command)[0]["verdict"]
        return verdicts

    def _judged(self, offers: list[Json]) -> Json:
        judged = [offer | {"fault": self.install.fault(offer["edits"])} for offer in offers]
        return {"offers": judged, "outcome": outcome_of(judged)}

    def selffix(self, name: str, command: list[str], deadline_s: float = 300) -> tuple[Json, Json]:
        """Return what a command printed, and its own time: on the clock, and on the processor."""
        install = self.install
        flags = ["--json", "--skills", str(install.skills), "--host", install.bug.profile]
        flags += ["--state", "state"]
        if name not in ("status", "diagnose"):
            flags += ["--sandbox", "bubblewrap", "--host-python", str(install.python)]
        out, err = self.kept / f"{name}.json", self.kept / f"{name}.err"
        with out.open("wb") as stdout, err.open("wb") as stderr:
            started = time.monotonic()
            process = subprocess.Popen(
                [sys.executable, "-P", _TIMED, *command, *flags],
                cwd=install.folder,
                env=os.environ | {"SELFFIX_DRAFTING__DEADLINE_S": str(deadline_s)},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - started
        try:
            found: Json = json.loads(out.read_bytes())
        except ValueError:
            raise UnavailableError("no-json", f"selffix printed no JSON; see {err}") from None
        if error := found.get("error"):
            raise UnavailableError(error["code"], error["message"])
        waited = float((install.folder / "waited").read_text())
        on_processor = usage.ru_utime + usage.ru_stime
        return found, {"own_s": seconds - waited, "waited_s": waited, "cpu_s": on_processor}
