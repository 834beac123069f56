"""One skills folder with its settings and store, and the locks that keep writers apart."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from selffix.errors import RefusedError, UsageError
from selffix.records.base import sha256
from selffix.settings import Settings
from selffix.store import Store
from selffix.store.postgres import driver_url
from selffix.store.values import Name

_INHERITED = {
    "skills",
    "roots",
    "host",
    "hosts",
    "older_host",
    "host_python_version",
    "workdir",
    "gate",
    "secrets",
    "watch",
    "reload",
    "probation",
    "budget",
    "triage",
    "trends",
    "escalation",
    "health",
    "report",
    "keep",
}
_STATE_NAMES = (
    *("selffix.db", "selffix.jsonl", ".selffix-", "pulse."),
    *("edits", "locks", "notify", "reports"),
)


class Clock(Protocol):
    """The `time` module, or a simulation's stand-in."""

    def time(self) -> float: ...

    def monotonic(self) -> float: ...


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    store: Store
    clock: Clock = time

    @classmethod
    def claim(cls, settings: Settings, clock: Clock = time) -> Self:
        """Open the store to queue proposals in it, and tie it to these settings."""
        own = settings.but(skills=settings.skills.absolute())
        workspace = cls(own, cls.join(own, clock).store, clock)
        if not workspace.watched:  # Else they stay those of the running `watch`.
            workspace.remember_settings()
        return workspace

    def remember_settings(self) -> None:
        # Only what was set: with no host named, skills of every format count.
        given = self.settings.model_dump(mode="json", include=_INHERITED, exclude_unset=True)
        if url := self.settings.database:
            given["database"] = _without_password(url.get_secret_value())
        with self.store.write() as ledger:
            ledger.values.put(Name.SETTINGS, given)

    @classmethod
    def join(cls, settings: Settings, clock: Clock = time) -> Self:
        """Open the store to review. What `settings` leaves unsaid is as `watch` had it, so that
        an approval from another folder still reloads the host and runs the checks.
        """
        store = Store(settings.state_dir, clock.time)
        _make_private(store)
        with store.read() as ledger:
            stored = ledger.values.parsed(Name.SETTINGS, Settings)
        saved = stored.model_dump(exclude_unset=True) if stored else {}
        joined = Settings.model_validate(saved | settings.model_dump(exclude_unset=True))
        owner = Path(saved.get("skills", joined.skills))
        if owner.exists() and owner.resolve() != joined.skills.resolve():
            message = f"{settings.state_dir} is the state of {owner}, not of {joined.skills}"
            raise UsageError("wrong-state", f"{message}; give each skills folder its own --state")
        return cls(joined, store, clock)

    @property
    def local(self) -> "Workspace":
        """The one that knows this machine's files and traffic, as a fleet's does not."""
        return self

    def for_review(self) -> "Workspace":
        """The one whose queue counts: the fleet's, if there is a database."""
        if not self.settings.database:
            return self
        from selffix.fleet.desk import Desk

        return Desk.beside(self)

    @contextmanager
    def locked(self, skill_file: str, *, wait: bool = True) -> Iterator[None]:
        """Inside, no other thread or process of selffix changes this skill.

        Without `wait`, one that is doing so makes this raise BlockingIOError.
        """
        folder = self.settings.state_dir / "locks"
        folder.mkdir(mode=0o700, exist_ok=True)
        with _opened(folder / sha256(skill_file), os.O_WRONLY | os.O_CREAT) as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield

    def wait_for_swaps(self) -> None:
        """Return once each change to a skill that is under way now has ended."""
        for lock in (self.settings.state_dir / "locks").glob("*"):
            with _opened(lock, os.O_WRONLY) as file:
                fcntl.flock(file, fcntl.LOCK_EX)

    @property
    def watched(self) -> bool:
        if not self.settings.skills.is_dir():
            return False
        with _opened(self.settings.skills) as folder:
            return not _taken(folder, fcntl.LOCK_SH)


@contextmanager
def watching(skills: Path) -> Iterator[None]:
    """Held by the one `watch` of a skills folder, whatever state folder it uses."""
    with _opened(skills) as folder:
        # `watched` holds the lock for an instant, and must not pass for another `watch`.
        if not any(_taken(folder, fcntl.LOCK_EX, wait_s) for wait_s in (0, 0.05, 0.2)):
            message = f"another `selffix watch` is already running on {skills}"
            raise RefusedError("already-watching", message)
        yield


def _without_password(text: str) -> str:
    url = driver_url(text)._replace(drivername="postgresql", password=None)
    return url.difference_update_query(["password", "sslpassword"]).render_as_string()


def _make_private(store: Store) -> None:
    """A volume or a restored backup may come open to all. A folder that holds others' files too,
    or is another user's, is left as it is.
    """
    folder = store.path.parent
    with suppress(OSError):
        alone = all(entry.name.startswith(_STATE_NAMES) for entry in folder.iterdir())
        for path in (store.path, folder) if alone else (store.path,):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)


@contextmanager
def _opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _taken(descriptor: int, mode: int, wait_s: float = 0) -> bool:
    time.sleep(wait_s)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
