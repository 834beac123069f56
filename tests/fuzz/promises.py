"""What must hold of any text at all, one function for each parser. Any fuzzer can drive them."""

from contextlib import suppress
from pathlib import Path

from selffix.core.errors import RefusedError
from selffix.core.logtext import tracebacks
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import Case, Usage
from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.repair.draft.scope import scopes_of
from selffix.skills.lisp import org, reader
from selffix.skills.registry import format_of

SETTINGS = Settings(skills=Path("/skills"))
SKILL = (
    "def handle(number):\n    return numbr / 2\n\n\ndef other():\n    return 'a' * 40, 'b' * 40\n"
)


def case_of(file, text, kind="syntax", **known):
    incident = Incident(
        id="0", skill="a", file=file, kind=kind, summary="", count=1, repairable=True, **known
    )
    return Case(file=file, files={file: text}, incident=incident, allowance=Usage())


def skill(file, text):
    """It is read, all that is told of it lies inside it, and a mechanical fix parses."""
    format, lines = format_of(file), range(1, text.count("\n") + text.count("\r") + 3)
    problems = format.parse(file, text, SETTINGS)
    assert all(problem.line in lines for problem in problems if problem.line is not None)
    assert format.uses(file, text, [file]) <= {file}
    format.dangling(file, text, [file])
    if not problems and format.name != "python":  # Whose linter is Ruff.
        format.lint({file: text}, SETTINGS)
    definitions = format.outline(file, text).definitions
    assert all(it.first_line <= it.last_line and it.last_line in lines for it in definitions)
    assert all(fact.line in lines for fact in format.facts(file, text))
    for draft in format.mend(case_of(file, text), SETTINGS):
        assert draft.content != text
        assert not format.parse(file, draft.content, SETTINGS)


def lisp_forms(text):
    """Blocks and forms know where they are: a form, cut out, reads as itself."""
    for block in org.all_blocks("skill-a.org", text):
        assert block.first_line == text.count("\n", 0, block.start - 1) + 2
    for form in reader.read_all(text) or ():
        [again] = reader.read_all(text[form.start : form.end])
        assert [it.text for it in again.walk()] == [it.text for it in form.walk()]


def traceback(text):
    assert "".join(tracebacks.split(text)) == text
    found = tracebacks.parse(text)
    assert all(it.type in text and len(it.message) <= tracebacks.MAX_MESSAGE for it in found)
    assert len(set(found)) <= text.count("\n") + 1
    if "\r" not in text:
        assert tracebacks.parse(text.replace("\n", "\r\n")) == found


def reply(text):
    """It is refused, or gives a file that can be saved."""
    for view in scopes_of(case_of("half.py", SKILL, "runtime", function="handle")):
        with suppress(RefusedError):
            assert isinstance(view.file_from(text, Masker(SETTINGS)).encode(), bytes)


def masking(text):
    masker = Masker(SETTINGS)
    assert masker.restore(masker.mask(text)) == text
