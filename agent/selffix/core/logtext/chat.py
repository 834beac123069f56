"""Find the chat that a log record quotes, which says nothing about the host's skills."""

import re
from collections.abc import Sequence

from selffix.core.logtext.headers import Header
from selffix.core.logtext.jsonlines import Fields, header_of
from selffix.core.logtext.tracebacks import OPENING
from selffix.core.records.signals import Signal
from selffix.core.regexes import regex

FENCE = "```"
_LONGEST_LEAD = 300
_CALM = ("TRACE", "DEBUG", "INFO", "NOTICE", "SUCCESS")
_ROUTINE = (*_CALM, "WARNING", None)

_NOUN = r"(?:message|msg|chat|text|utterance|reply|response|input|prompt|query|dm|mention|sms)s?"
_VERB = (
    r"(?:received?|recv|got|incoming|inbound|new|sen[dt]|sending|outgoing|outbound|post(?:ed|ing)"
    r"|handling|processing|parsing|user|bot|chat|assistant|llm|model|private|direct)"
)
_SAYS = (
    r"(?:said|says|saying|wrote|writes|asked|asks|typed|heard|speak(?:ing)?|repl(?:y|ied|ying)"
    r"|respond(?:ed|ing)|answered|utterances?|privmsg|transcri(?:pt|ption|bed))"
)
_WHO = r'(?! \d+:$)(?:[^:\n"]|:(?=\S)|"[^"\n]{0,40}"){0,100}?'
_THEN = r"(?::(?= |$)| [-=]?>(?= ))"
_ROLE = r"(?:user|human|assistant|bot|you)"
_PLACE = r"(?:(?:\[[^\]\n]*\]|#\S+) )*"
# Each ends where the quoted message begins.
_LEAD = regex(
    r"\bPRIVMSG \S+ :"
    rf"|\b(?:{_NOUN} (?:from|to|in|by|received|sent)|{_VERB}[ _](?:\w+ )?{_NOUN}|{_SAYS})\b"
    rf"{_WHO}{_THEN}"
    rf"|\b(?:received|sending|sent|incoming|outgoing)(?: (?:from|to) \S+| command)?{_THEN}"
    rf"""|\b{_NOUN} (?:from|to) \S+ -(?= )|\b{_NOUN}[ =](?="[^"]*$|'[^']*$)"""
    r"""|\b(?:from|user|sender|nick|author)=.* (?:text|content|body)=(?!["'])"""
    rf"|^{_PLACE}(?:<[^\s<>]+>(?= )|(?:{_ROLE}(?: \S+)?|@\S+|\S+ (?:in|->) \S+){_THEN})"
    rf"|^(?:\[(?:#\S+|chat)\]|#\S+|chat:) \S+{_THEN}|^\[{_ROLE}\]|^(?:<-|->|<<+|>>+|\u203a)(?= )"
    r"|^(?:message|chat):(?= |$)|<Message\(text=",
    re.IGNORECASE,
)
_HAS_LEAD = regex(r"""[<>"'\u203a]|:(?= |$)|\[(?<=^\[)|=(?<=(?i:xt|nt|dy)=)| (?::|- |sa[yi])""")
"""Every lead has one of these, and this search is many times quicker."""
_NICK = regex(rf"""\[\S+\]|{_PLACE}\S+(?: \([^)\n]*\))?(?:{_THEN}| sa(?:ys|id)\b| (?="))""")
_CHAT_LOGGER = regex(
    r"(?i)(?:^|[._])(?:chat(?:log)?|messages|conversation|transcript"
    r"|discord|irc|matrix|slack|telegram|xmpp)$"
)
_SPEAKER_LOGGER = regex(r"(?i)user|human|assistant")
_PHRASE = r"""(?:'(?=[^'\n]* )(?:[^'\\\n]|\\.)*+'|"(?=[^"\n]* )(?:[^"\\\n]|\\.)*+")"""
_QUOTED_VALUE = regex(
    rf"""(?i)(\b(?!(?:message|msg)=)(?:{_NOUN}|{_SAYS}|content|body|sent|received|got)"""
    rf"""(?: (?:from|to) \S+)?["']?[=: ] ?\[?){_PHRASE}"""
)
_QUOTED_MSG = regex(rf"(?i)(\b(?:message|msg)=){_PHRASE}")
"""It holds the host's own message, unless the line also has a speaker."""
_SPEAKER = regex(r"(?i)\b(?:user\w*|from|to|sender|nick|author|chat\w*|channel|room)=")
_QUOTED_INPUT = regex(rf"(?i)(\b(?:message |utterance[ =]|text=)){_PHRASE}")
_TROUBLE = regex(
    r"(?i)(?<![a-z@#])(?:(?:error|exception|traceback|bug|timeout|bad|broken?|invalid|unable|cannot"
    r"|problem|exited)s?\b|(?:^|could |did )not\b|couldn't|can't|timed out"
    r"|fail|crash|reject|refus|hallucinat|raised|uncaught|unhandled|violat|blocked|intercept|denied)"
    r"|(?-i:[a-z](?:Error|Exception)\b)"
)
_POINTS_BELOW = regex(
    r"(?i):\s*$|\b(?:this|these|here|below|look|see|got|gets?|getting|logs?|output|wrong|why|help"
    r"|again|past\w+|trace|stack|happen\w*|died|fyi|sorry)\b"
)
_STDERR = regex(r"Exception (?:in thread|ignored) |[A-Z]+:(?:\S+:|  )")

