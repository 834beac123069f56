"""Detect once, in place of a `watch` that is not running."""

import time
from contextlib import closing

from selffix.core.errors import UsageError
from selffix.review.freshness import refresh
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.listener import Listener
from selffix.sidecar.scanner import SkillScanner
from selffix.sidecar.skills_folder import SkillsFolder
from selffix.sidecar.triage import Triage
from selffix.store.watch_lock import is_watched_elsewhere
from selffix.store.workspace import Workspace

_LOCK = "/catching up"
"""No skill file has this name."""
_LONGEST_S, _BEAT_S = 20, 0.05


def catch_up(workspace: Workspace) -> list[str]:
    """File what a scan and the unread part of the logs show, and return any warnings.

    A log that is new to the store is read from its start. A later `watch` goes on from here.
    """
    settings = workspace.settings
    if is_watched_elsewhere(settings.skills, settings.state_dir):
        message = f"a `selffix watch` is just starting, or its store is not in {settings.state_dir}"
        raise UsageError("wrong-state", f"{message}; if this lasts, set `state` in selffix.toml")
    with workspace.locked(_LOCK):
        if workspace.watched:
            return []
        refresh(workspace)
        skills = SkillsFolder(settings, workspace.clock.monotonic)
        SkillScanner(workspace, skills).step()
        warnings = _read_logs(workspace, skills)
        Triage(workspace).step()
    return warnings


def _read_logs(workspace: Workspace, skills: SkillsFolder) -> list[str]:
    errors, deadline = ErrorTracker(), time.monotonic() + _LONGEST_S
    with closing(Listener(workspace, errors, skills, from_start=True)) as listener:
        listener.step()
        while listener.more and not workspace.watched:
            if time.monotonic() > deadline:
                return [*errors.current.values(), "The logs are not all read yet; ask again."]
            time.sleep(_BEAT_S)  # A record that may still grow is held back for a moment.
            listener.step()
    return list(errors.current.values())
