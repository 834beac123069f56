"""Relate the files of one skill that read the same data, so that one change in it gets one fix."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from selffix.core.logtext.headers import OWN_LOGGER
from selffix.core.records.incidents import Incident
from selffix.core.regexes import regex
from selffix.detect.diagnose.grouping import MAX_ENTRIES
from selffix.skills.catalog import Catalog
from selffix.skills.data_files import is_fixture

TOGETHER = timedelta(minutes=5)
"""Each part of a skill may poll in its own time."""
_MOST_LINES, _LONGEST_LINE = 12, 160
_WRONG_SHAPE = ("KeyError", "IndexError", "TypeError", "AttributeError", "ValueError")
_HOLDER = regex(r"(?<![\w.])\w+(?:\.\w+)+?(?=\[|\.get\()")
_KEY = regex(r"""(?:\[|\.get\()['"]([^'"\n]+)['"]""")


def other_readers(incident: Incident, catalog: Catalog) -> str | None:
    """Return a note of the lines in the skill's other files that read what this one failed on.

    A host may stop at the first of them that fails, so the log need not show the rest.
    """
    read = _data_read(incident)
    if not (read and incident.file and (skill := catalog.skill_of(incident.file))):
        return None
    files = [it for it in skill.files if it != incident.file and catalog.owner(it)]
    found = [
        (-len(shared), file, number, line.strip()[:_LONGEST_LINE])
        for file in files
        if catalog.holds(file) and not is_fixture(file)
        for number, line in enumerate((catalog.text(file) or "").split("\n"), 1)
        if (shared := read & _data_in(line))
    ]
    lines = [f"{file}, line {n}: {code}" for _, file, n, code in sorted(found)[:_MOST_LINES]]
    lead = f"{OWN_LOGGER}: these lines read the same data, and may need the same change:"
    return "\n".join([lead, *lines]) if lines else None


def is_part_of(whole: Incident, part: Incident, catalog: Catalog) -> bool:
    """Whether two files of one skill began to fail together, on the same data."""
    if part.id in whole.parts:
        return True
    if not (whole.file and part.file and _data_read(whole) & _data_read(part)):
        return False
    if whole.file == part.file or catalog.skill_file(whole.file) != catalog.skill_file(part.file):
        return False
    if part.file in whole.affected and whole.parts:
        return True  # One platform may have many entities, and some poll seldom.
    first, second = whole.first_seen, part.first_seen
    return abs(first - second) <= TOGETHER if first and second else first == second


def with_part(whole: Incident, part: Incident) -> Incident:
    """Return the incident that also stands for `part`. Its own place and count stay."""
    evidence = () if part.id in whole.parts else part.evidence[:1]
    return whole.but(
        parts=tuple(dict.fromkeys((*whole.parts, part.id))),
        entries=tuple(dict.fromkeys((*whole.entries, *part.entries)))[:MAX_ENTRIES],
        affected=tuple(sorted({*whole.affected, *part.affected})),
        evidence=(*whole.evidence, *evidence)[:MAX_ENTRIES],
    )


def joined(incidents: Iterable[Incident], catalog: Catalog) -> list[Incident]:
    """Return the incidents, with each one that is part of an earlier one folded into that."""
    kept: dict[str, Incident] = {}
    by_skill: dict[str | None, list[str]] = defaultdict(list)
    for new in incidents:
        earlier = by_skill[new.skill] if _data_read(new) else []
        if id := next((id for id in earlier if is_part_of(kept[id], new, catalog)), None):
            kept[id] = with_part(kept[id], new)
        else:
            kept[new.id] = new
            earlier.append(new.id)
    return list(kept.values())


def _data_read(incident: Incident) -> set[str]:
    """What the failing line looks into, such as `self.device.data`, and the key that it missed."""
    if not (incident.repairable and incident.kind == "runtime"):
        return set()
    if incident.error_type not in _WRONG_SHAPE or not incident.source_line:
        return set()
    missed = {incident.message} if incident.error_type == "KeyError" else set()
    return {*_HOLDER.findall(incident.source_line), *missed & _data_in(incident.source_line)}


def _data_in(line: str) -> set[str]:
    return {*_HOLDER.findall(line), *map(repr, _KEY.findall(line))}
