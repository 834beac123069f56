"""What a notification says: what broke, the proof, and how to act."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from selffix.core.masking.masker import PLACEHOLDER
from selffix.core.records.base import sha256
from selffix.core.records.proposals import APPLIED, Fix, Proposal
from selffix.core.records.tickets import SELFFIX, TrailEntry
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.wording import SOURCES, cause, local_url, proof_told, some
from selffix.review.dismissals import in_force
from selffix.skills.redact import Redactor
from selffix.store.transaction import Transaction
from selffix.views.notify.sending import Notification
from selffix.views.public_json import PublicJson

_NAMED_FILES = 3
_IN_A_DIGEST = 8

_LONGEST = 240
_LOOK_ALIKES = str.maketrans(
    "@<>[]*`~|\\&#",
    "\uff20\u2039\u203a\uff3b\uff3d\u2217'\u223c\xa6\u2216\uff06\uff03",
)
_IN_CONTEXT = {
    r"(?<![^\W_])_|_(?![^\W_])": "\uff3f",  # Emphasis, which snake_case is not.
    r":(?=\S)": "\ua789",  # A scheme or an emoji.
    r"[.\u3002\uff0e\uff61](?=[^\W\d]{2}|\d+\.\d)": "\u2024",  # A host's name or address.
}
_PLAIN_FILE = regex(r"[^\W_]+(?:[/_-][^\W_]+)*\.[a-z]+")


@dataclass(frozen=True)
class Notice:
    """What is said of one trail entry. A notification holds one notice or several."""

    key: str
    """Equal for two notices that say the same thing."""
    headline: str
    facts: list[str]
    action: str
    link: str | None


class NoticeWriter:
    """Words trail entries as notices, masked and safe to post in a chat."""

    def __init__(self, settings: Settings, tx: Transaction) -> None:
        self._settings, self._transaction = settings, tx
        self._public = PublicJson(settings)
        self._address = _address(settings)

    def notice(self, entry: TrailEntry) -> Notice | None:
        """Return an entry's notice; None if its proposal has ended or its incident is dismissed."""
        if entry.incident and in_force(self._transaction, entry.incident):
            return None
        proposal = next(iter(self._transaction.proposals.starting(entry.proposal or "")), None)
        facts = self._what_broke(entry, proposal)  # First, as it teaches the masker the secrets.
        files = proposal.fix.files if proposal and proposal.fix.others else ()
        file = self._text(entry.file or "a skill", entry)
        if files:
            file = some([defanged(self._public.mask(it), it) for it in files], _NAMED_FILES)
        detail = self._text(entry.detail, entry)
        match entry.event:
            case "proposed":
                if proposal is None or proposal.state not in ("pending", "applying", *APPLIED):
                    return None
                headline, action = _headline_and_action(proposal, file)
                facts += [f"Cause: {self._cause(proposal.fix, entry)}", _proof(proposal.fix)]
            case "rolled-back":
                actor = proposal.journal.actor if proposal else entry.actor
                by = "" if actor == SELFFIX else f" by {self._text(actor, entry)}"
                headline = f"the fix of {file} was rolled back{by}"
                action = f"selffix show {entry.proposal}"
                facts.append(f"Why: {detail}")
            case "budget":
                headline = "a budget is spent" + (f" for {file}" if entry.file else "")
                action = f"selffix retry {entry.incident}" if entry.incident else "selffix status"
                facts.append(f"Budget: {detail}")
            case "report":
                headline, action = "the report is ready", "selffix report"
                facts += [f"In brief: {detail}", f"File: {entry.facts.get('path')}"]
            case _:
                headline, action = f"{file} needs a person", "selffix status"
                facts.append(f"Why: {detail}")
        page = f"/proposals/{entry.proposal}" if proposal else "/"
        link = self._address and self._address + page
        return Notice(_key(entry, proposal), headline, facts, action, link)

    def _what_broke(self, entry: TrailEntry, proposal: Proposal | None) -> list[str]:
        if proposal:
            self._public.proposal(proposal)
        ticket = self._transaction.tickets.get(entry.incident) if entry.incident else None
        if ticket is None:
            return []
        shown = self._public.incident(ticket.incident)
        summary = self._text(shown["summary"], entry)
        return [f"Broke: {summary} ({shown['severity']}, {shown['count']}x)"]

    def _cause(self, fix: Fix, entry: TrailEntry) -> str:
        """It may quote an argument, which only its parameter's name shows to be a secret."""
        redactor = Redactor(self._settings, fix.originals, fix.incident.inputs, fix)
        return self._text(redactor.text(cause(fix)), entry)

    def _text(self, text: str, entry: TrailEntry) -> str:
        return defanged(self._public.mask(text), entry.file)


def notification_of(notices: Sequence[Notice], settings: Settings) -> Notification:
    """Return one notice in full, or several as a digest."""
    if len(notices) == 1:
        (one,) = notices
        lines = [*one.facts, f"Run: {one.action}", *([f"Open: {one.link}"] if one.link else [])]
        return Notification(title=f"selffix: {one.headline}", body="\n".join(lines))
    lines = [f"- {one.headline}: {one.action}" for one in notices[:_IN_A_DIGEST]]
    if more := len(notices[_IN_A_DIGEST:]):
        lines.append(f"and {more} more: selffix trail")
    if address := _address(settings):
        lines.append(f"Open: {address}/")
    return Notification(title=f"selffix: {len(notices)} updates", body="\n".join(lines))


def _headline_and_action(proposal: Proposal, file: str) -> tuple[str, str]:
    if proposal.state == "pending":
        fix = "an unproven fix" if proposal.fix.verdict.unproven else "a fix"
        return f"{fix} of {file} waits for review", f"selffix review {proposal.id}"
    return f"a fix of {file} was applied", f"selffix show {proposal.id}"


def _proof(fix: Fix) -> str:
    told = proof_told(fix.verdict.model_dump())
    return f"Proof: {told} ({SOURCES[fix.source]}, {fix.verdict.verdict})"


def _key(entry: TrailEntry, proposal: Proposal | None) -> str:
    """A fix that is made afresh after an edit elsewhere in its file gets the same key."""
    edits = proposal.fix.edits if proposal else ()
    lines = ({*it.original.splitlines()} ^ {*it.content.splitlines()} for it in edits)
    about = [entry.event, entry.incident, entry.facts, sorted(set[str]().union(*lines))]
    return sha256(json.dumps(about, sort_keys=True))[:16]


def _address(settings: Settings) -> str | None:
    """Where people reach the page, if there is one."""
    return settings.web.url or (settings.listen and local_url(settings.listen))


def defanged(masked: str, file: str | None = None) -> str:
    """Return a text as one short line in which a chat finds no link, mention or markup.

    The name of the `file` in question stays fit to copy, if it is plain.
    """
    text = " ".join(PLACEHOLDER.sub("(masked)", masked).split())
    text = "".join(sign for sign in text if unicodedata.category(sign)[0] != "C")
    if len(text) > _LONGEST:
        text = f"{text[:_LONGEST]}…"
    if not (file and _PLAIN_FILE.fullmatch(file)):
        return _with_look_alikes(text)
    around = re.split(rf"(?<!\S){re.escape(file)}(?=[:,;]?(?: |$))", text)
    return file.join(map(_with_look_alikes, around))


def _with_look_alikes(text: str) -> str:
    for pattern, look_alike in _IN_CONTEXT.items():
        text = re.sub(pattern, look_alike, text)
    return text.translate(_LOOK_ALIKES)
