"""selffix, driven through its command line, on a copy of a case that does not bear its name."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from selffix.core.errors import UnavailableError

from .cases import Case, Json


@dataclass(frozen=True)
class Product:
    sandbox: str
    model: str | None
    api_base: str | None
    deadline_s: float

    def repair(self, case: Case) -> Json:
        command = ["replay", *case.logs] if case.logs else ["scan", "--draft"]
        command += ["--sandbox", self.sandbox]
        command += ["--model", self.model] if self.model else []
        command += ["--api-base", self.api_base] if self.api_base else []
        with _copy_of(case) as folder:
            started = time.monotonic()
            found = self._run(case, folder, command)
            seconds = time.monotonic() - started
            spent = self._spent(case, folder)
        keys = ("file", "content", "verdict", "proof", "source", "findings")
        offers = [{key: proposal[key] for key in keys} for proposal in found["proposals"]]
        notes = [incident["note"] or incident["advice"] for incident in found.get("incidents", ())]
        told = (*found["proposals"], *found.get("incidents", ()))
        turns = [turn for it in told for turn in it.get("transcript") or ()]
        said = {"notes": list(filter(None, notes)), "transcript": turns}
        return {"offers": offers, "seconds": seconds, **said, **spent}

    def check(self, case: Case) -> Json:
        command = ["check", "draft", "--file", case.file, "--sandbox", self.sandbox]
        command += [f"--log={name}" for name in case.logs]
        with _copy_of(case) as folder:
            (folder / "draft").write_bytes(case.version("new").encode())
            started = time.monotonic()
            return self._run(case, folder, command) | {"seconds": time.monotonic() - started}

    def _spent(self, case: Case, folder: Path) -> Json:
        if not self.model:
            return {"calls": 0, "tokens": 0}
        return dict(self._run(case, folder, ["status"])["spent_today"])

    def _run(self, case: Case, folder: Path, command: list[str]) -> Json:
        common = ["--skills", "skills", "--state", "state", "--host", case.host, "--json"]
        run = subprocess.run(
            [sys.executable, "-m", "selffix", *command, *common],
            cwd=folder,
            env=os.environ | {"SELFFIX_DRAFTING__DEADLINE_S": str(self.deadline_s)},
            capture_output=True,
            text=True,
        )
        try:
            found: Json = json.loads(run.stdout)
        except ValueError:
            raise UnavailableError("no-json", f"selffix said: {run.stderr[-500:]}") from None
        if error := found.get("error"):
            raise UnavailableError(error["code"], error["message"])
        return found


@contextmanager
def _copy_of(case: Case) -> Iterator[Path]:
    files = {f"skills/{name}": text for name, text in case.skills.items()} | case.logs
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        yield Path(folder)
