"""What sandbox/lisp_probe.py is told: the Lisp in each file, and which names may be the host's."""

import re
from collections.abc import Mapping
from itertools import chain

from pydantic import JsonValue

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.verify.wording import LISP_NAME, missing_names
from selffix.skills.lisp.org import code_of
from selffix.skills.registry import format_of, owner_of

_QUALIFIED = re.compile(rf"{LISP_NAME}::?({LISP_NAME})")
_CALLED = re.compile(rf"[(']\s*({LISP_NAME})")
_SPECIAL = re.compile(rf"([*+]){LISP_NAME}\1")
_DEFINED = re.compile(rf"\(def(?:un|macro|generic|var|parameter|constant)\s+({LISP_NAME})")
_REFUSED_KEY = re.compile(r"unknown keyword: :(?:(neuro|symbolic)|probabilistic|deterministic)")
_EVALUATED_DEPENDENCIES = re.compile(r'form: \("[^"]*".*illegal function call')
# Versions of the host differ in what they make of these.
_AMBIGUOUS = re.compile(r":tangle|:dependencies\s+\(|#\+BEGIN_SRC")
_SMALLEST_HEAP_MB = 128


def lisp_brief(snapshot: Snapshot, texts: Mapping[str, str], settings: Settings) -> JsonValue:
    format, missing = format_of(snapshot.file), missing_names(snapshot.incident)
    files = [file for file in texts if owner_of(file) is format]
    old = {file: code_of(file, snapshot.files[file]).lower() for file in files}
    own = set(_DEFINED.findall(old[snapshot.file]))
    borrowed = set(chain.from_iterable(map(_taken_for_granted, old.values()))) - own - missing
    return {
        "files": {
            file: {
                "code": code_of(file, texts[file]),
                "needs": [*sorted(format.uses(file, texts[file], files))],
            }
            for file in files
        },
        "words": [*sorted(set(re.findall(LISP_NAME, old[snapshot.file])))],
        "borrowed": [*sorted(borrowed)],
        "missing": [*sorted(missing)],
        "keys": _generation(snapshot, settings),
        "ambiguous": bool(_AMBIGUOUS.search(snapshot.original)),
        "load_command": settings.lisp.load_command,
        # A full heap is an error that can be reported; the sandbox's own limit just kills.
        "heap_mb": max(settings.limits.memory_mb * 3 // 4, _SMALLEST_HEAP_MB),
    }


def _taken_for_granted(code: str) -> list[str]:
    """Going by the text, as the code may not read. Any other variable would be a local one."""
    special = (found[0] for found in _SPECIAL.finditer(code))
    return [*_QUALIFIED.findall(code), *_CALLED.findall(code), *special]


def _generation(snapshot: Snapshot, settings: Settings) -> str:
    """A host that has refused one generation's `defskill` has said which it is."""
    if settings.lisp.keys != "any" or snapshot.incident is None:
        return settings.lisp.keys
    logged = " ".join(snapshot.incident.message.lower().split())
    if refused := _REFUSED_KEY.search(logged):
        return "probabilistic" if refused[1] else "neuro"
    return "neuro" if _EVALUATED_DEPENDENCIES.search(logged) else "any"
