"""Mend a SKILL.md's frontmatter, leaving every other byte as it is."""

from collections.abc import Iterator

from selffix.core.records.drafts import Case, Draft
from selffix.core.settings import Settings
from selffix.skills.agent_skills import checks
from selffix.skills.agent_skills.dialects import dialect_of
from selffix.skills.agent_skills.frontmatter import edited, find_frontmatter
from selffix.skills.agent_skills.specification import violations_of
from selffix.skills.endings import is_cr_ended, with_lf
from selffix.skills.format import mended

_MOST_ROUNDS = 6
_NAMING = ("name-mismatch", "missing-field")


def mend(case: Case, settings: Settings) -> Iterator[Draft]:
    """Yield one draft that mends all violations, if the host would then load the file."""
    dialect, folder = dialect_of(settings), checks.folder_of(case.file, settings)
    text, causes = case.original, []
    if is_cr_ended(text) and "lone-cr" not in dialect.overlooks:
        text, causes = with_lf(text), ["lone CR line endings"]
    # Two violations can lie on one line, so delimiters, quotes and name take a round each.
    for _ in range(_MOST_ROUNDS):
        frontmatter = find_frontmatter(text)
        # A name that the host accepts is the one that people call the skill by.
        accepted = {*_NAMING} - {it.code for it in checks.errors(case.file, text, settings)}
        violations = frontmatter.violations or [
            violation
            for violation in violations_of(frontmatter, folder)
            if violation.edits and violation.code not in accepted
        ]
        violations = [
            violation for violation in violations if violation.code not in _NAMING
        ] or violations
        if (better := "".join(edited(frontmatter.lines, violations))) == text:
            break
        text = better
        causes += [violation.message.partition(";")[0] for violation in violations]
    if causes and not checks.errors(case.file, text, settings):
        yield mended(case, text, f"Mended: {'; '.join(dict.fromkeys(causes))}.")


def with_frontmatter(text: str, replacement: str) -> str | None:
    """Return the body of `text` below the frontmatter of `replacement`."""
    old, new = find_frontmatter(text), find_frontmatter(replacement)
    if not new.fields:
        return None
    head = "".join(new.tidied[: new.body]).rstrip("\n")
    return head + "\n" + "".join(old.tidied[old.body :])
