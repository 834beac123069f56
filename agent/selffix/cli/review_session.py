"""One reviewer's pass through the queue."""

import os
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
import termios
import tty
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.rule import Rule
from rich.text import Text

from selffix.cli.proposals import UNDRAFTED, UNGUARDED, unless_watched
from selffix.cli.terminal import escaped, out, progress, say, warn
from selffix.cli.views import show_checks, show_proposal
from selffix.core.errors import SelffixError, UsageError
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.wording import Json
from selffix.review import edits
from selffix.skills.catalog import read_text
from selffix.store.workspace import Workspace
from selffix.views import queries
from selffix.views.public import Public
from selffix.views.review_queue import ReviewQueue

_KEYS = {
    "a": "approve",
    "r": "reject",
    "h": "another draft",
    "e": "edit",
    "s": "skip",
    "q": "quit",
}

_QUIET_S = 0.3
_END_OF_INPUT = (b"", b"\x04")


class ReviewSession:
    def __init__(self, queue: ReviewQueue, actor: str) -> None:
        self._queue, self._workspace, self._actor = queue, queue.workspace, actor
        self._met: set[str] = set()
        self._done: Counter[str] = Counter()

    def run(self, first: str | None) -> None:
        """The queue is read anew at each step, so a fix that arrives meanwhile gets its turn."""
        id = first
        while id := id or next(iter(self._unmet()), None):
            self._met.add(id)
            if not (proposal := self._pending(id)):
                id = None
                continue
            self._show(proposal)
            try:
                id = self._decide(proposal)
            except EOFError:
                return

    def summary(self) -> str:
        done = ", ".join(f"{count} {what}" for what, count in self._done.items())
        waiting = len(self._waiting())
        left = f"Waiting for review: {waiting}." if waiting else "Nothing waits for review."
        return f"{done}. {left}" if done else left

    def _unmet(self) -> list[str]:
        return [id for id in self._waiting() if id not in self._met]

    def _waiting(self) -> list[str]:
        with self._workspace.store.read() as tx:
            return [it.queued_id for it in queries.in_queue(tx)]

    def _pending(self, id: str) -> Json | None:
        self._queue.refresh()
        proposal = queries.proposal(self._workspace, id)
        if proposal["state"] == "pending":
            return proposal
        why = f" ({proposal['note']})" if proposal["note"] else ""
        say(f"{id} is {proposal['state']} by now{why}; skipped.", "yellow")
        return None

    def _show(self, proposal: Json) -> None:
        place = f"{len(self._met)} of {len(self._met) + len(self._unmet())}"
        title = f"{place}: {proposal['severity']}, {proposal['count']}x"
        out.print("", Rule(escaped(title), align="left"))
        show_proposal(proposal)

    def _decide(self, proposal: Json) -> str | None:
        """Return the proposal to show next, if it is not the next in the queue."""
        id = proposal["id"]
        while (key := choose(_KEYS)) != "s":
            if key == "q":
                raise EOFError
            if not self._pending(id):
                return None
            try:
                if key == "e":
                    return edit(self._queue, proposal, self._actor)
                if {"a": self._approve, "r": self._reject, "h": self._redraft}[key](id):
                    return None
            except SelffixError as error:
                say(Public(self._workspace.settings).mask(error.message), "red")
                if not self._pending(id):
                    return None
        self._done["skipped"] += 1
        return None

    def _approve(self, id: str) -> bool:
        with progress() as tell:
            tell("swapping")
            applied = self._queue.approve(id, self._actor)
        self._note("approved", f"Approved {id}: {applied.state}.")
        if applied.state in ON_TRIAL:
            unless_watched(self._queue, UNGUARDED)
        return True

    def _reject(self, id: str) -> bool:
        if (reason := ask("The reason, which the next draft hears")) is None:
            return False
        self._queue.reject(id, self._actor, reason)
        self._note("rejected", f"Rejected {id}.")
        return True

    def _redraft(self, id: str) -> bool:
        say("This fix is turned down for good. Another is unlikely unless `watch` has a model.")
        if (hint := ask("A hint for the next draft")) is None:
            return False
        self._queue.redraft(id, self._actor, hint)
        self._note("sent back", f"Asked for another draft in place of {id}.")
        unless_watched(self._queue, UNDRAFTED)
        return True

    def _note(self, what: str, text: str) -> None:
        self._done[what] += 1
        say(text, "green")


