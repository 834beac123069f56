"""Edit a proposal in the reviewer's editor until it passes the checks, or they stop."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from selffix.cli.keys import choose
from selffix.cli.terminal import progress, say, warn
from selffix.cli.views import show_checks
from selffix.core.errors import SelffixError, UsageError
from selffix.core.wording import Json
from selffix.review import edits
from selffix.skills.catalog import read_text
from selffix.store.workspace import Workspace
from selffix.views.public import Public


def edit(workspace: Workspace, proposal: Json, actor: str) -> str:
    """Return the id of the new proposal, or of the old one. An edit that is not queued is kept."""
    # In a private folder of its own, so that it has the name by which an editor knows its language.
    folder = Path(tempfile.mkdtemp(prefix=f"edit-{proposal['id']}-", dir=_edits(workspace)))
    copy, offered = folder / Path(proposal["file"]).name, proposal["content"].encode()
    copy.touch(mode=0o600)
    copy.write_bytes(offered)
    queued = None
    try:
        queued = _until_queued(workspace, proposal["id"], actor, copy)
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


def _until_queued(workspace: Workspace, id: str, actor: str, copy: Path) -> str | None:
    while True:
        _open_in_editor(copy)
        try:
            with progress() as tell:
                tell("checking your edit")
                content = read_text(copy, "your edit")
                return edits.edit(workspace, id, actor, content, warn).queued_id
        except edits.DraftRejectedError as error:
            show_checks(Public(workspace.settings).verdict(error.verdict))
            say("\nYour edit did not pass, and was not queued.", "red")
        except SelffixError as error:
            say(Public(workspace.settings).mask(error.message), "red")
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
