"""Export a proposal as a patch for `git am`."""

from collections.abc import Callable
from typing import NamedTuple

from selffix.core.errors import RefusedError, UsageError
from selffix.core.git import Repository, root_of
from selffix.core.records.proposals import APPLIED, Edit, Proposal
from selffix.core.text import quoted, unified_diff
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from selffix.skills.redact import Redactor
from selffix.store.workspace import Workspace
from selffix.views.export.delta import binary_patch
from selffix.views.export.mail import mail, message, subject_line
from selffix.views.export.regression import RegressionWriter

_MASKED = "A secret stands by this change. It is shown masked, and git applies it from a delta."


class Patch(NamedTuple):
    """An exported proposal, as the mail that `git am` takes."""

    mail: bytes
    test: str | None
    """The path of the regression test that it adds."""


def patch_of(workspace: Workspace, proposal: Proposal, warn: Callable[[str], None]) -> Patch:
    """Export a proposal, with a regression test if one can be shown to work."""
    settings, fix, id = workspace.settings, proposal.fix, proposal.queued_id
    catalog = Catalog(settings)
    targets = {file: (settings.skills / file).resolve() for file in fix.files}
    repository = Repository.holding(targets[fix.file])
    if apart := next((it for it in fix.files if root_of(targets[it]) != repository.root), None):
        why = f"{apart} is not in the repository of {fix.file}, so no one commit holds the fix"
        raise UsageError("no-repository", f"{why}; `selffix show ID --patch` prints a diff")
    author = repository.author()
    # Nothing is written to the files, so they may lie outside the roots.
    anywhere = Catalog(
        settings.but(roots=((settings.skills / fix.blamed).resolve(), *targets.values()))
    )
    snapshot = snapshot_of(anywhere, fix.blamed, fix.incident, changing=fix.files)
    snapshot = snapshot.but(files=snapshot.files | fix.originals)
    redactor = Redactor(settings, snapshot.files, fix.incident.inputs, fix)
    writer = RegressionWriter(settings, repository, fix, snapshot)
    test = writer.regression(id, open_sandbox(settings, warn), redactor)

    names = {file: it.relative_to(repository.root).as_posix() for file, it in targets.items()}
    changes = [_change(repository, names[it.file], it, redactor, warn) for it in fix.edits]
    diff = "".join(note for note, _ in changes) + "".join(change for _, change in changes)
    if test.text:
        diff += _new_file(test.path, test.text)
    if not test.sure:
        warn(test.account)
    if proposal.state not in ("pending", *APPLIED):
        warn(f"proposal {id} is {proposal.state}")
    if catalog.text(fix.file) == fix.content:
        warn("the fix is already in this work tree; apply it elsewhere, or see docs/reviewing.md")
    text = message(fix, id, test.account, redactor.prose)
    whole = mail(author, workspace.clock.time(), redactor.prose(subject_line(fix)), text, diff)
    return Patch(whole, test.path if test.text else None)


def _change(
    repository: Repository, name: str, edit: Edit, redactor: Redactor, warn: Callable[[str], None]
) -> tuple[str, str]:
    """Return a note for readers, which git passes over before the first diff, and the diff.

    It names no mode, so the file keeps its own. The blobs' ids are for `git am --3way`.
    """
    old, new, committed = edit.original, edit.content, repository.committed(name)
    if committed != old.encode():
        as_stored = [text.replace("\r\n", "\n") for text in (old, new)]
        if committed == as_stored[0].encode() and as_stored[0] != as_stored[1]:
            old, new = as_stored  # Git adds the CRs at checkout.
        else:
            warn(f"HEAD does not hold the {name} that was mended, so the patch may not apply")
    index = f"index {repository.blob_id(old)}..{repository.blob_id(new)}\n"
    # The context stops short of a secret where it can. `git am` needs one line of it.
    for lines in (3, 2, 1):
        diff = unified_diff(name, old, new, lines)
        if not redactor.found(diff):
            return "", _heading(name) + index + diff
    secrets = redactor.found(new)
    if any(secret not in old for secret in secrets):
        message = "the fix adds a secret or personal data, which a patch must not hold"
        raise RefusedError("secret-in-patch", f"{message}; `selffix show --patch` prints it")
    shown = unified_diff(name, redactor.prose(old), redactor.prose(new))
    preview = "".join(f"  {line}\n" for line in shown.split("\n")[:-1])
    return f"{_MASKED}\n\n{preview}\n", f"{_heading(name)}{index}{binary_patch(old, new, secrets)}"


def _new_file(name: str, text: str) -> str:
    added = unified_diff(name, "", text).partition("\n")[2]
    return f"{_heading(name)}new file mode 100644\n--- /dev/null\n{added}"


def _heading(name: str) -> str:
    return f"diff --git {quoted(f'a/{name}')} {quoted(f'b/{name}')}\n"
