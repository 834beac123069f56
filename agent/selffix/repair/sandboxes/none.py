"""What is used when there is no sandbox."""

from selffix.core.errors import UnavailableError
from selffix.repair.sandboxes.base import Job, JobResult


class NoSandbox:
    """Runs nothing. Callers look at `runs_code` first."""

    name = "none"
    runs_code = False

    def run(self, job: Job) -> JobResult:
        message = "there is no sandbox to run code in; use --sandbox docker or --sandbox bubblewrap"
        raise UnavailableError("no-sandbox", message)
