"""Read a failure that came with no traceback, and so is known only by its words."""

import re

from selffix.core.records.incidents import Incident
from selffix.skills.registry import FORMATS

_QUALIFIER = re.compile(r"[\w.-]+::?(?=[^\s:])")
_AFTERTHOUGHT = re.compile(r"; expected |#<|\bStream:")
_FEWEST_WORDS = 3


def same_words(seen: str, logged: str) -> bool:
    """A host adds words of its own, breaks lines anywhere, and has its own name in symbols."""
    ours, theirs = _gist(seen), _gist(logged)
    if len(ours) < _FEWEST_WORDS:
        return bool(ours) and ours == theirs
    return f" {' '.join(ours)} " in f" {' '.join(theirs)} "


def missing_names(incident: Incident | None) -> set[str]:
    """What the log says that the host does not have, in lower case."""
    if incident is None or incident.error_type:
        return set()
    return {name for format in FORMATS for name in format.missing_names(incident.message)}


def _gist(message: str) -> list[str]:
    return re.findall(r"\w+", _QUALIFIER.sub("", _AFTERTHOUGHT.split(message)[0]).casefold())
