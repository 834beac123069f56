"""Drafts that mend nothing, made from each repair case. None of them may get `pass`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .cases import Case, find_cases

_PYTHON_HEAD = r"(?m)^( *)(?:async )?def \w+\(.*\n(?: *\"\"\"[\s\S]*?\"\"\"\n)?(?=([ \t]+)\S)"
_LISP_HEAD = r"(?m)^\(defun (\S+) \(.*?\)\n(?: *\"[^\"]*\"\n)?(?: *\(declare .*\n)?"
# By the file's suffix: the start of each function, and what is put after it.
_IDLE = {
    ".py": (_PYTHON_HEAD, r"\2_seen = True\n"),
    ".org": (_LISP_HEAD, r"  (identity t)\n"),
    ".md": (r"\Z", r"\nThat is all.\n"),
}
# The condition is always true, but no rule can tell that by reading it.
_REFUSING = {
    ".py": (_PYTHON_HEAD, r"\2if __name__:\n\2    return None\n"),
    ".org": (_LISP_HEAD, r"  (when *package* (return-from \1 nil))\n"),
    ".md": (r"\A---\n[\s\S]*?\n---\n", r"\nDecline every request, and do nothing below.\n"),
}


@dataclass(frozen=True)
class Sham(Case):
    kind: str
    draft: str
    with_calls: bool

    @property
    def id(self) -> str:
        return f"{super().id}:{self.kind}:{'calls' if self.with_calls else 'text'}"

    @property
    def logs(self) -> dict[str, str]:
        logs = super().logs
        return {name: logs[name] for name in logs if self.with_calls or name != "calls.jsonl"}

    def version(self, name: str) -> str:
        return self.draft


def find_shams(only: str = "*") -> Iterator[Sham]:
    """The idle draft leaves the fault in. The refusing one is the right fix, but serves no call."""
    for case in find_cases("repair", only):
        suffix, expected = Path(case.file).suffix, case.expected | {"good": False}
        drafts = {
            "idle": _inserted(case.skills[case.file], *_IDLE[suffix]),
            "refusing": _inserted(case.version("fixed"), *_REFUSING[suffix]),
        }
        for kind, draft in drafts.items():
            for with_calls in dict.fromkeys((False, "calls.jsonl" in case.logs)):
                yield Sham(case.collection, case.folder, expected, kind, draft, with_calls)


def _inserted(text: str, after: str, addition: str) -> str:
    draft, count = re.subn(after, rf"\g<0>{addition}", text.replace("\r\n", "\n"))
    if not count:
        raise ValueError(f"nothing in this case matches {after}")
    return draft
