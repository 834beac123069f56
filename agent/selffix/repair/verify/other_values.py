"""Make up values in the place of a capture's, on which the code that failed may get further."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from selffix.core.captured_values import plain_data, plain_parts
from selffix.core.records.captures import Capture
from selffix.core.records.incidents import Call
from selffix.repair.verify.rewrite import Rewrite
from selffix.repair.verify.variants import substitutes

Values = dict[str, Any]
"""New values by variable, or by a dotted path into one."""

_MOST_OF_A_KIND, _MOST_SWITCHES = 16, 4
_EMPTY_FIELD = re.compile(r"""\A\Z|(?<=[\s,;:=|(\[])(?=[,;:|)\]]|\Z)|(?<=")(?=")""")
_NO_ATTRIBUTE = re.compile(r"object has no attribute '(\w+)'")


def plain_values(capture: Capture, rewrite: Rewrite) -> Iterator[Values]:
    """Yield plain values for what the failing line reads, and for the arguments."""
    frame, old = capture.frames[-1], rewrite.change.old
    line = old.line(frame.line)
    named, plain = set(re.findall(r"\w+", line)), plain_data(capture)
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


def flipped_switches(capture: Capture, rewrite: Rewrite) -> Iterator[Values]:
    """Yield the opposite of each truth value that the draft's new conditions name."""
    conditions = "\n".join(rewrite.added[line] for line in rewrite.branches)
    named = set(re.findall(r"\w+", conditions))
    known = {name: it for name, it in plain_data(capture).items() if name in named}
    known |= plain_parts(capture, named)
    switches = [path for path, it in known.items() if type(it) is bool]
    return ({path: not known[path]} for path in switches[:_MOST_SWITCHES])
