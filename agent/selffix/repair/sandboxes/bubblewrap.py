"""A sandbox that needs no daemon: namespaces around this machine's own Python.

There is no cgroup, so memory is sampled, and a job can pass its limit briefly. When selffix is
root, jobs run as a spare user id. Otherwise, before Linux 5.14, `limits.processes` also counts the
user's other processes.
"""

import csv
import glob
import os
import random
import shutil
import signal
import socket
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import SOURCE_SUFFIXES
from itertools import chain
from pathlib import Path

from ruff import find_ruff_bin

from selffix.core.errors import UnavailableError, UsageError
from selffix.core.interpreter import Interpreter, inspect_python
from selffix.core.node import files_of, find_node
from selffix.core.settings import Settings
from selffix.core.settings.repair import Limits
from selffix.repair.sandboxes import exchange
from selffix.repair.sandboxes.apparmor import apparmor_cure
from selffix.repair.sandboxes.base import Job, JobResult
from selffix.repair.sandboxes.exchange import MB
from selffix.repair.sandboxes.sharing import Startable
from selffix.skills.catalog import leads_out

_TOOLS = "/selffix"
_ISOLATION = [
    *("--unshare-ipc", "--unshare-net", "--unshare-pid", "--unshare-cgroup-try"),
    *("--unshare-uts", "--hostname", "sandbox"),
    *("--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
]
# Neither Debian nor systemd hands these out. The process limit counts by user, so each has one.
_SPARE_UIDS = range(60578, 61184)
# The bootstrap limits memory in use; an rlimit also counts what is only reserved, such as SBCL's
# 1 GB heap and threads' stacks. So the rlimit is a backstop, set this much higher.
_RESERVED_MB = 2048
_PACKAGE_FOLDERS = (
    "node_modules",
    "*/node_modules",
    "*/*/node_modules",
    "*/*/scripts/node_modules",
)

SYSTEM = [
    *(Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64")),
    *(Path("/etc", name) for name in ("alternatives", "ld.so.cache", "localtime", "ssl/certs")),
]


@dataclass
class Bubblewrap(Startable):
    """A `Sandbox` that runs jobs in new Linux namespaces, through `bwrap`."""

    program: str
    python: Interpreter
    settings: Settings
    name = "bubblewrap"
    runs_code = True

    def run(self, job: Job) -> JobResult:
        with self.started() as connection:
            return self.result(connection.run(job))

    @contextmanager
    def started(self) -> Iterator[exchange.Connection]:
        """Start a sandbox. It dies with the thread that enters this."""
        limits = self.settings.limits
        uid = random.choice(_SPARE_UIDS) if os.getuid() == 0 else None
        most_data = (limits.memory_mb + _RESERVED_MB) * MB
        rlimits = {"RLIMIT_NPROC": limits.processes, "RLIMIT_DATA": most_data}
        try:
            with _running(self._command(limits)) as channel:
                yield exchange.Connection(
                    channel, lambda: channel.recv(1 << 16), limits, uid, rlimits
                )
        except OSError as error:
            raise _cannot_start(str(error)) from error

    def result(self, output: exchange.SandboxOutput) -> JobResult:
        """Read a job's output. Raises UnavailableError if the sandbox did not start."""
        if not output.started:
            raise _cannot_start(output.complaint)
        return output.result() or JobResult(ended="crashed", stderr="the sandbox was killed")

    def _command(self, limits: Limits) -> list[str]:
        command = [self.program, *_ISOLATION, *_user_arguments()]
        command += ["--proc", "/proc", "--dev", "/dev"]
        for folder in exchange.WRITABLE:
            command += ["--perms", "1777", "--size", str(limits.disk_mb * MB), "--tmpfs", folder]
        private = self._private_paths()
        command += mount_arguments([*SYSTEM, *self.python.paths, *self._node], private)
        for file in filter(Path.is_file, private):
            command += ["--ro-bind", os.devnull, str(file.resolve())]
        command += ["--dir", _TOOLS, "--ro-bind", find_ruff_bin(), f"{_TOOLS}/ruff"]
        command += ["--symlink", str(self._node[0]), f"{_TOOLS}/node"] if self._node else []
        command += self._npm_packages
        command += ["--dir", f"{_TOOLS}/lent"]
        for part in filter(_is_public, exchange.pytest_parts()):
            # A job brings their source too, but only these have bytecode.
            command += ["--ro-bind", str(part), f"{_TOOLS}/lent/{part.name}"]
        command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", exchange.JOB_FOLDER]
        for name, value in self._environment().items():
            command += ["--setenv", name, value]
        return [*command, "--", str(self.python.executable), *exchange.bootstrap_arguments()]

    @cached_property
    def _node(self) -> tuple[Path, ...]:
        """A Node that was merely found, and does not work, must not stop repairs of Python."""
        if not (node := find_node(self.settings)):
            return ()
        if not self.settings.host_node and node.resolve() == Path("/usr/bin/node"):
            return (node.resolve(),)
        try:
            return files_of(node)
        except UsageError:
            if self.settings.host_node:
                raise
            return ()

    @cached_property
    def _npm_packages(self) -> list[str]:
        return [*_package_arguments(self.settings)]

    def _private_paths(self) -> list[Path]:
        ours = [*self._hidden_skills, self.settings.state_dir]
        return [*ours, Path.home(), Path("/usr/local/etc"), Path("/usr/src")]

    @property
    def _hidden_skills(self) -> list[Path]:
        """A host may need the skills that were installed with it, but nothing that was added."""
        return [
            it for folder, installed in self._installed.items() for it in _added(folder, installed)
        ]

    @cached_property
    def _installed(self) -> dict[Path, set[Path]]:
        folders = {it.resolve() for it in (self.settings.skills, *self.settings.roots)}
        return {it: _installed_in(it, self.python.packages) for it in folders}

    def _environment(self) -> dict[str, str]:
        path = f"{_TOOLS}:{self.python.executable.parent}:/usr/local/bin:/usr/bin:/bin"
        user_site = {"PYTHONPATH": str(self.python.user_site)} if self.python.user_site else {}
        return exchange.ENVIRONMENT | {"PATH": path} | user_site


def open_bubblewrap(settings: Settings, *, trial: bool = True) -> Bubblewrap:
    """Return a bubblewrap sandbox, or raise UnavailableError with the cause."""
    python = inspect_python(settings.host_python or Path(sys.executable))
    program = shutil.which("bwrap")
    if not program:
        message = "bubblewrap is not installed; install it (on Debian: apt install bubblewrap)"
        raise UnavailableError("no-bubblewrap", message)
    if trial:
        _try(Bubblewrap(program, python, settings.but(limits=Limits())))
    return Bubblewrap(program, python, settings)


def _try(sandbox: Bubblewrap) -> None:
    python = sandbox.python
    packages = [str(folder) for folder in python.packages]
    script = f"import os\nfor folder in {packages!r}: os.listdir(folder)\nprint('{{}}')"
    trial = sandbox.run(Job(files={"trial.py": script}, script="trial.py"))
    if trial.ended != "finished":
        message = (
            f"{python.executable} does not work in bubblewrap ({exchange.last_line(trial.stderr)});"
            " make its folders readable by all users, or name another with --host-python"
        )
        raise UnavailableError("no-bubblewrap", message)


def _package_arguments(settings: Settings) -> Iterator[str]:
    """Show the npm packages that are installed in the skills, which are too many to copy."""
    # Several times as fast as `Path.glob`, in a folder of a thousand skills.
    found = (glob.glob(f"{it}/", root_dir=settings.skills) for it in _PACKAGE_FOLDERS)  # noqa: PTH207
    for inner in chain.from_iterable(found):
        folder, target = settings.skills / inner, Path(_TOOLS, "packages", inner)
        if not (
            folder.is_symlink() or inner.count("node_modules") > 1 or leads_out(settings, inner)
        ):
            yield from (*_parents(target), "--ro-bind-try", str(folder.resolve()), str(target))


def _installed_in(folder: Path, packages: Iterable[Path]) -> set[Path]:
    """The files that an installer recorded in this folder, and the folders that hold them."""
    found = set[Path]()
    for site in (it for it in map(Path.resolve, packages) if folder.is_relative_to(it)):
        start = "".join(f"{part}/" for part in folder.relative_to(site).parts)
        for record in site.glob("*.dist-info/RECORD"):
            rows = csv.reader(record.read_text("utf-8", "replace").splitlines())
            found.update(site / row[0] for row in rows if row and row[0].startswith(start))
    return found | {up for it in {path.parent for path in found} for up in (it, *it.parents)}


def _added(path: Path, installed: set[Path]) -> Iterator[Path]:
    if path not in installed:
        yield path
        if path.suffix in SOURCE_SUFFIXES:
            yield from (path.parent / "__pycache__").glob(f"{glob.escape(path.stem)}.*")
    elif path.is_dir():
        for inner in (it for it in path.iterdir() if it.name != "__pycache__"):
            yield from () if inner.is_symlink() else _added(inner, installed)


def _is_public(path: Path) -> bool:
    """Whether a job can read it, which may run as another user."""
    return bool((path / "__init__.py" if path.is_dir() else path).stat().st_mode & stat.S_IROTH)


def _user_arguments() -> list[str]:
    if os.getuid() == 0:
        # No process limit binds root, even mapped to another id. The bootstrap needs these two
        # capabilities to become a real other user, and loses them by doing so.
        return ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    return ["--unshare-user", "--uid", "65534", "--gid", "65534"]


@contextmanager
def _running(command: list[str]) -> Iterator[socket.socket]:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            end = theirs.fileno()
            process = subprocess.Popen(
                command, stdin=end, stdout=end, stderr=end, env={}, process_group=0
            )
        try:
            yield ours
        finally:
            # Not bwrap alone: a child that it has only just forked would wait for it for ever.
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _cannot_start(reason: str) -> UnavailableError:
    cure = apparmor_cure(reason) or (
        "it needs version 0.8 or later and user namespaces (see sysctl user.max_user_namespaces;"
        " most containers forbid them)"
    )
    message = f"bubblewrap cannot start a sandbox ({reason}); {cure}"
    return UnavailableError("no-bubblewrap", message)


def mount_arguments(shown: Iterable[Path], hidden: Iterable[Path]) -> list[str]:
    """Return bwrap's flags to mount `shown` read-only, with its symlinks, but not `hidden`.

    Where one lies inside another, the deeper path decides.
    """
    wanted = [path for path in shown if path.exists()]
    rules = {path.resolve(): True for path in wanted}
    rules |= {path.resolve(): False for path in hidden if path.is_dir()}
    arguments, covers = [], []
    for path, show in sorted(rules.items()):
        if show and not _parent_shown(path, rules):
            arguments += [*_parents(path), "--ro-bind", str(path), str(path)]
        elif not show and _parent_shown(path, rules):
            arguments += ["--tmpfs", str(path)]
            covers += ["--remount-ro", str(path)]
    links = {connection for path in wanted for connection in _links(path)}
    for connection in sorted(
        connection for connection in links if not _parent_shown(connection, rules)
    ):
        arguments += [
            *_parents(connection),
            "--symlink",
            str(connection.readlink()),
            str(connection),
        ]
    return arguments + covers


def _parent_shown(path: Path, rules: dict[Path, bool]) -> bool:
    return next((rules[parent] for parent in path.parents if parent in rules), False)


def _parents(path: Path) -> list[str]:
    """Left to itself, bubblewrap makes parent folders that only their owner can enter."""
    return ["--dir", str(path.parent)]


def _links(path: Path) -> Iterator[Path]:
    """Every symlink met on the way to a file."""
    for step in (path, *path.parents):
        if step.is_symlink():
            connection = step.parent.resolve() / step.name
            yield connection
            yield from _links(connection.parent / connection.readlink())
