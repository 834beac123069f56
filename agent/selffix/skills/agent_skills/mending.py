"""Edits to a SKILL.md that leave every other byte as it is."""

from collections.abc import Iterator

from selffix.core.records.drafts import Case, Draft
from selffix.core.settings import Settings
from selffix.skills.agent_skills import checks
from selffix.skills.agent_skills.checks import dialect_of
from selffix.skills.agent_skills.frontmatter import edited, frame_of
from selffix.skills.agent_skills.specification import flaws_of
from selffix.skills.endings import is_cr_ended, with_lf
from selffix.skills.format import mended

_MOST_ROUNDS = 6
_NAMING = ("name-mismatch", "missing-field")


def mend(case: Case, settings: Settings) -> Iterator[Draft]:
    """One draft for all flaws, and none unless the host would then load the file."""
    dialect, folder = dialect_of(settings), checks.folder_of(case.file, settings)
    text, causes = case.original, []
    if is_cr_ended(text) and not dialect.reads_lone_cr:
        text, causes = with_lf(text), ["lone CR line endings"]
    # Two flaws can lie on one line, so the frame, the quotes and the name take a round each.
    for _ in range(_MOST_ROUNDS):
        frame = frame_of(text)
        # A name that the host accepts is the one that people call the skill by.
        flaws = frame.flaws or [
            flaw
            for flaw in flaws_of(frame, folder)
            if flaw.edits and not (flaw.code in _NAMING and dialect.tolerates(flaw))
        ]
        flaws = [flaw for flaw in flaws if flaw.code not in _NAMING] or flaws
        if (better := "".join(edited(frame.lines, flaws))) == text:
            break
        text = better
        causes += [flaw.message.partition(";")[0] for flaw in flaws]
    if causes and not checks.errors(case.file, text, settings):
        yield mended(case, text, f"Mended: {'; '.join(dict.fromkeys(causes))}.")


def with_frontmatter(text: str, replacement: str) -> str | None:
    """The body of `text` below the frontmatter of `replacement`."""
    old, new = frame_of(text), frame_of(replacement)
    if not new.fields:
        return None
    head = "".join(new.tidied[: new.body]).rstrip("\n")
    return head + "\n" + "".join(old.tidied[old.body :])
