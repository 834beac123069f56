"""Hosts with very many skills and old logs, and a real `watch` beside them."""

import json
import os
import random
import subprocess
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from speeds._mending import SELFFIX, SOUND, Host

_NO_INOTIFY = 'echo 0 > /proc/sys/user/max_inotify_instances && exec "$@"'


class Crowd(Host):
    """Python skills, and text logs in one folder. The lower its number, the older a file is."""

    skill_kind, log_kind, glob, host = "Python skills", "logs", "logs/**/*.log", ""

    def __init__(
        self, folder: Path, skills: int, logs: int, settings: str, *, events: bool = True
    ) -> None:
        self.folder, self._logs, self._dice = folder, logs, random.Random(0)
        self._name = f"{skills:,} {self.skill_kind} and {logs:,} {self.log_kind}"
        if not events:
            self._name += ", no events"
            self.selffix = ["unshare", "-Ur", "sh", "-c", _NO_INOTIFY, "sh", *SELFFIX]
        for number in range(skills):
            self._install(number)
        for number in range(logs):
            records = (self._chatter() for _ in range(self._dice.randint(1, 20)))
            _append(self._log(number), "".join(records), days_ago=30 - 29 * number / logs)
        own = f'log = "{self.glob}"\nstate = "state"\n{self.host}'
        (folder / "selffix.toml").write_text(f"{own}\n{settings}\n")

    def __str__(self) -> str:
        return self._name

    def seconds_to_notice(self) -> list[float]:
        """A failure in the oldest log, one in a new log in a new folder, and a broken edit."""
        subprocess.run([*SELFFIX, "pause"], cwd=self.folder, check=True, capture_output=True)
        new = self._log(0).parents[0] / "new" / "deeper" / self._log(0).name
        return [
            self._seconds(1, lambda: _append(self._log(0), self._failure(1))),
            self._seconds(2, lambda: _append(new, self._failure(2))),
            self._seconds(0, lambda: _append(self._code(0), "def broken(:\n")),
        ]

    def write_steadily(self, records: int, every_s: float) -> None:
        for _ in range(records):
            _append(self._log(self._logs // 2), self._chatter())
            time.sleep(every_s)

    def _seconds(self, skill: int, act: Callable[[], None]) -> float:
        file, began = str(self._code(skill).relative_to(self.folder / "skills")), time.monotonic()
        act()
        self.until(lambda: any(file in it for it in self._incidents()), every_s=0.02)
        return time.monotonic() - began

    def _incidents(self) -> list[str]:
        return [line for line in self.said().splitlines() if '"event": "incident"' in line]

    def _install(self, skill: int) -> None:
        _append(self._code(skill), f"{SOUND}# {skill}\n", days_ago=60 - skill / 100)

    def _code(self, skill: int) -> Path:
        return self.folder / f"skills/skill_{skill}.py"

    def _log(self, number: int) -> Path:
        return self.folder / f"logs/job-{number}.log"

    def _chatter(self) -> str:
        return f"{_now()} INFO host: request {self._dice.getrandbits(40):x} served\n"

    def _failure(self, skill: int) -> str:
        return f"{_now()} ERROR host: a skill failed\n{self._traceback(skill)}"

    def _traceback(self, skill: int) -> str:
        frame = f'  File "{self._code(skill)}", line 4, in handle\n    return number / 2'
        error = "TypeError: unsupported operand type(s) for /: 'NoneType' and 'int'"
        return f"Traceback (most recent call last):\n{frame}\n{error}\n"


class AgentCrowd(Crowd):
    """SKILL.md skills, and sessions in 40 projects. Every fifth transcript is a subagent's."""

    skill_kind, log_kind, glob = "SKILL.md skills", "transcripts", "projects/**/*.jsonl"
    host = 'host = "claude-code"'

    def _install(self, skill: int) -> None:
        super()._install(skill)
        head = f"---\nname: skill-{skill}\ndescription: Halves numbers of kind {skill}.\n---\n"
        body = "Run `python3 scripts/halve.py NUMBER`.\n"
        _append(self._code(skill).parents[1] / "SKILL.md", head + body, days_ago=60 - skill / 100)

    def _code(self, skill: int) -> Path:
        return self.folder / f"skills/skill-{skill}/scripts/halve.py"

    def _log(self, number: int) -> Path:
        session = uuid.UUID(int=random.Random(number).getrandbits(128))
        name = f"{session}/subagents/agent-{number:x}" if number % 5 == 4 else session
        return (
            self.folder / f"projects/-home-me-work-project-{number * 40 // self._logs}/{name}.jsonl"
        )

    def _chatter(self) -> str:
        return self._command(f"ls build/{self._dice.getrandbits(40):x}", "a.txt\nb.txt", False)

    def _failure(self, skill: int) -> str:
        output = f"Exit code 1\n{self._traceback(skill)}"
        return self._command(f"python3 {self._code(skill)} 7", output, True)

    def _command(self, command: str, output: str, failed: bool) -> str:
        id = f"toolu_{self._dice.getrandbits(80):x}"
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
        common = {"cwd": str(self.folder), "sessionId": "one", "timestamp": _now()}
        return "".join(
            json.dumps({"type": role, "message": {"role": role, "content": [part]}} | common) + "\n"
            for role, part in (("assistant", call), ("user", result))
        )


def _append(path: Path, text: str, days_ago: float = 0) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)
    for old in (path, path.parent) if days_ago else ():
        os.utime(old, (time.time() - days_ago * 86400,) * 2)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
