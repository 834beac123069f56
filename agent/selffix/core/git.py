"""Read the git repository that holds a file. Nothing here writes to it."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from selffix.core.errors import UnavailableError, UsageError

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def root_of(path: Path) -> Path | None:
    """Return the top of the work tree that `path` really lies in. Git need not be installed."""
    real = path.resolve()
    return next((folder for folder in (real, *real.parents) if (folder / ".git").exists()), None)


def is_merging(path: Path) -> bool:
    """Whether a merge, a rebase or the like is under way in the work tree that holds `path`."""
    if not (root := root_of(path)):
        return False
    git = root / ".git"
    if git.is_file():  # A linked work tree or a submodule.
        git = root / git.read_text().removeprefix("gitdir:").strip()
    return any((git / name).exists() for name in _UNDER_WAY)


@dataclass(frozen=True)
class Repository:
    """A git work tree, read through the `git` program."""

    root: Path
    timeout_s: float = 20

    @classmethod
    def holding(cls, path: Path) -> Self:
        """Return the repository that `path` lies in. Raises UsageError if there is none."""
        if root := root_of(path):
            return cls(root)
        message = f"{path} is in no git repository; `selffix show ID --patch` prints a plain diff"
        raise UsageError("no-repository", message)

    def name_of(self, path: Path) -> str | None:
        """Return `path` relative to the root, following symlinks. None if it leads elsewhere."""
        real = path.resolve()
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def author(self) -> tuple[str, str]:
        """Return the name and address that a commit made here would carry."""
        done = self._git("var", "GIT_AUTHOR_IDENT")
        if done.returncode:
            message = f"git knows no author in {self.root}; set user.name and user.email there"
            raise UsageError("no-author", message)
        name, _, rest = done.stdout.decode(errors="replace").partition(" <")
        return name, rest.partition(">")[0]

    def committed(self, name: str) -> bytes | None:
        """Return the file's content at HEAD, or None if it is not there."""
        done = self._git("cat-file", "blob", f"HEAD:{name}")
        return None if done.returncode else done.stdout

    def last_commit(self, name: str) -> tuple[str, str]:
        """Return the short id and the subject of the last commit that touched the file."""
        log = ("log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%h %s")
        line = self._git("--literal-pathspecs", *log, "--", name).stdout.decode(errors="replace")
        commit, _, subject = line.rstrip("\n").partition(" ")
        return commit, subject

    def blob_id(self, text: str) -> str:
        """Return the object id that git gives a file with this text."""
        return self._git("hash-object", "--stdin", given=text.encode()).stdout.decode().strip()

    def _git(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *arguments],
                cwd=self.root,
                input=given,
                capture_output=True,
                timeout=self.timeout_s,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise UnavailableError("git", f"cannot run git: {error}; is it installed?") from error
