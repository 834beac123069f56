"""Check that selffix can read the host's logs, try a fix on its packages, and make it load one."""

import os
import shlex
import socket
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from selffix.cli.commands.doctor.result import Remark, Status
from selffix.core.errors import SelffixError
from selffix.core.settings import Settings
from selffix.core.settings.hosts import Framing
from selffix.core.settings.profiles import host_of
from selffix.core.settings.sidecar import loopback_address
from selffix.detect.logs import read_excerpts
from selffix.detect.logs.database import is_database
from selffix.detect.logs.file_names import STDIN
from selffix.detect.logs.follower import why_not_followed
from selffix.detect.logs.lines import SAMPLE_BYTES
from selffix.detect.readable import logs_are_optional, newest_files, not_understood
from selffix.review.swap.reload import pid_in


def check_logs(settings: Settings) -> Iterator[Remark]:
    """Check that each log exists and can be followed."""
    host = host_of(settings)
    optional = logs_are_optional(settings)
    if not settings.log and optional:
        yield "warning", "none is named, so `watch` will notice only what `scan` finds"
    elif not settings.log:
        yield "failed", "none is named; give --log, or set `log` in selffix.toml"
    newest = {pattern: next(iter(newest_files(pattern)), None) for pattern in settings.log}
    # `watch` waits for a log to appear, so an absent one is a failure only when all are.
    absence: Status = "warning" if optional or STDIN in newest or any(newest.values()) else "failed"
    for pattern, file in newest.items():
        if pattern == STDIN:
            yield "ok", "standard input, which is not tried"
        elif error := next(not_understood(settings, pattern), None):
            yield "failed", error.message
        elif file:
            yield _try_log(file, host.framing)
        else:
            yield absence, f"there is no {pattern}; start the host, or correct `log` or --log"


def _try_log(file: str, framing: Framing) -> Remark:
    try:
        first = next(read_excerpts([file], framing), None)
    except SelffixError as error:
        return "failed", error.message
    with Path(file).open("rb") as log:
        if not is_database(file) and (reason := why_not_followed(log.read(SAMPLE_BYTES))):
            return "failed", f"`watch` cannot follow {file}. {reason}"
    return "ok", f"{file} can be read" + ("" if first else ", and is empty so far")


def check_same_host(settings: Settings, python: object, installed: object) -> Iterator[Remark]:
    """Check the version of the host `installed` in the sandbox against the one that runs."""
    host = host_of(settings)
    if not host.package:
        return
    running = _noted_version(settings, host.version_file)
    if installed and running in (None, installed):
        known = "as the host does" if running else "but the host's own version is not known"
        yield "ok", f"it has {host.package} {installed}, {known}"
        return
    has = f"{host.package} {installed}" if installed else f"no {host.package}"
    has += f", and the host runs {running}" if running else ""
    cure = "name the host's own with --image or --host-python"
    yield "warning", f"its Python {python} is not the host's: it has {has}; {cure}"


def _noted_version(settings: Settings, name: str | None) -> str | None:
    with suppress(OSError, ValueError):
        if name:
            return (settings.skills.absolute().parent / name).read_text().strip() or None
    return None


def check_reload(settings: Settings) -> Iterator[Remark]:
    """Check the configured way to reload the host, without reloading it."""
    reload = settings.reload
    if reload.before:
        yield _try_command("before", reload.before, settings.workdir)
    if reload.command:
        yield _try_command("command", reload.command, settings.workdir)
    elif reload.socket:
        yield _try_socket(reload.socket)
    elif reload.signal and reload.pid_file:
        yield _try_signal(reload.signal, reload.pid_file)
    else:
        yield "ok", f"left to the host. {host_of(settings).reload_advice}"


def _try_command(setting: str, command: str, workdir: Path | None) -> Remark:
    """Short of running it, which would restart a live host."""
    cure = f"correct [reload] {setting}"
    parsed = subprocess.run(["sh", "-nc", command], capture_output=True, text=True)
    if parsed.returncode:
        return "failed", f"the shell cannot parse `{command}` ({parsed.stderr.strip()}); {cure}"
    program = command.strip().partition(" ")[0]
    literal = shlex.quote(program) == program and "=" not in program
    lookup = ["sh", "-c", 'command -v "$0"', program]
    if literal and subprocess.run(lookup, cwd=workdir, capture_output=True).returncode:
        return "failed", f"there is no program {program}; {cure}"
    return "ok", f"`{command}` will run after each swap (it was not run now)"


def _try_socket(address: str) -> Remark:
    try:
        socket.create_connection(loopback_address(address), timeout=5).close()
    except OSError as error:
        return "failed", f"nothing listens at {address} ({error}); start the host, or correct it"
    return "ok", f"the host listens at {address}, and will be told of each swap"


def _try_signal(signal: str, pid_file: Path) -> Remark:
    cure = "start the host, or correct [reload] pid_file"
    try:
        pid = pid_in(pid_file)
    except OSError as error:
        return "failed", f"cannot read {pid_file}: {error.strerror}; {cure}"
    if pid is None:
        return "failed", f"{pid_file} holds no process id; {cure}"
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return "failed", f"process {pid}, named in {pid_file}, is not running; {cure}"
    except PermissionError:
        return "failed", f"selffix may not signal process {pid}; run it as the host's user"
    return "ok", f"process {pid} will get {signal} after each swap"
