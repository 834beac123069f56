"""Let a reviewer edit a proposal in their own editor."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from selffix.cli.commands.review.keys import choose
from selffix.cli.display import show_checks
from selffix.cli.output import warn
from selffix.cli.terminal import progress, say
from selffix.core.errors import SelffixError, UsageError
from selffix.core.wording import Json
from selffix.review import edits
from selffix.skills.catalog import read_text
from selffix.store.workspace import Workspace
from selffix.views.public_json import PublicJson
from selffix.views.review_queue import ReviewQueue


def edit(queue: ReviewQueue, proposal: Json, actor: str) -> str:
    """Edit and check a proposal, and return the id of the new one, or else of the old.

    An edit that is not queued is kept in a file.
    """
    # In a private folder of their own, so that they have the names by which an editor knows them.
    folder = Path(tempfile.mkdtemp(prefix=f"edit-{proposal['id']}-", dir=_edits(queue.local)))
    offered = {it["file"]: it["content"].encode() for it in proposal["edits"]}
    copies = {file: folder / (file if len(offered) > 1 else Path(file).name) for file in offered}
    for file, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.touch(mode=0o600)
        copy.write_bytes(offered[file])
    queued = None
    try:
        queued = _until_queued(queue, proposal["id"], actor, copies)
    finally:
        edited = [
            it for file, it in copies.items() if not it.exists() or it.read_bytes() != offered[file]
        ]
        if queued or not edited:
            shutil.rmtree(folder)
        else:
            say(f"Your edit is kept in {', '.join(map(str, edited))}", "yellow")
    return queued or str(proposal["id"])


def _edits(workspace: Workspace) -> Path:
    folder = workspace.settings.state_dir / "edits"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _until_queued(queue: ReviewQueue, id: str, actor: str, copies: dict[str, Path]) -> str | None:
    while True:
        _open_in_editor(copies.values())
        try:
            with progress() as tell:
                tell("checking your edit")
                texts = {file: read_text(it, f"your edit of {file}") for file, it in copies.items()}
                content = texts.pop(next(iter(texts)))
                return queue.edit(id, actor, content, warn, texts).queued_id
        except edits.DraftRejectedError as error:
            show_checks(PublicJson(queue.workspace.settings).verdict(error.verdict))
            say("\nYour edit did not pass, and was not queued.", "red")
        except SelffixError as error:
            say(PublicJson(queue.workspace.settings).mask(error.message), "red")
        if choose({"e": "edit it again", "b": "back to the proposal"}) == "b":
            return None


def _open_in_editor(files: Iterable[Path]) -> None:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    try:
        command = [*shlex.split(editor), *(str(file.absolute()) for file in files)]
        status = subprocess.run(command, check=False).returncode
    except (OSError, ValueError) as error:
        message = f"cannot run the editor {editor!r} ({error}); set VISUAL or EDITOR"
        raise UsageError("editor", message) from error
    if status:
        raise UsageError("editor", f"the editor ended with status {status}; nothing was checked")
