"""Write exceptions that were logged in another form as the traceback that Python prints."""

import builtins
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from selffix.core.logtext.tracebacks import CROPPED, OPENING, Frame, is_exception_line
from selffix.core.regexes import regex

DEEPEST_GROUP = 10
"""Python prints no deeper either."""
_PACKAGE = regex(r"(?:site|dist)-packages[/\\](\w+)")


@dataclass
class Stack:
    """One exception of a chain."""

    link: str | None = None
    """The sentence that ties it to the exception before."""
    frames: list[Frame] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """Its type and message, and then its notes."""
    members: list[list["Stack"]] = field(default_factory=list)
    """Of a group, the chain of each member."""


def as_traceback(chain: Sequence[Stack], depth: int = 0) -> Iterator[str]:
    """Yield the lines for a chain, whose first exception comes first. `depth` is that of groups."""
    margin = f"{'  ' * depth}| " if depth else ""
    for stack in chain:
        if stack.link:
            yield from (margin + line for line in ("", stack.link, ""))
        if stack.members:
            yield from _group(stack, depth or 1)
        else:
            yield from (margin + line for line in (OPENING, *_body(stack)))


def _group(stack: Stack, depth: int) -> Iterator[str]:
    indent, rule = "  " * depth, "-" * 16
    yield f"{indent}{'+' if depth == 1 else '|'} Exception Group {OPENING}"
    yield from (f"{indent}| {line}" for line in _body(stack))
    for number, member in enumerate(stack.members, 1):
        yield f"{indent}{'+-' if number == 1 else '  '}+{rule} {number} {rule}"
        yield from as_traceback(member, depth + 1)
    yield f"{indent}  +{'-' * 36}"


def _body(stack: Stack) -> Iterator[str]:
    for frame in stack.frames:
        function = f", in {frame.function}" if frame.function else ""
        yield f'  File "{frame.path}", line {frame.line}{function}'
        if source := (frame.source or "") + CROPPED * frame.is_cropped:
            yield f"    {source}"
    if text := "\n".join(stack.lines).strip():
        first, *rest = text.split("\n")
        yield from (_with_module(first, stack.frames), *rest)


def _with_module(line: str, frames: list[Frame]) -> str:
    """These forms leave out the type's module, without which `ReadError` or `error` says little."""
    name = line.partition(":")[0]
    package = _PACKAGE.search(frames[-1].path) if frames else None
    if package and name.isidentifier() and not hasattr(builtins, name):
        return f"{package[1]}.{line}"
    return line if is_exception_line(line) else f"<unknown>.{line}"
