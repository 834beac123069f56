"""Tell a word of `pain.words` that reports a failure from one that merely occurs."""

import re
from collections.abc import Sequence

from selffix.core.regexes import regex
from selffix.core.settings.hosts import Pain

SEVERE = frozenset({"ERROR", "ERR", "EXCEPTION", "CRITICAL", "CRIT", "FATAL", "SEVERE"})
CALM = frozenset({"INFO", "NOTICE", "SUCCESS"})
VERBOSE = frozenset({"DEBUG", "TRACE"})

_DENIED_BEFORE = regex(r"\b(?:no|not|0|zero|without|never|none|nothing)(?: \w+)? $", re.I)
_DENIED_AFTER = regex(
    r"""['"]?\s*[=:]\s*(?:0(?![\w.])|none\b|null\b|nil\b|false\b|""|''|\[\])"""
    r"| (?:rate|count|log|handler|handling|level|reporting)s?\b",
    re.IGNORECASE,
)
PLAIN_DENIALS = ("=0", "=None", "=null", "=false", ": 0", '": 0', '":0', '": null', '":null')
"""The commonest of those, as they stand in a raw line."""
_BUILT_IN = frozenset(word.casefold() for word in Pain().words)


class PainWords:
    """Finds the words in a record, except in paths and in denials such as "no errors"."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = [word.casefold() for word in words if word.strip()]
        choices = "|".join(map(re.escape, sorted(self._words, key=len, reverse=True)))
        # Not as part of a path, a file name or an identifier.
        self._pattern = re.compile(rf"(?<![\w./\\-])(?:{choices})(?![\w/\\-]|\.\w)", re.IGNORECASE)

    def suggest_failure(self, text: str, level: str | None) -> bool:
        """Whether the record may be a failure. A severe level counts as the word ERROR."""
        if level in SEVERE and "error" in self._words:
            return True
        found = self._found(text)
        return (
            any(word not in ("error", "Error") for word in found) if level in CALM else bool(found)
        )

    def needs_skill(self, text: str, level: str | None) -> bool:
        """Whether the record counts only if it names a skill, as built-in words are common."""
        return level in CALM and all(word.casefold() in _BUILT_IN for word in self._found(text))

    def _found(self, text: str) -> list[str]:
        folded = text.casefold()
        if not any(word in folded for word in self._words):
            return []
        return [
            match[0]
            for match in self._pattern.finditer(text)
            if not _DENIED_BEFORE.search(text[max(0, match.start() - 30) : match.start()])
            and not _DENIED_AFTER.match(text, match.end())
        ]
