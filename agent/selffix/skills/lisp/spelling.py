"""Respell a function, where a failure names it and only one other can be meant."""

from selffix.core.records.drafts import Case
from selffix.core.regexes import regex
from selffix.skills.lisp import org
from selffix.skills.lisp.edits import Edit
from selffix.skills.lisp.names import (
    KnownFunctions,
    defined_in,
    functions_named,
    is_counterpart,
    is_unmistakable,
)
from selffix.skills.lisp.reader import read_all
from selffix.skills.lisp.walker import calls
from selffix.skills.near_names import means_something_else

_LOGGED = regex(r"(?i)function\s+(\S+)\s+is\s+undefined|undefined\s+function:?\s+(\S+)")
_SCANNED = regex(r"`(\S+)` is not defined")


def respellings(case: Case, text: str) -> list[Edit]:
    """Return the edits that respell it, last first. `text` is the file with its syntax mended."""
    blocks = org.blocks(case.file, text)
    forms = [(form, block) for block in blocks for form in read_all(block.code) or ()]
    names = KnownFunctions([form for form, _ in forms], defined_in(case.files.values()))
    meant = _meant(f"{case.incident.message} {case.incident.summary}", names)
    edits = [
        Edit(block.start + it.start, block.start + it.end, meant[it.name], "undefined", cause)
        for form, block in forms
        for call in calls(form, names.macros)
        for it in functions_named(call)
        if it.name in meant
        for cause in [f"`{it.name}` is a misspelling of `{meant[it.name]}`"]
    ]
    return sorted(edits, reverse=True)


def _meant(complaint: str, names: KnownFunctions) -> dict[str, str]:
    """Only the host knows that a name is undefined; a scan merely suspects it."""
    logged = {"".join(it).rpartition(":")[2].lower() for it in _LOGGED.findall(complaint)}
    return {
        name: near
        for name in (*logged, *_SCANNED.findall(complaint))
        if (near := names.meant_by(name))
        and (is_unmistakable(name, near) or (name in logged and _is_slip(name, near)))
    }


def _is_slip(name: str, near: str) -> bool:
    return not (is_counterpart(name, near) or means_something_else(name, near))
