"""The user's own commands around a swap: the host's reload, and the post-checks."""

import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from selffix.records.proposals import Fix
from selffix.settings import Settings
from selffix.swap.lisp_socket import request_load

_SHOWN_BYTES = 300


def reload_host(settings: Settings, fix: Fix) -> str | None:
    """Take the configured reload step, if any. Returns what went wrong."""
    reload = settings.reload
    if reload.before and (problem := _run(reload.before, settings, fix, reload.timeout_s)):
        return f"the command before the reload {problem}"
    if reload.socket:
        return request_load(reload.socket, _as_the_host_sees(settings, fix), reload.timeout_s)
    if reload.command:
        problem = _run(reload.command, settings, fix, reload.timeout_s)
        return problem and f"the reload command {problem}"
    if reload.signal and reload.pid_file:
        return _send(signal.Signals[reload.signal], reload.pid_file)
    return None


def failing_checks(settings: Settings, fix: Fix) -> dict[str, str]:
    """The post-checks that fail now, each with how."""
    timeout_s = settings.probation.check_timeout_s
    results = {check: _run(check, settings, fix, timeout_s) for check in settings.probation.checks}
    return {check: problem for check, problem in results.items() if problem}


def _as_the_host_sees(settings: Settings, fix: Fix) -> str:
    if not settings.reload.host_path:
        return str(settings.skills.absolute() / fix.file)
    parts = {"{file}": fix.file, "{stem}": Path(fix.file).stem}
    return re.sub(r"\{(?:file|stem)\}", lambda found: parts[found[0]], settings.reload.host_path)


def _send(number: signal.Signals, pid_file: Path) -> str | None:
    try:
        pid = int(pid_file.read_text())
        if pid <= 0:  # These would signal whole groups of processes.
            raise ValueError(pid)
        os.kill(pid, number)
    except OSError as error:
        return f"cannot send {number.name} to the process in {pid_file}: {error.strerror}"
    except (ValueError, OverflowError):
        return f"{pid_file} does not hold a process id"
    return None


def _run(command: str, settings: Settings, fix: Fix, timeout_s: float) -> str | None:
    # Names reach the shell as variables, never as part of its command line.
    about = {
        "SELFFIX_FILE": fix.file,
        "SELFFIX_PATH": str(settings.skills.absolute() / fix.file),
        "SELFFIX_SKILL": fix.incident.skill or "",
    }
    # A file, not a pipe: a command that restarts the host leaves a child holding it open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=settings.workdir,
                env=os.environ | about,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            code = process.wait(timeout_s)
        except OSError as error:
            return f"could not start: {error}"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return f"did not finish in {timeout_s:g} s"
        output.seek(max(output.seek(0, os.SEEK_END) - _SHOWN_BYTES, 0))
        said = " ".join(output.read().decode(errors="replace").split())
    return f"exited with {code}" + (f": {said}" if said else "") if code else None
