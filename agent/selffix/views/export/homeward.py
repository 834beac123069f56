"""What a proposal made from a bundle's masked files is worth where the real ones are."""

import re
from collections.abc import Sequence

from selffix.core.diff import unified_diff
from selffix.core.records.proposals import Fix

_MASKED = "secrets were masked in this bundle, so never copy the whole file over the skill"


def for_home(fix: Fix, placeholders: Sequence[str]) -> dict[str, str]:
    """The `diff` and `note` to show. The diff's context stops short of any masked line."""
    if not placeholders:
        return {}
    masked = re.compile("|".join(map(re.escape, placeholders)))
    diffs = {lines: unified_diff(fix.file, fix.original, fix.content, lines) for lines in range(4)}
    for lines, diff in reversed(diffs.items()):
        if not masked.search(diff):
            command = "git apply" if lines else "git apply --unidiff-zero"
            return {"diff": diff, "note": f"{_MASKED}; `{command}` takes the diff"}
    note = f"{_MASKED}; the change touches a masked line, so make it by hand"
    # With no masked line to match, the diff would apply, and bring a placeholder with it.
    would_apply = not any(map(masked.search, re.findall(r"(?m)^[- ].*", diffs[3])))
    return {"diff": "" if would_apply else diffs[3], "note": note}