def edit(queue: ReviewQueue, proposal: Json, actor: str) -> str:
    """Return the id of the new proposal, or of the old one. An edit that is not queued is kept."""
    # In a private folder of its own, so that it has the name by which an editor knows its language.
    folder = Path(tempfile.mkdtemp(prefix=f"edit-{proposal['id']}-", dir=_edits(queue.local)))
    copy, offered = folder / Path(proposal["file"]).name, proposal["content"].encode()
    copy.touch(mode=0o600)
    copy.write_bytes(offered)
    queued = None
    try:
        queued = _until_queued(queue, proposal["id"], actor, copy)
    finally:
        if queued or (copy.exists() and copy.read_bytes() == offered):
            shutil.rmtree(folder)
        else:
            say(f"Your edit is kept in {copy}", "yellow")
    return queued or str(proposal["id"])


def _edits(workspace: Workspace) -> Path:
    folder = workspace.settings.state_dir / "edits"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _until_queued(queue: ReviewQueue, id: str, actor: str, copy: Path) -> str | None:
    while True:
        _open_in_editor(copy)
        try:
            with progress() as tell:
                tell("checking your edit")
                content = read_text(copy, "your edit")
                return queue.edit(id, actor, content, warn).queued_id
        except edits.DraftRejectedError as error:
            show_checks(Public(queue.workspace.settings).verdict(error.verdict))
            say("\nYour edit did not pass, and was not queued.", "red")
        except SelffixError as error:
            say(Public(queue.workspace.settings).mask(error.message), "red")
        if choose({"e": "edit it again", "b": "back to the proposal"}) == "b":
            return None


def _open_in_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    try:
        status = subprocess.run([*shlex.split(editor), file.absolute()], check=False).returncode
    except (OSError, ValueError) as error:
        message = f"cannot run the editor {editor!r} ({error}); set VISUAL or EDITOR"
        raise UsageError("editor", message) from error
    if status:
        raise UsageError("editor", f"the editor ended with status {status}; nothing was checked")


def choose(choices: Mapping[str, str]) -> str:
    """Offer keys with their meanings, and wait for one. Raises EOFError as `input` does.

    Only a key pressed on its own, after the offer, counts: not one that was typed ahead or is
    held down, nor a letter in pasted text or in what an arrow key sends.
    """
    with _key_by_key() as terminal:
        while select.select([terminal], [], [], _QUIET_S)[0]:
            _read(terminal)
        offers = [escaped(f"[{key}]", "bold cyan") + f" {what}" for key, what in choices.items()]
        out.print(Text("\n") + Text("  ").join(offers), end=" > ")
        try:
            while (key := _read(terminal)) not in choices:
                pass
            out.print(key, end="")
        finally:
            out.print()
    return key


def ask(question: str) -> str | None:
    """None when the person goes back."""
    out.print(escaped(f"{question} (optional; Ctrl-D to go back):", "bold"), end=" ")
    try:
        return input().strip()
    except EOFError:
        out.print()
        return None


def _read(terminal: int) -> str:
    typed = os.read(terminal, 4096)
    if typed in _END_OF_INPUT:
        raise EOFError
    return typed.decode(errors="replace").strip()


@contextmanager
def _key_by_key() -> Iterator[int]:
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSAFLUSH)
        yield terminal
    finally:
        termios.tcsetattr(terminal, termios.TCSADRAIN, before)
