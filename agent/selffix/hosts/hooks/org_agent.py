"""The hook for org-agent, the Lisp host."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from selffix.core.logtext.chat import Chat
from selffix.core.logtext.headers import Header
from selffix.core.records.signals import Signal
from selffix.hosts.hooks.base import Hook

MAX_REPLY = 64 * 1024
"""A reply that is still open after this many characters was cut short."""
MAX_QUOTED = 800
LINES_PER_REFUSAL = 4

_STIMULUS = re.compile(r"PERCEIVE:|GATE \[Perceive\]", re.I)
_ENGAGING = re.compile(r"[\w ]+: Engaging skill '([^']+)'", re.I)
_VERIFIED = re.compile(r"SYSTEM 2: Verified [^']*'([^']+)'", re.I)
_ACTED = re.compile(r"DISPATCH\b|ACT ERROR", re.I)
_LOADER = re.compile(r"(?:READER|LOADER|KERNEL|HARNESS|BOOT)\b", re.I)
_OURS = re.compile(r"(?<![\w/.-])selffix\b(?![\w-]*[/.]\w)", re.I)
_REFUSAL = re.compile(
    r"(?:SYSTEM 2 \[GLOBAL\]|GATE \[Decide\]|ACT BLOCKED|(?:POLICY|SECURITY) VIOLATION)(?=:)"
    r"|(?:[\w ]+: )?(?:\w+ ){0,3}(?:(?P<last>rejected)|intercepted) by(?! (?:the )?provider)",
    re.I,
)
_BAD_REPLY = re.compile(
    r"(?:SYSTEM 1|PROBABILISTIC) ERROR: (?:Could not parse|Invalid output)"
    r"|(?!.*skill).*\bhallucinated\b",
    re.I,
)

_REPLY = re.compile(
    r"(?:SYSTEM 1|PROBABILISTIC|LLM|DEBUG):? "
    r"(?:(?:raw|llm|full|system|user) )*(?:suggestion|output|response|reply|prompt|raw)\b[^:\n]*:",
    re.I,
)
_AFTER_ANY_REPLY = re.compile(
    r"SYSTEM 1 ERROR: (?:Could not parse|Invalid output)|PERCEIVE: |GATE \[Perceive\]"
    r"|(?:SYSTEM 1|PROBABILISTIC): (?:Attempting|Engaging) "
)
_AFTER_PROSE = re.compile(
    r"(?:SYSTEM|PROBABILISTIC|DETERMINISTIC|DISPATCH|GATE|ACT|ASYNC|PIPELINE|METABOLISM"
    r"|POLICY|SECURITY|FATAL|KERNEL|HARNESS)\b[^:\n]*: |LOADER: "
)
_CLOSED_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)


class OrgAgent(Hook):
    """Reads the log as turns: a stimulus, a skill's proposal, and what became of it."""

    wants = None

    def __init__(self) -> None:
        self._turns: dict[str, _Turn] = defaultdict(_Turn)
        self._chat = Chat()

    def restate(self, signal: Signal) -> Iterable[Signal]:
        text = signal.text
        if self._turns[signal.log].reply.takes(text):
            return []
        if _STIMULUS.match(text):
            self._turns[signal.log] = _Turn()
        elif engaging := _ENGAGING.match(text):
            self._turns[signal.log] = _Turn(proposer=engaging[1])
            return []
        if self._chat.is_message(Header(None, None, None, text)):
            return []
        told = self._turns[signal.log].tell(text)
        return [signal.but(text=told)] if told else []

    def unfold(self, text: str) -> str:
        """Join the lines: SBCL breaks a condition's message wherever the line is full."""
        return " ".join(text.split())


@dataclass
class _Reply:
    """Collects a model's reply, which is logged as it is and may look like the host's own lines."""

    text: str = ""
    going_on: bool = False

    def takes(self, record: str) -> bool:
        if self.going_on and not self._ends_before(record):
            self.text += f"\n{record}"
            return True
        start = _REPLY.match(record)
        if start:
            self.text = record[start.end() :].strip()
        self.going_on = bool(start)
        return self.going_on

    def _ends_before(self, record: str) -> bool:
        if _AFTER_ANY_REPLY.match(record) or len(self.text) > MAX_REPLY:
            return True
        if self.text.count("```") % 2:
            return False
        if not self.text.startswith("("):
            return bool(_AFTER_PROSE.match(record))
        code = _CLOSED_STRING.sub("", self.text)
        if '"' in code:
            return False
        return code.count("(") <= code.count(")") or bool(_AFTER_PROSE.match(record))


@dataclass
class _Turn:
    proposer: str = ""
    ours: bool = False
    """The stimulus was selffix's request to reload a skill."""
    reply: _Reply = field(default_factory=_Reply)
    refusal: Counter[str] = field(default_factory=Counter)
    """How often each kind of line has told of the refusal under way."""

    def tell(self, text: str) -> str | None:
        """The record as the profile's patterns expect it, or None if it says nothing new."""
        if _LOADER.match(text):
            return text
        if _OURS.search(text):
            self.ours = True
            return None
        if refusal := _REFUSAL.match(text):
            is_news = self._begins_refusal(refusal) and not self.ours
            return self._blamed("Refusal", text) if is_news else None
        if _BAD_REPLY.match(text):
            return self._blamed("Bad reply", text)
        if _ACTED.match(text):
            self.refusal.clear()
        verified = _VERIFIED.match(text)
        return None if verified and self.proposer not in ("", verified[1]) else text

    def _begins_refusal(self, line: re.Match[str]) -> bool:
        if self.refusal[line[0]] == LINES_PER_REFUSAL:
            self.refusal.clear()
        first = not self.refusal
        self.refusal[line[0]] += 1
        if line["last"]:
            self.refusal.clear()
        return first

    def _blamed(self, what: str, text: str) -> str:
        quoted = f"\nThe model's reply: {self.reply.text[:MAX_QUOTED]}" if self.reply.text else ""
        return f"{what} [{self.proposer}]: {text}{quoted}"