_TAG = regex(r"\[([^\s\]]+)\] ")
_BOT_LOGGER = regex(r"(?i)bot$")
_SPOKEN_BY = regex(rf"(?i)(\S+) {_SAYS}:$")

_SAID_KEYS = ("text", "message", "msg")
_LABEL_KEYS = ("event", "type", "kind", "msg", "message", "action")
_SPEAKER_KEYS = frozenset({"from", "sender", "author", "speaker", "nick", "direction"})
_USER_KEYS = frozenset({"user", "username", "user_id", "chat_id"})
_PLACE_KEYS = _USER_KEYS | {"channel", "room", "to"}
_CHAT_LABEL = regex(rf"(?i)(?<![a-z])(?:{_NOUN}|{_SAYS}|incoming|outgoing)(?![a-z])")


class Chat:
    """Recognises logged chat messages, by the usual layouts and a host's own `framing.chat`."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._own = [re.compile(pattern) for pattern in patterns]

    def removed_from(self, signal: Signal) -> Signal:
        """Return the record with the host's own words only."""
        if signal.fields and signal.level in _ROUTINE and (keys := _said_in(signal.fields, signal)):
            rest = {key: value for key, value in signal.fields.items() if key not in keys}
            return signal.but(text=header_of(rest)[0].text)
        first, newline, below = signal.text.partition("\n")
        start = self._start(first, signal.level, signal.logger)
        if start is not None:
            return signal.but(text=first[:start] + _hosts_traceback(signal.fields))
        if "'" not in first and '"' not in first:
            return signal
        values = _QUOTED_VALUE if signal.level in _CALM else _QUOTED_INPUT
        if signal.level in _CALM and _SPEAKER.search(first):
            first = _QUOTED_MSG.sub(r"\1'...'", first)
        return signal.but(text=values.sub(r"\1'...'", first) + newline + below)

    def is_message(self, header: Header) -> bool:
        """Whether this first line of a record quotes a chat message."""
        return self._start(header.text, header.level, header.logger) is not None

    def expects_paste(self, header: Header, lines: Sequence[str]) -> bool:
        """Whether more of a message is likelier to come next than a crash on standard error."""
        if len(lines) > 1 or any(pattern.search(header.text) for pattern in self._own):
            return True
        said = header.text[self._start(header.text, header.level, header.logger) :]
        is_open = not said.strip() or said.count('"') % 2 or said[0] == "'" or FENCE in said
        return bool(is_open or _POINTS_BELOW.search(said) or _TROUBLE.search(said))

    def may_run_on(self, before: Signal, signal: Signal) -> bool:
        """Whether a bare traceback may be the rest of a message, and no crash on standard error."""
        if signal.fields or before.fields or signal.level or not before.level:
            return False
        if not signal.text.startswith(OPENING):
            return False
        start = self._start(before.text.partition("\n")[0], before.level, before.logger)
        if start is None:
            return may_be_message(before)
        return not before.text[start:].lstrip().startswith(("!", "/"))  # A command sets code off.

    def _start(self, line: str, level: str | None, logger: str | None) -> int | None:
        """Where the message begins. None also if the host's words before it tell of trouble."""
        for pattern in self._own:
            if own := pattern.search(line):
                return own.end()
        if level not in _ROUTINE:
            return None
        if logger and _SPEAKER_LOGGER.fullmatch(logger):
            return None if level == "WARNING" else 0
        if not _HAS_LEAD.search(line, 0, _LONGEST_LEAD):
            return None
        lead = _LEAD.search(line, 0, _LONGEST_LEAD)
        if logger and _CHAT_LOGGER.search(logger):
            lead = _NICK.match(line) or lead
        return lead.end() if lead and not _TROUBLE.search(line, 0, lead.end()) else None


def may_be_message(signal: Signal, skill: str | None = None) -> bool:
    """Whether a record below error level names a person, and so may be quoting them."""
    if signal.level not in _CALM:
        return False
    if fields := signal.fields:
        is_hosts = "skill" in fields or _hosts_traceback(fields)
        return not (is_hosts or _USER_KEYS.isdisjoint(fields))
    tag = _TAG.match(signal.text)
    return bool(tag and tag[1] != skill and _BOT_LOGGER.search(signal.logger or ""))


def speaker_of(lead: str) -> str | None:
    """Return the name in words such as `alice said:`."""
    found = _SPOKEN_BY.search(lead)
    return found[1] if found else None


def is_from_stderr(line: str) -> bool:
    """Whether Python or a server began the line, in a layout other than the log's own."""
    return bool(_STDERR.match(line))


def _said_in(fields: Fields, signal: Signal) -> list[str]:
    """The key of a JSON record's text, in a list, if its other fields show that to be chat."""
    key = next((key for key in _SAID_KEYS if isinstance(fields.get(key), str)), None)
    labels = " ".join(str(fields[it]) for it in _LABEL_KEYS if it != key and it in fields)
    if key is None or _TROUBLE.search(labels):
        return []
    is_talk = key == "text" or bool(_CHAT_LOGGER.search(signal.logger or ""))
    keys = _SPEAKER_KEYS | _PLACE_KEYS if is_talk else _SPEAKER_KEYS
    has_speaker = not keys.isdisjoint(fields) or re.fullmatch(_ROLE, str(fields.get("role")))
    return [key] if has_speaker or _CHAT_LABEL.search(labels) else []


def _hosts_traceback(fields: Fields | None) -> str:
    """One that has a field of its own was never typed."""
    rest = {key: it for key, it in (fields or {}).items() if key not in (*_SAID_KEYS, "event")}
    text = header_of(rest)[0].text if rest else ""
    return f"\n{text}" if OPENING in text else ""
