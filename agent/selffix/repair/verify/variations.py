"""Replay a captured failure on other values, on which the code that failed may get further."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from selffix.core.captured_values import plain_data, plain_parts
from selffix.core.records.base import sha256
from selffix.core.records.captures import Capture
from selffix.core.records.incidents import Call
from selffix.core.regexes import regex
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.captured import IMPORT, functions_of
from selffix.repair.verify.checks.ordinary import difference
from selffix.repair.verify.harness import captured_calls, run_test
from selffix.repair.verify.job import NoRecordError
from selffix.repair.verify.rewrite import Rewrite
from selffix.repair.verify.tested import Tested, runs_of_test
from selffix.repair.verify.variants import substitutes

Values = dict[str, Any]
"""New values by variable, or by a dotted path into one."""

_MOST_OF_A_KIND, _MOST_SWITCHES = 16, 4
_MOST_SHOWN, _LONGEST_CASE = 2, 2000
_EMPTY_FIELD = regex(r"""\A\Z|(?<=[\s,;:=|(\[])(?=[,;:|)\]]|\Z)|(?<=")(?=")""")
_NO_ATTRIBUTE = regex(r"object has no attribute '(\w+)'")


def with_variations(tested: Tested, sandbox: Sandbox) -> Tested:
    """Add cases that get through the code that failed, on other values in the captured ones' place.

    They can show that a draft still does the work. Since no host gave them, they reject none.
    Failing that, the draft may at least be seen to try the work, which is noted as a `caveat`.
    """
    snapshot, rewrite = tested.snapshot, tested.rewrite
    capture = captured_calls(snapshot)[0].capture
    assert capture
    plain = plain_data(capture)
    flips = _by_case(_flipped_switches(capture, plain, rewrite))
    others = _by_case(_plain_values(capture, plain, rewrite)) | flips
    codes = {name: _code(values) for name, values in others.items()}
    varied = _tried(codes, tested, sandbox)
    line, file = snapshot.incident and snapshot.incident.line, snapshot.file
    served = [
        it
        for it in (varied.ordinary if varied else ())
        if any(trace.file == file and line in trace.lines.finished for trace in it.original.traces)
    ]
    kept = [it.original.name for it in served if not difference(it)]
    if not varied or len(kept) <= len(served) / 2:
        caveat = "" if served else _caveat(tested, varied, flips)
        return Tested(rewrite, tested.test, tested.runs, tested.captured, caveat)
    shown = {name: code for name, code in codes.items() if name in kept[:_MOST_SHOWN]}
    both = zip(tested.runs, varied.runs, strict=True)
    runs = [a.but(cases=(*a.cases, *b.named(shown))) for a, b in both]
    test = tested.test.but(text=tested.test.text + functions_of(shown))
    return Tested(rewrite, test, runs, tested.captured)


def _code(values: Values) -> str:
    return f"failures[0].replay(**{values!r})"


def _by_case(others: Iterable[Values]) -> dict[str, Values]:
    return {
        f"test_with_plain_values_{sha256(code)[:6]}": values
        for values in others
        if values and len(code := _code(values)) < _LONGEST_CASE
    }


def _tried(codes: dict[str, str], tested: Tested, sandbox: Sandbox) -> Tested | None:
    if not codes:
        return None
    rewrite, text = tested.rewrite, IMPORT + functions_of(codes)
    runs, settings = runs_of_test(rewrite), rewrite.change.settings
    try:
        return Tested(
            rewrite, tested.test, run_test(tested.snapshot, text, runs, sandbox, settings)
        )
    except NoRecordError:
        return None


def _caveat(tested: Tested, varied: Tested | None, flips: dict[str, Values]) -> str:
    """A draft that runs into the logged error has not turned every input away beforehand."""
    if any(map(tested.meets_the_error, tested.shown)):
        return "the draft still runs into the error, and catches it"
    for name, values in flips.items():
        if varied and varied.meets_the_error(name):
            return f"the draft leaves out the work that failed, and would try it with {values}"
    return ""


def _plain_values(capture: Capture, plain: Values, rewrite: Rewrite) -> Iterator[Values]:
    """Yield plain values for what the failing line reads, and for the arguments."""
    frame, old = capture.frames[-1], rewrite.change.old
    line = old.line(frame.line)
    named = set(re.findall(r"\w+", line))
    given = {it: plain[it] for it in plain if it in frame.arguments}
    on_the_line = (it for it in plain if it in named or f"() at {frame.line}:" in it)
    outside = {it: plain[it] for it in on_the_line if it not in given}
    held = {path: it for path, it in plain_parts(capture, named).items() if type(it) is not bool}
    for values in filter(None, (outside, given, held)):
        seed = Call(file=frame.file, function=frame.function, kwargs=values)
        others = [it.kwargs for it in substitutes(seed, f"{line}\n{old.text}")[:_MOST_OF_A_KIND]]
        for it in (*(_with_texts(values, edit) for edit in (_in_ascii, _filled)), *others):
            yield {name: new for name, new in it.items() if new != values[name]}
    incident = rewrite.change.snapshot.incident
    if lacked := _NO_ATTRIBUTE.search(incident.message if incident else ""):
        for owner in re.findall(rf"(?<![\w.])([\w.]+)\.{lacked[1]}\b", line):
            yield from ({f"{owner}.{lacked[1]}": it} for it in ("a", 2, ["2", "3"]))


def _with_texts(value: Any, edit: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(it, edit) for key, it in value.items()}
    if isinstance(value, list):
        return [_with_texts(it, edit) for it in value]
    return edit(value) if isinstance(value, str) else value


def _in_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def _filled(text: str) -> str:
    """With a digit wherever a field is empty."""
    return _EMPTY_FIELD.sub("2", text)


def _flipped_switches(capture: Capture, plain: Values, rewrite: Rewrite) -> Iterator[Values]:
    """Yield the opposite of each truth value that the draft's new conditions name."""
    conditions = "\n".join(rewrite.added[line] for line in rewrite.branches)
    named = set(re.findall(r"\w+", conditions))
    known = {name: it for name, it in plain.items() if name in named}
    known |= plain_parts(capture, named)
    switches = [path for path, it in known.items() if type(it) is bool]
    return ({path: not known[path]} for path in switches[:_MOST_SWITCHES])
