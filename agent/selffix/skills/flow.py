"""How values and control pass through a file, whatever its language."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from selffix.core.regexes import regex
from selffix.core.text import any_lines
from selffix.skills.outline import Outline

_WORD = regex(r"[A-Za-z_][\w-]*")
_ASSIGNED = regex(r"\b([A-Za-z_]\w*)\+?=")
_QUOTED = regex(r""""([^"]*)"|'([^']*)'""")
_PLACEHOLDER = regex(r"\{[^{}]*\}|%\S*[a-z]|\$\w*|~\w|\n")


class Guard(NamedTuple):
    """A condition under which a step runs, or a handler that catches its errors."""

    digest: str
    reads: frozenset[str]
    holds: bool | None
    """Which way the test went. None for a handler around the step."""
    unusual: bool = False
    """That way is taken for a value that is missing, empty or malformed."""


@dataclass(frozen=True, eq=False)
class FlowStep:
    """A simple statement, the head of a compound one, a parameter or an imported name.

    A local name is spelt `function:name`, and a literal key of a name `name[key]`.
    """

    lines: range
    scope: str
    """The function that it is in, with any class. Empty outside of functions."""
    digest: str
    kind: Literal["function", "parameter", "import", "raise", "other"] = "other"
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    """A function's name stands for its result."""
    operands: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Those of `reads` that can cause an error, by `KeyError` or by `KeyError name`."""
    texts: tuple[str, ...] = ()
    """The fixed parts of the messages and error statuses that it spells out."""
    guards: tuple[Guard, ...] = ()
    optional: bool = False
    """Its function can end well without having run it."""
    repeats: bool = False
    gives_up: Literal["returning", "logging"] | None = None
    """It returns an error, or logs one as its function's last act."""


def fixed_parts(message: str) -> list[str]:
    """Return the text between the placeholders of a message."""
    return [part for it in _PLACEHOLDER.split(message) if (part := it.strip(" :.,'\""))]


def overlap(one: str, other: str) -> bool:
    """Whether two names may stand for the same value, as `order` and `order[total]` do."""
    return one == other or one.startswith(f"{other}[") or other.startswith(f"{one}[")


def steps_by_line(text: str, outline: Outline) -> list[FlowStep]:
    """Return the steps of a file as far as its lines and their indentation tell them."""
    steps, may_have_left = [], False
    for number, line in enumerate(any_lines(text), 1):
        if not (code := " ".join(line.split())) or code.startswith(("#", ";")):
            continue
        scope = next((it.name for it in outline.definitions if it.holds(number)), "")
        quoted = (double or single for double, single in _QUOTED.findall(line))
        step = FlowStep(
            lines=range(number, number + 1),
            scope=scope,
            digest=code,
            reads=frozenset(_WORD.findall(line)),
            writes=frozenset(filter(None, (*_ASSIGNED.findall(line), scope))),
            texts=tuple(part for message in quoted for part in fixed_parts(message)),
            optional=may_have_left or line[0].isspace() or bool(re.search(r"&&|\|\||;", code)),
        )
        steps.append(step)
        may_have_left |= bool(re.search(r"\bexit\b(?! +[1-9])", code))
    return steps
