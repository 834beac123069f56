"""Problems of a file that reads: what would stop its load, fail later, or suit only some hosts."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.text import left_of, line_at
from selffix.skills.lisp import defskill, org, skills
from selffix.skills.lisp.names import KnownFunctions, defined_in, is_unmistakable
from selffix.skills.lisp.reader import Form, read_all
from selffix.skills.lisp.shapes import Flaw, flaws_of
from selffix.skills.lisp.syntax import block_problems
from selffix.skills.lisp.walker import calls
from selffix.skills.outline import Problem, Severity

_MOST_FLAWS = 10_000
_DEFSKILL = regex(r"(?im)^[ \t]*\((?:[\w.-]+::?)?defskill\s")


def lint(texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
    """Return the problems of each file, by line."""
    defined = defined_in(texts.values())
    found = {file: _problems(file, text, defined, settings) for file, text in texts.items()}
    for file, problem in skills.cycles(texts):
        found[file].append(problem)
    return {file: sorted(found[file], key=lambda problem: problem.line or 0) for file in found}


def _problems(file: str, text: str, defined: set[str], settings: Settings) -> list[Problem]:
    blocks = org.blocks(file, text)
    forms = [(form, block) for block in blocks for form in read_all(block.code) or ()]
    names = KnownFunctions([form for form, _ in forms], defined)
    problems = [*_loading(file, text, [form for form, _ in forms])]
    loaded = set(blocks)
    asides = [block for block in org.all_blocks(file, text) if block not in loaded]
    for block in (*blocks, *(aside for aside in asides if aside.tangle != "no")):
        problems += _portability(block)
    for problem in block_problems(asides):
        message = f"{problem.message}; older hosts load this block too"
        problems.append(problem.but(message=message, severity="warning"))
    flaws = (
        _problem(flaw, block, severity)
        for form, block in forms
        for flaw, severity in _flaws(form, names, settings)
    )
    return [*problems, *islice(flaws, _MOST_FLAWS)]


def _loading(file: str, text: str, forms: list[Form]) -> Iterator[Problem]:
    if skills.ends_in_dependencies(text):
        message = "a last `#+DEPENDS_ON:` line without a newline hangs the host's boot"
        yield Problem(line=text.count("\n") + 1, code="final-newline", message=message)
    if next(defskill.registrations(forms), None):
        return
    if not org.blocks(file, text):
        other = re.search(r"(?i)#\+begin_src", text)
        line = line_at(text, other.start()) if other else 1
        message = "there is no `#+begin_src lisp` block, so the host finds no code"
        yield Problem(line=line, code="no-code", message=message)
    elif outside := _DEFSKILL.search(text):
        message = "this `defskill` is not in code that the host reads, so nothing is registered"
        yield Problem(line=line_at(text, outside.start()), code="no-defskill", message=message)
    else:
        message = "there is no `defskill`, so the file registers no skill"
        yield Problem(line=None, code="no-defskill", message=message, severity="warning")


def _portability(block: org.SourceBlock) -> Iterator[Problem]:
    remarks = []
    if block.unclosed:
        remarks.append(("end-marker", "this block has no `#+end_src`; text after it becomes code"))
    lower = block.opening.startswith("#+begin_src lisp") and "#+END" not in block.closing
    if block.opening and not lower:
        remarks.append(("marker-case", "the latest host sees only markers in lower case"))
    if block.tangle and ("no" in block.tangle or "/tests" in block.tangle):
        remarks.append(("tangle", f"the latest host skips a block with `:tangle {block.tangle}`"))
    for code, message in remarks:
        yield Problem(line=block.first_line - 1, code=code, message=message, severity="warning")


def _flaws(
    form: Form, names: KnownFunctions, settings: Settings
) -> Iterator[tuple[Flaw, Severity]]:
    for registration in defskill.registrations([form]):
        yield from ((it, "error") for it in defskill.key_flaws(registration, settings.lisp.keys))
    for call in calls(form, names.macros):
        if call.head not in names.local:
            for flaw in flaws_of(call):
                # The compiler only notes a flaw inside a function; one in the definition stops it.
                yield flaw, "error" if call is form and flaw.code != "quote" else "fault"
        for symbol, meant in names.misspelt_in(call):
            sure = is_unmistakable(symbol.name, meant)
            verdict = "is not defined" if sure else "may be undefined"
            message = f"`{symbol.name}` {verdict}; did you mean `{meant}`?"
            yield Flaw(symbol, "undefined", message), "fault" if sure else "warning"


def _problem(flaw: Flaw, block: org.SourceBlock, severity: Severity) -> Problem:
    start = flaw.form.start
    return Problem(
        line=block.line_at(start),
        column=len(left_of(block.code, start)),
        code=flaw.code,
        message=flaw.message,
        severity=severity,
        name=flaw.form.name if flaw.code == "undefined" else None,
    )
