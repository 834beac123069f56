"""The input of sandbox/python_probe.py: the names of a skill's options, never their values."""

from collections.abc import Mapping

from pydantic import JsonValue

from selffix.core.records.verdicts import Snapshot
from selffix.skills.python.facts import facts


def probe_input(snapshot: Snapshot, texts: Mapping[str, str]) -> JsonValue:
    """Return the input for one run. Of a class's instances, the one that failed gives `options`."""
    by_class: dict[str, JsonValue] = {
        it.class_name: list(it.names) for it in reversed(snapshot.options) if it.class_name
    }
    return {
        "options": by_class,
        "unheard_of": list(_unheard_of(snapshot, texts)),
    }


def _unheard_of(snapshot: Snapshot, texts: Mapping[str, str]) -> list[str]:
    """Options that the draft requires, and that none of the skill's files named before."""
    changed = (file for file, text in texts.items() if text != snapshot.files.get(file, text))
    found = (fact for file in changed if file.endswith(".py") for fact in facts(texts[file]))
    required = {fact.name for fact in found if fact.kind == "option" and not fact.mild}
    return sorted(it for it in required if not any(it in text for text in snapshot.files.values()))
