"""Facts that look the same in every language: shell commands, URLs, and the names of checks."""

import re
from collections.abc import Iterator

from selffix.core.regexes import regex
from selffix.skills.outline import Capability, Fact

REFUSING = regex(
    r"(?i)\b(?:error|invalid|must|denied|forbidden|unauthori[sz]ed|not (?:allowed|permitted))\b"
)
_CHECK = regex(
    r"admins?|acl|allow(?:ed|list)|(?:un)?auth(?:ori[sz]\w+|enticat\w+)?|permi(?:ts?|tted|ssions?)"
    r"|(?:white|black|block|deny)list|banned|owners?|roles?|trusted|password|pin|access|token"
    r"|confirm\w*|verif\w+|valid\w*|saniti[sz]\w+|escape|check|ensure|require"
)
_START = r"(?:^|[\s;&|(`\"'])(?:/[\w/]*bin/)?"
_COMMANDS: dict[Capability, str] = {
    "network": r"(?:curl|wget|nc|ncat|socat|ssh|scp|sftp|telnet|rsync|git +(?:clone|push))\s"
    r"|[^\s;&|(`\"']*/dev/(?:tcp|udp)/",
    "deletion": r"(?:rm|rmdir|shred|unlink)\s|-delete\b",
    "eval": r"eval\s|(?:(?:ba|z)?sh|python3?|perl|node) +-[ce]\s",
    "process": r"(?:sudo|doas|crontab|nohup|systemctl|kill|pkill|killall)\s",
}
_RUNNER = r"(?:sudo +)?(?:(?:ba|z)?sh|python3?|perl|ruby|node|iex)\b"
_FETCH = r"\b(?:curl|wget|iwr|irm|Invoke-WebRequest)\b"
_SHELL = r"\b(?:(?:ba|z)?sh|eval|source)\b"
# Only from the first such word of a line, as a search from each would take quadratic time.
_DOWNLOAD = regex(
    rf"^(?>.*?(?={_FETCH}))(.*(?:\||&&|;) *(?:{_RUNNER}(?! +-m json)|chmod|\./))"
    rf"|^(?>.*?(?={_SHELL}))(.*[(`] *{_FETCH})",
    re.I | re.M,
)
_INSTALLER = (
    r"\b(?:pip[3x]?|npm|pnpm|yarn|gem|cargo|brew|apt(?:-get)?|go|uv(?: pip)?) +(?:-\S+ +)*"
    r"(?:install|add|i) +\S+|\b(?:npx|uvx|bunx) +\S+"
)
_INSTALL = regex(
    _INSTALLER + r"|\b(?:download|fetch|clone)\b.{0,1000}\b(?:run|execute|install)\b", re.I
)
_HOST = regex(r"\b(?:https?|wss?|s?ftp)://(?:[^\s/@]*@)?([\w.-]*\w)", re.I)


def names_a_check(identifier: str) -> bool:
    """Whether an identifier suggests a permission check or a validation."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", identifier)
    return any(_CHECK.fullmatch(word.lower()) for word in words)


def hosts_in(text: str, line: int) -> Iterator[Fact]:
    """Yield a fact for the host of each URL in the text."""
    for host in _HOST.findall(text):
        yield Fact("reach", line, f"the host `{host.lower()}`")


def installs_in(command: str, line: int) -> Iterator[Fact]:
    """Yield a fact if the command installs a package."""
    if found := re.match(_INSTALLER, command):
        yield Fact("download", line, found[0], mild=True)


def command_facts(command: str, line: int) -> Iterator[Fact]:
    """Yield what a command can do, going by its words. It may be prose or a process's arguments."""
    for capability, pattern in _COMMANDS.items():
        if found := re.search(f"{_START}({pattern})", f"{command} "):
            yield Fact("capability", line, capability, found[1].strip())
    if found := _DOWNLOAD.search(command) or _INSTALL.search(command):
        words = found[found.lastindex or 0].split()
        yield Fact("download", line, " ".join(words), mild=found.re is _INSTALL)
