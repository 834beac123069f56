"""Clear away the staging files of swaps that are over. Containers: see sandboxes/docker.py."""

import re
from collections.abc import Iterator
from pathlib import Path

from selffix.core.records.proposals import Proposal
from selffix.store.workspace import Workspace

_STAGE = re.compile(r"\.selffix-(?P<id>\w+)(\.part)?\.tmp")


def clear_stages(workspace: Workspace) -> list[Path]:
    """Returns those that were left because they hold someone's edit."""
    edits = []
    for path, proposal in _stages(workspace):
        with workspace.locked(proposal.fix.skill_file):
            if _is_under_way(workspace, proposal) or not path.is_file():
                continue
            ours = proposal.fix.original.encode(), proposal.fix.content.encode()
            if path.name.endswith(".part.tmp") or path.read_bytes() in ours:
                path.unlink()
            else:
                edits.append(path)
    return edits


def _is_under_way(workspace: Workspace, proposal: Proposal) -> bool:
    with workspace.store.read() as ledger:
        return ledger.proposals.get(proposal.queued_id).state == "applying"


def _stages(workspace: Workspace) -> Iterator[tuple[Path, Proposal]]:
    """Only this store's: another selffix may build its files in the same parent folder."""
    settings = workspace.settings
    with workspace.store.read() as ledger:
        files = ledger.proposals.files()
    folders = set(settings.out_of_sight)
    folders |= {(settings.skills / file).resolve().parent for file in set(files.values())}
    for path in sorted(path for folder in folders for path in folder.glob(".selffix-*.tmp")):
        if (named := _STAGE.fullmatch(path.name)) and named["id"] in files:
            with workspace.store.read() as ledger:
                proposal = ledger.proposals.get(named["id"])
            yield path, proposal
