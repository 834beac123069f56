"""Tell the host to reload a skill, and run the user's restart command and post-checks."""

import os
import re
import signal
import socket
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from selffix.core.records.proposals import Fix
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.core.settings.sidecar import loopback_address
from selffix.skills.catalog import Catalog

_SHOWN_BYTES = 300


def reload_host(settings: Settings, fix: Fix) -> str | None:
    """Reload each file that a fix changes. Returns the first thing that went wrong."""
    changed = _changed(settings, fix)
    by_signal = settings.reload.signal and not (settings.reload.socket or settings.reload.command)
    if by_signal or host_of(settings).restarts:
        changed = changed[-1:]  # A signal names no file, and a restart loads them all.
    problems = [reload_file(settings, file, skill) for file, skill in changed]
    return next(filter(None, problems), None)


def _changed(settings: Settings, fix: Fix) -> list[tuple[str, str | None]]:
    """List the files with their skills' names. A helper comes before what uses it."""
    catalog = Catalog(settings)
    files = sorted(fix.files, key=lambda it: len(catalog.reach(it))) if fix.others else fix.files
    others = {it.file: it.name for it in catalog.skills if it.file in fix.other_skills}
    return [(file, others.get(catalog.skill_file(file), fix.incident.skill)) for file in files]


def reload_file(settings: Settings, file: str, skill: str | None) -> str | None:
    """Take the configured reload step, if any. Returns what went wrong."""
    reload = settings.reload
    run = partial(run_command, settings, file, skill, timeout_s=reload.timeout_s)
    if reload.before and (problem := run(reload.before)):
        return f"the command before the reload {problem}"
    if reload.socket:
        return request_load(reload.socket, _as_the_host_sees(settings, file), reload.timeout_s)
    if reload.command:
        problem = run(reload.command)
        return problem and f"the reload command {problem}"
    if reload.signal and reload.pid_file:
        return _send(signal.Signals[reload.signal], reload.pid_file)
    return None


def failing_checks(settings: Settings, fix: Fix) -> dict[str, str]:
    """Run the post-checks on each changed file, and return those that fail, each with how."""
    terms = settings.probation
    return {
        check: problem
        for file, skill in (_changed(settings, fix) if terms.checks else ())
        for check in terms.checks
        if (problem := run_command(settings, file, skill, check, terms.check_timeout_s))
    }


def _as_the_host_sees(settings: Settings, file: str) -> str:
    if not settings.reload.host_path:
        return str(settings.skills.absolute() / file)
    parts = {"{file}": file, "{stem}": Path(file).stem}
    return re.sub(r"\{(?:file|stem)\}", lambda found: parts[found[0]], settings.reload.host_path)


def pid_in(pid_file: Path) -> int | None:
    """Read a process id, or return None. Zero or less would signal whole process groups."""
    try:
        pid = int(pid_file.read_bytes())
    except ValueError:
        return None
    return pid if 0 < pid < 2**31 else None


def _send(number: signal.Signals, pid_file: Path) -> str | None:
    try:
        if (pid := pid_in(pid_file)) is None:
            return f"{pid_file} does not hold a process id"
        os.kill(pid, number)
    except OSError as error:
        return f"cannot send {number.name} to the process in {pid_file}: {error.strerror}"
    return None


def run_command(
    settings: Settings, file: str, skill: str | None, command: str, timeout_s: float
) -> str | None:
    """Run a shell command about a skill. Returns what went wrong."""
    # Names reach the shell as variables, never as part of its command line.
    about = {
        "SELFFIX_FILE": file,
        "SELFFIX_PATH": str(settings.skills.absolute() / file),
        "SELFFIX_SKILL": skill or "",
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


def request_load(address: str, path: str, timeout_s: float) -> str | None:
    """Ask a Lisp host over its socket to load a file. Returns what went wrong."""
    from selffix.hosts.hooks.org_agent_messages import greets, load_request

    try:
        with (
            socket.create_connection(loopback_address(address), timeout_s) as connection,
            connection.makefile(encoding="utf-8", errors="replace", newline="") as incoming,
        ):
            if not greets(incoming):
                return (
                    f"what listens on {address} does not greet as the host does; see reload.socket"
                )
            connection.sendall(load_request(path))
    except OSError as error:
        cause = error.strerror or error
        return f"cannot reach the host on {address} ({cause}); start it, or see reload.socket"
    return None
