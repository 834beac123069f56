"""A running `selffix watch`, seen from outside."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from selffix.core.records.pulse import pulse_file
from selffix.store.transaction import Store

from ._logs import MB, SELFFIX, peak_mb


@dataclass
class Watched:
    process: subprocess.Popen[bytes]
    log: Path
    state: Path
    store: Store

    def write(self, text: str) -> None:
        with self.log.open("a") as file:
            file.write(text)

    def await_event(self, event: str) -> None:
        if not any(json.loads(line)["event"] == event for line in self.process.stdout or ()):
            raise SystemExit(f"watch ended before its next {event}")

    def counts(self) -> list[int]:
        with self.store.read() as tx:
            return [ticket.incident.count for ticket in tx.tickets.unsolved()]

    def pulse_time(self) -> float:
        return pulse_file(self.state).stat().st_mtime

    def store_mb(self) -> float:
        return sum(file.stat().st_size for file in self.state.iterdir()) / MB

    def peak_mb(self) -> float:
        return peak_mb(self.process.pid)


@contextmanager
def watching(folder: Path) -> Iterator[Watched]:
    """Of `skills` in the folder, and of a new log there."""
    log, state, pipe = folder / "host.log", folder / "state", subprocess.PIPE
    log.touch()
    command = [*SELFFIX, "watch", "--json", "--skills", "skills", "--sandbox", "none"]
    command += ["--log", str(log), "--state", str(state)]
    with subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe) as process:
        try:
            if not any(b"watching" in line for line in process.stderr or ()):
                raise SystemExit("watch did not start")
            time.sleep(3)  # It tries its worker first.
            with closing(Store(state)) as store:
                yield Watched(process, log, state, store)
        finally:
            process.terminate()
