"""One skills folder with its settings and store, and the locks that keep writers apart."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from selffix.core.errors import UsageError
from selffix.core.records.base import sha256
from selffix.core.settings import Settings
from selffix.core.settings.paths import absolute, is_successor, same_place
from selffix.core.settings.state_home import OWNER_FILE, STORE_FILE, adopt, note_owner
from selffix.store.postgres import driver_url
from selffix.store.transaction import Store
from selffix.store.values import Name
from selffix.store.watch_lock import LOCK_FILE, is_watched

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
    *(STORE_FILE, "selffix.jsonl", ".selffix-", "pulse."),
    *("edits", "locks", "notify", "reports", OWNER_FILE, LOCK_FILE),
    *(".DS_Store", "._"),  # The Finder's.
)


class Clock(Protocol):
    """The `time` module, or a simulation's stand-in."""

    def time(self) -> float: ...

    def monotonic(self) -> float: ...


@dataclass(frozen=True)
class Workspace:
    """The settings, store and clock that commands and loops work with."""

    settings: Settings
    store: Store
    clock: Clock = time

    @classmethod
    def open(cls, settings: Settings, clock: Clock = time) -> Self:
        """Open the store, which stays the same one whatever a deploy does from now on."""
        state = settings.state_dir
        store = Store(state, clock.time)
        if not settings.state:
            settings = settings.but(state=state, skills=absolute(settings.skills))
            adopt(state, settings.skills)
        return cls(settings, store, clock)

    @classmethod
    def claim(cls, settings: Settings, clock: Clock = time) -> Self:
        """Open the store to queue proposals in it, and tie it to these settings."""
        own = settings.but(skills=absolute(settings.skills))
        joined = cls.join(own, clock)
        workspace = cls(own.but(state=joined.settings.state), joined.store, clock)
        if not workspace.watched:  # Else they stay those of the running `watch`.
            workspace.remember_settings()
        return workspace

    @classmethod
    def join_or_claim(cls, settings: Settings) -> Self:
        """As `join`, or as `claim` if no settings have been stored yet."""
        joined = cls.join(settings)
        with joined.store.read() as tx:
            claimed = tx.values.parsed(Name.SETTINGS, Settings) is not None
        return joined if claimed or not settings.skills.is_dir() else cls.claim(settings)

    def remember_settings(self) -> None:
        """Store the settings that later commands inherit through `join`."""
        # Only what was set: with no host named, skills of every format count.
        given = self.settings.model_dump(mode="json", include=_INHERITED, exclude_unset=True)
        if url := self.settings.database:
            given["database"] = _without_password(url.get_secret_value())
        with self.store.write() as tx:
            tx.values.put(Name.SETTINGS, given)
        note_owner(self.settings.state_dir, self.settings.skills)

    @classmethod
    def join(cls, settings: Settings, clock: Clock = time) -> Self:
        """Open the store to review. What `settings` leaves unsaid is as `watch` had it, so that
        an approval from another folder still reloads the host and runs the checks.
        """
        opened = cls.open(settings, clock)
        store, given = opened.store, opened.settings.model_dump(exclude_unset=True)
        _make_private(store)
        with store.read() as tx:
            stored = tx.values.parsed(Name.SETTINGS, Settings)
        saved = stored.model_dump(exclude_unset=True) if stored else {}
        joined = Settings.model_validate(saved | given)
        owner = Path(saved.get("skills", joined.skills))
        is_ours = same_place(owner, joined.skills) or is_successor(joined.skills, owner)
        if settings.state and owner.exists() and not is_ours:
            message = f"{settings.state_dir} is the state of {owner}, not of {joined.skills}"
            raise UsageError("wrong-state", f"{message}; give each skills folder its own --state")
        return cls(joined, store, clock)

    @contextmanager
    def locked(self, *skill_files: str, wait: bool = True) -> Iterator[None]:
        """Inside, no other thread or process of selffix changes these skills.

        Without `wait`, one that is doing so makes this raise BlockingIOError.
        """
        folder = self.settings.state_dir / "locks"
        folder.mkdir(mode=0o700, exist_ok=True)
        with ExitStack() as held:
            for skill_file in sorted(set(skill_files)):  # One order for all, so none deadlocks.
                lock = _opened(folder / sha256(skill_file), os.O_WRONLY | os.O_CREAT)
                fcntl.flock(
                    held.enter_context(lock), fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)
                )
            yield

    def wait_for_swaps(self) -> None:
        """Return once each change to a skill that is under way now has ended."""
        for lock in (self.settings.state_dir / "locks").glob("*"):
            with _opened(lock, os.O_WRONLY) as file:
                fcntl.flock(file, fcntl.LOCK_EX)

    @property
    def watched(self) -> bool:
        """Whether a `watch` is running on this machine's skills folder."""
        return is_watched(self.settings.skills, self.settings.state_dir)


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
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
