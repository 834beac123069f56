"""A proposal as a patch for `git am`."""

import binascii
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from email.header import Header
from email.utils import formataddr, formatdate
from typing import NamedTuple

from selffix.core.errors import RefusedError
from selffix.core.git import Repository
from selffix.core.records.proposals import APPLIED, Fix, Proposal
from selffix.core.text import quoted, unified_diff
from selffix.core.wording import SOURCES, cause, printable_line, proof_told, shortened, times
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from selffix.skills.redact import Redactor
from selffix.store.workspace import Workspace
from selffix.views.export.delta import binary_patch
from selffix.views.export.regression import Writer, failing_inputs

_MASKED = "A secret stands by this change. It is shown masked, and git applies it from a delta."

_WIDTH = 70
# With `git am --scissors`, a line with one of these marks drops all that is above it.
_SCISSORS = re.compile(r"(?<=>)(?=[8%])|(?<=[8%])(?=<)")


class Patch(NamedTuple):
    mail: bytes
    test: str | None
    """The path of the regression test that it adds."""


def patch_of(workspace: Workspace, proposal: Proposal, warn: Callable[[str], None]) -> Patch:
    settings, fix, id = workspace.settings, proposal.fix, proposal.queued_id
    catalog = Catalog(settings)
    target = (settings.skills / fix.file).resolve()
    repository = Repository.holding(target)
    author = repository.author()
    # Nothing is written to the file, so it may lie outside the roots.
    anywhere = Catalog(settings.but(roots=(target,)))
    files = snapshot_of(anywhere, fix.file, fix.incident).files | {fix.file: fix.original}
    redactor = Redactor(settings, files, [*fix.incident.inputs, *failing_inputs(fix)], fix)
    writer = Writer(settings, repository, fix, files)
    test = writer.regression(id, open_sandbox(settings, warn), redactor)

    name = target.relative_to(repository.root).as_posix()
    diff = _change(repository, name, fix, redactor, warn)
    if test.text:
        diff += _new_file(test.path, test.text)
    else:
        warn(test.account)
    if proposal.state not in ("pending", *APPLIED):
        warn(f"proposal {id} is {proposal.state}")
    if catalog.text(fix.file) == fix.content:
        warn("the fix is already in this work tree; apply it elsewhere, or see docs/reviewing.md")
    text = message(fix, id, test.account, redactor.prose)
    whole = mail(author, workspace.clock.time(), redactor.prose(subject_line(fix)), text, diff)
    return Patch(whole, test.path if test.text else None)


def _change(
    repository: Repository, name: str, fix: Fix, redactor: Redactor, warn: Callable[[str], None]
) -> str:
    """It names no mode, so the file keeps its own. The blobs' ids are for `git am --3way`."""
    old, new, committed = fix.original, fix.content, repository.committed(name)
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
            return _heading(name) + index + diff
    secrets = redactor.found(new)
    if any(secret not in old for secret in secrets):
        message = "the fix adds a secret or personal data, which a patch must not hold"
        raise RefusedError("secret-in-patch", f"{message}; `selffix show --patch` prints it")
    shown = unified_diff(name, redactor.prose(old), redactor.prose(new))
    preview = "".join(f"  {line}\n" for line in shown.split("\n")[:-1])
    return f"{_MASKED}\n\n{preview}\n{_heading(name)}{index}{binary_patch(old, new, secrets)}"


def _new_file(name: str, text: str) -> str:
    added = unified_diff(name, "", text).partition("\n")[2]
    return f"{_heading(name)}new file mode 100644\n--- /dev/null\n{added}"


def _heading(name: str) -> str:
    return f"diff --git {quoted(f'a/{name}')} {quoted(f'b/{name}')}\n"


def subject_line(fix: Fix) -> str:
    kind, error = fix.incident.kind, fix.incident.error_type or ""
    return f"Fix {error if error.isidentifier() else f'the {kind} failure'} in {fix.file}"


def message(fix: Fix, id: str, about_test: str, mask: Callable[[str], str]) -> str:
    findings = (f"{it.severity}, {it.rule}: {it.message}" for it in fix.verdict.findings)
    sections: dict[str, Iterable[str]] = {
        "What broke": _breakage(fix),
        "Cause and change": [cause(fix), f"{SOURCES[fix.source]}."],
        "Proof": _proof(fix),
        "Findings": [*findings] or ["None."],
        "Regression test": [about_test],
    }
    parts = [
        "\n".join(
            [f"{title}:", *(indented(shortened(mask(text))) for text in texts if text.strip())]
        )
        for title, texts in sections.items()
    ]
    return "\n\n".join([*parts, f"Selffix-Proposal: {id}"])


def _breakage(fix: Fix) -> Iterator[str]:
    incident = fix.incident
    yield incident.summary
    line = f", line {incident.line}" if incident.line else ""
    yield f"Seen {times(incident.count)}, in {fix.file}{line}."


def _proof(fix: Fix) -> Iterator[str]:
    yield proof_told(fix.verdict.model_dump())
    if example := fix.verdict.failing_input:
        yield f"Before: {example.before}"
        yield f"After: {example.after}"
    for result in ("passed", "failed", "inconclusive", "skipped"):
        if names := [check.name for check in fix.verdict.checks if check.result == result]:
            yield f"Checks {result}: {', '.join(names)}."


def indented(text: str) -> str:
    """Git looks for headers, diffs and the next mail only at the very start of a line."""
    line = _SCISSORS.sub(" ", printable_line(text))
    lines = textwrap.wrap(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join(f"  {line}" for line in lines)


def mail(author: tuple[str, str], time: float, subject: str, message: str, diff: str) -> bytes:
    """Text from elsewhere must stand in `message` only as `indented` gives it."""
    body, encoding = f"{message}\n---\n{diff}".encode(), "8bit"
    if b"\r" in body:  # `git am` drops each CR that is not encoded.
        lines = (binascii.b2a_qp(line, istext=False) for line in body.split(b"\n"))
        body, encoding = b"\n".join(lines), "quoted-printable"
    name, address = author
    headers = (
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001",
        f"From: {formataddr((name, '')).removesuffix('<>')}<{address}>",
        f"Date: {formatdate(time, localtime=True)}",
        f"Subject: [PATCH] {_header(printable_line(subject))}",
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        f"Content-Transfer-Encoding: {encoding}",
    )
    return "\n".join(headers).encode() + b"\n\n" + body


def _header(text: str) -> str:
    """Text that looks encoded is encoded too, so that git reads it back as it is."""
    return text if text.isascii() and "=?" not in text else Header(text, "utf-8").encode()
