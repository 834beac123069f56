"""Skills with a fault that a mechanical fix mends, and a real `watch` that looks after them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SELFFIX = [sys.executable, "-m", "selffix"]
IMPORT_LITELLM = (
    "import os; os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP='True', LITELLM_OFFLINE_MODE='true',"
    " LITELLM_MODE='PRODUCTION'); import litellm"
)
"""As selffix imports it, so that it waits for no network."""
SOUND = """def handle(number):
    if number > 100:
        return number // 2
    return number / 2
"""
MISSPELT = SOUND.replace("number //", "numbr //")
GOOD_CALLS = {number: number / 2 for number in (3, 8, 15, 42, 99)}
_NAME_ERROR = """, line 3, in handle
    return numbr // 2
NameError: name 'numbr' is not defined"""
_SYNTAX_ERROR = """, line 2
    if number > 100
                   ^
SyntaxError: expected ':'"""
FAULTS = {"NameError": _NAME_ERROR, "SyntaxError": _SYNTAX_ERROR}
_PATIENCE_S = 240


class Host:
    """Has `copies` skills for each fault, each with a text of its own."""

    selffix = SELFFIX

    def __init__(self, folder: Path, copies: int, settings: str) -> None:
        self.folder = folder
        (folder / "skills").mkdir(parents=True)
        (folder / "selffix.toml").write_text(f'log = "host.log"\nstate = "state"\n{settings}\n')
        self._unused = {fault: [f"{fault.lower()}{n}" for n in range(copies)] for fault in FAULTS}
        for skill in self._unused["NameError"]:
            self._deploy(skill, MISSPELT)
        (folder / "host.log").touch()

    def _deploy(self, skill: str, text: str) -> None:
        """With an old date, as from an archive, so that nothing waits for the file to settle."""
        path = self.folder / f"{skill}.py"
        path.write_text(f"{text}# {skill}\n")
        os.utime(path, (time.time() - 3600,) * 2)
        path.replace(self.folder / "skills" / path.name)

    def fail(self, fault: str) -> None:
        """In a skill that has not failed before. One that loads also logs its calls."""
        skill, now = self._unused[fault].pop(), time.strftime("%Y-%m-%dT%H:%M:%S")
        frame = f'  File "/srv/skills/{skill}.py"{FAULTS[fault]}'
        trace = f"Traceback (most recent call last):\n{frame}\n"
        lines = []
        if fault == "NameError":
            call = {"time": now, "skill": skill, "function": "handle", "kwargs": {}}
            calls = [{"args": [given], "result": result} for given, result in GOOD_CALLS.items()]
            calls.append({"args": [200], "error": trace})
            lines = [json.dumps(call | each) for each in calls]
        else:  # Only now, or the sidecar's scan would have mended it already.
            self._deploy(skill, SOUND.replace("100:", "100"))
        lines += [f"{now} ERROR host: a skill failed", trace]
        with (self.folder / "host.log").open("a") as log:
            log.write("\n".join(lines))

    def seconds_to_fix(self, fault: str) -> float:
        before, start = self.said().count('"event": "proposed"'), time.perf_counter()
        self.fail(fault)
        self.until(lambda: self.said().count('"event": "proposed"') > before)
        return time.perf_counter() - start

    @contextmanager
    def watched(self, *flags: str, ready: str = "sandbox: ") -> Iterator[int]:
        """Gives the sidecar's process id, by default once it has tried its sandbox."""
        with (self.folder / "watch.out").open("wb") as out:
            command = [*self.selffix, "watch", "--json", *flags]
            sidecar = subprocess.Popen(command, cwd=self.folder, stdout=out, stderr=out)
        try:
            self.until(lambda: ready in self.said())
            yield sidecar.pid
        finally:
            sidecar.terminate()
            sidecar.wait()

    def until(self, look: Callable[[], bool], every_s: float = 0.005) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not look():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the sidecar did not get there; it said:\n{self.said()}")
            time.sleep(every_s)

    def said(self) -> str:
        return (self.folder / "watch.out").read_text()


def has_children(pid: int) -> bool:
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if b"\nPPid:\t%d\n" % pid in status.read_bytes():
                return True
    return False
