"""Released versions of real hosts: installed once, copied for each use, and run in bubblewrap."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from selffix.capture.launch import script
from selffix.core.errors import UnavailableError
from selffix.core.interpreter import inspect_python
from selffix.repair.sandboxes.bubblewrap import SYSTEM, mount_arguments

from .bug_cases import BUGS, Bug

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "selffix/bugs")
_OWN_UV = BUGS.parents[1] / ".cache/uv/bin/uv"
_LIMIT_S = 300


@dataclass(frozen=True)
class Install:
    """A private copy of one release, in a folder that does not bear the bug's name."""

    bug: Bug
    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "venv/bin/python"

    @property
    def skills(self) -> Path:
        packages = self.folder / f"venv/lib/python{self.bug.python}/site-packages"
        return packages / (self.bug.skills or "own-plugins")

    def read(self, file: str) -> str:
        return (self.skills / file).read_text("utf-8")

    def trigger(self) -> str:
        """Have the host run into the bug, and return its log."""
        return self._run("trigger.py", "host.py", {})[1]

    def capture(self) -> str:
        """Have the host run into the bug with capture on, and return the record file."""
        with tempfile.TemporaryDirectory() as folder:
            text = script(str(self.skills), "/capture/record.jsonl")
            Path(folder, "sitecustomize.py").write_text(text, "utf-8")
            mounted = ["--bind", folder, "/capture", "--setenv", "PYTHONPATH", "/capture"]
            self._run("trigger.py", "host.py", {}, mounted)
            record = Path(folder, "record.jsonl")
            return record.read_text("utf-8") if record.exists() else ""

    def fault(self, edits: Mapping[str, str]) -> str | None:
        """What the judge says against these new contents of skill files; None if they are right."""
        status, output = self._run("judge.py", "judge.py", edits)
        return (output[-2000:] or f"the judge exited with {status}") if status else None

    def _run(
        self, program: str, shown_as: str, edits: Mapping[str, str], more: Sequence[str] = ()
    ) -> tuple[int, str]:
        command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv"]
        command += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        command += mount_arguments([*SYSTEM, *inspect_python(self.python).paths], [])
        own = self.bug.folder
        helpers = [it for folder in (own.parents[1], own.parent, own) for it in folder.glob("*.py")]
        files = {it.name: it for it in helpers if it.name not in ("trigger.py", "judge.py")}
        for name, path in (files | {shown_as: own / program}).items():
            command += ["--ro-bind", str(path), f"/srv/{name}"]
        settings = {"HOME": "/tmp/home", "LANG": "C.UTF-8", "SKILLS": str(self.skills)}
        for name, value in (settings | {"PATH": f"{self.python.parent}:/usr/bin:/bin"}).items():
            command += ["--setenv", name, value]
        with tempfile.TemporaryDirectory() as drafts:
            for number, (file, content) in enumerate(edits.items()):
                draft = Path(drafts, str(number))
                draft.write_bytes(content.encode())
                command += ["--ro-bind", str(draft), str(self.skills / file)]
            command += ["--dir", "/tmp/home", "--chdir", "/tmp/home", *more]
            return _output([*command, "--", str(self.python), "-uB", f"/srv/{shown_as}"], _LIMIT_S)


@contextmanager
def installed(bug: Bug, version: str) -> Iterator[Install]:
    """A copy of the release, made of hard links: replace its files, and never write into them."""
    venv = _venv(bug, version)
    with tempfile.TemporaryDirectory(prefix="site-", dir=CACHE) as folder:
        Path(folder).chmod(0o755)
        _make(["cp", "-al", str(venv), f"{folder}/venv"])
        install = Install(bug, Path(folder))
        if bug.skills is None:
            _set_apart(bug.file, install.skills)
        yield install


def _set_apart(module: str, skills: Path) -> None:
    """Move a plugin of one module to its own folder, or its host would count as a skill too."""
    skills.mkdir()
    skills.chmod(0o755)
    (skills.parent / module).rename(skills / module)
    path_file = skills.with_suffix(".pth")
    path_file.write_text(f"{skills.name}\n", "utf-8")
    path_file.chmod(0o644)


def _venv(bug: Bug, version: str) -> Path:
    wanted = [f"{bug.distribution}=={version}", *bug.companions]
    wanted += [f"--exclude-newer={bug.exclude_newer}"] if bug.exclude_newer else []

    def build(folder: Path) -> None:
        _make([_uv(), "venv", "--no-project", "--python", _python(bug.python), str(folder)])
        # Bytecode is checked against the source's time, so a draft in its place is still read.
        _make([_uv(), "pip", "install", "--compile-bytecode", "--python", str(folder), *wanted])

    return _once(hashlib.sha256(repr([bug.python, wanted]).encode()).hexdigest()[:16], build)


def _python(version: str) -> str:
    """This Python if it is that version, else conda-forge's, else whichever uv finds."""
    if version == "{}.{}".format(*sys.version_info):
        return str(Path(sys.executable).resolve())
    if not shutil.which("micromamba"):
        return version
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel", "conda-forge"]
    folder = _once(
        f"python{version}", lambda to: _make([*create, "--prefix", str(to), f"python={version}"])
    )
    return str(folder / "bin/python")


def _once(name: str, build: Callable[[Path], None]) -> Path:
    folder, done = CACHE / name, CACHE / f"{name}.done"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done.exists() and folder.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            done.touch()
    return folder


def _uv() -> str:
    return str(_OWN_UV) if _OWN_UV.exists() else "uv"


def _make(command: list[str]) -> None:
    status, output = _output(command, None)
    if status:
        raise UnavailableError("no-install", f"{' '.join(command)} failed: {output[-1500:]}")


def _output(command: list[str], limit_s: float | None) -> tuple[int, str]:
    try:
        run = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=limit_s,
            # selffix's sandbox reads the packages as another user.
            umask=0o022,
        )
    except FileNotFoundError:
        raise UnavailableError("no-program", f"no {command[0]}; run scripts/setup") from None
    except subprocess.TimeoutExpired:
        return 124, f"not finished after {limit_s} s"
    return run.returncode, run.stdout.decode(errors="replace")
