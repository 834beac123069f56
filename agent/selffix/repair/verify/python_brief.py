"""What the stand-in for a Python host is told of a skill's options: names, never values."""

from collections.abc import Mapping

from pydantic import JsonValue

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.skills.registry import format_of


def python_brief(snapshot: Snapshot, texts: Mapping[str, str], _: Settings) -> JsonValue:
    """`options` are by class, and those of the instance that failed come first."""
    by_class: dict[str, JsonValue] = {
        it.class_name: list(it.names) for it in reversed(snapshot.options) if it.class_name
    }
    return {
        "options": by_class,
        "unheard_of": list(_unheard_of(snapshot, texts[snapshot.file])),
    }


def _unheard_of(snapshot: Snapshot, draft: str) -> list[str]:
    """Options that the draft requires, and that none of the skill's files named before."""
    if draft == snapshot.original:
        return []
    facts = format_of(snapshot.file).facts(snapshot.file, draft)
    required = {fact.name for fact in facts if fact.kind == "option" and not fact.mild}
    return sorted(it for it in required if not any(it in text for text in snapshot.files.values()))
