"""The input of sandbox/lisp_probe.py: each file's Lisp, and which names may be the host's."""

import re
from collections.abc import Mapping
from itertools import chain

from pydantic import JsonValue

from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.skills.lisp import skills
from selffix.skills.lisp.conditions import missing_names
from selffix.skills.lisp.org import code_of

_NAME = r"""[^\s()'`,";:]+"""
_QUALIFIED = regex(rf"{_NAME}::?({_NAME})")
_CALLED = regex(rf"[(']\s*({_NAME})")
_SPECIAL = regex(rf"([*+]){_NAME}\1")
_DEFINED = regex(rf"\(def(?:un|macro|generic|var|parameter|constant)\s+({_NAME})")
_REFUSED_KEY = regex(r"unknown keyword: :(?:(neuro|symbolic)|probabilistic|deterministic)")
_EVALUATED_DEPENDENCIES = regex(r'form: \("[^"]*".*illegal function call')
# Versions of the host differ in what they make of these.
_AMBIGUOUS = regex(r":tangle|:dependencies\s+\(|#\+BEGIN_SRC")
_SMALLEST_HEAP_MB = 128


def probe_input(snapshot: Snapshot, texts: Mapping[str, str], settings: Settings) -> JsonValue:
    """Return the input for one run. `texts` are the Lisp files as that run has them."""
    files, incident = list(texts), snapshot.incident
    missing = missing_names(incident.message) if incident and not incident.error_type else set()
    old = {file: code_of(file, snapshot.files[file]).lower() for file in files}
    own = set(_DEFINED.findall(old[snapshot.file]))
    borrowed = set(chain.from_iterable(map(_free_names, old.values()))) - own - missing
    return {
        "files": {
            file: {
                "code": code_of(file, texts[file]),
                "needs": [*sorted(skills.uses(file, texts[file], files))],
            }
            for file in files
        },
        "words": [*sorted(set(re.findall(_NAME, old[snapshot.file])))],
        "borrowed": [*sorted(borrowed)],
        "missing": [*sorted(missing)],
        "keys": _generation(snapshot, settings),
        "ambiguous": bool(_AMBIGUOUS.search(snapshot.original)),
        "load_command": settings.lisp.load_command,
        # A full heap is an error that can be reported; the sandbox's own limit just kills.
        "heap_mb": max(settings.limits.memory_mb * 3 // 4, _SMALLEST_HEAP_MB),
    }


def _free_names(code: str) -> list[str]:
    """Called, qualified and special names, found by pattern since the code may not read."""
    special = (found[0] for found in _SPECIAL.finditer(code))
    return [*_QUALIFIED.findall(code), *_CALLED.findall(code), *special]


def _generation(snapshot: Snapshot, settings: Settings) -> str:
    """Which `defskill` keys the host takes. A logged refusal of one set shows the other."""
    if settings.lisp.keys != "any" or snapshot.incident is None:
        return settings.lisp.keys
    logged = " ".join(snapshot.incident.message.lower().split())
    if refused := _REFUSED_KEY.search(logged):
        return "probabilistic" if refused[1] else "neuro"
    return "neuro" if _EVALUATED_DEPENDENCIES.search(logged) else "any"
