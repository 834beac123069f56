"""The `Sandbox` protocol, with the job that it takes and the result that it returns."""

from contextlib import AbstractContextManager, nullcontext
from typing import Literal, Protocol

from pydantic import JsonValue

from selffix.core.errors import UnavailableError
from selffix.core.records.base import Record


class Job(Record):
    """Files to unpack in an empty, writable folder, and the Python script among them to run there.

    The script's standard output is its result record: one JSON object.
    """

    files: dict[str, str]
    script: str


class JobResult(Record):
    """How a job ended, and the JSON object that it printed."""

    ended: Literal["finished", "timeout", "memory", "output", "crashed"]
    record: dict[str, JsonValue] | None = None
    """Only when the job `finished`, which takes a record: exit 0 alone is `crashed`."""
    stderr: str = ""


class Sandbox(Protocol):
    """Runs untrusted code away from the machine's files and network, within limits."""

    name: str
    runs_code: bool

    def run(self, job: Job) -> JobResult:
        """Run within the limits, and leave nothing that another job would find.

        Raises UnavailableError when the sandbox itself is not working.
        """

    def shared(self) -> AbstractContextManager["Sandbox"]:
        """Give a sandbox whose jobs may run in one place in turn, which saves starting each.

        It is only for jobs that run the same code on the same data, as those of one draft do. A
        job could leave word of its data for the next, or forge the next one's result.
        """
        return nullcontext(self)


class NoSandbox(Sandbox):
    """Stands in where there is no sandbox, and runs nothing. Callers look at `runs_code` first."""

    name = "none"
    runs_code = False

    def run(self, job: Job) -> JobResult:
        message = "there is no sandbox to run code in; use --sandbox docker or --sandbox bubblewrap"
        raise UnavailableError("no-sandbox", message)
