"""Read an exception and spell it out, without running any code of a skill's."""

from __future__ import annotations

import opcode
from types import FunctionType

from selffix.capture.values import place_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any

    from selffix.capture.frames import Skills

MOST_LINKS, _MOST_LINES, _MESSAGE_CHARS = 8, 40, 2000
_CAUSE = "The above exception was the direct cause of the following exception:"
_CONTEXT = "During handling of the above exception, another exception occurred:"
_traceback, _cause, _context, _suppressed = (
    vars(BaseException)[f"__{it}__"].__get__
    for it in ("traceback", "cause", "context", "suppress_context")
)


def text_of(skills: Skills, error: BaseException) -> str:
    """Return the traceback as Python prints it. Its own formatter would run a skill's code."""
    parts, chain = [], chain_of(error)
    for link, later in zip(chain, [None, *chain]):
        parts.append("" if later is None else _CAUSE if _cause(later) is link else _CONTEXT)
        entries = entries_of(link)[-_MOST_LINES:]
        lines = [_line(skills, it, it is entries[-1]) for it in entries]
        if isinstance(link, SyntaxError) and link.filename:
            place = f'  File "{link.filename}", line {link.lineno}'
            lines.append(f"{place}\n    {(link.text or '').strip()}")
        kind = type(link)
        owner = "" if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}."
        last = ": ".join(filter(None, (owner + kind.__qualname__, message_of(skills, link))))
        parts.append("\n".join(["Traceback (most recent call last):", *lines, last]))
    return "\n\n".join(reversed(parts[1:])).encode(errors="backslashreplace").decode() + "\n"


def _line(skills: Skills, entry: TracebackType, is_last: bool) -> str:
    code, number = entry.tb_frame.f_code, entry.tb_lineno or 0
    source = "raise" if is_last and operation_at(entry) == "RAISE_VARARGS" else ""
    if skills.owns(entry.tb_frame):
        line = b"".join(skills.source_of(code).lines[number - 1 : number])
        source = line.decode(errors="replace").strip("\ufeff").strip()
    place = f'  File "{code.co_filename}", line {number}, in {code.co_name}'
    return f"{place}\n    {source}" if source else place


def message_of(skills: Skills, error: BaseException) -> str:
    """Return its message, or the plain part of it if the rest is for a skill's code to spell."""
    spell = next(vars(it)["__str__"] for it in type.mro(type(error)) if "__str__" in vars(it))
    args = vars(BaseException)["args"].__get__(error)
    own = type(spell) is FunctionType and skills.file_of(spell.__code__.co_filename)
    if own or not all(_is_plain(skills, it) for it in args):
        return ", ".join(it for it in args if type(it) is str)[:_MESSAGE_CHARS]
    try:
        return str(error.msg if isinstance(error, SyntaxError) else error)[:_MESSAGE_CHARS]
    except Exception:  # noqa: BLE001 - as Python has it
        return "<exception str() failed>"


def _is_plain(skills: Skills, value: Any) -> bool:
    """Whether spelling it is unlikely to call a method of a skill's."""
    kind = type(value)
    if any(kind is it for it in (tuple, list, set, frozenset, dict)):
        return all(_is_plain(skills, it) for it in (value.items() if kind is dict else value))
    is_own = "file" in place_of(kind, skills)
    spelt = (name in vars(it) for it in type.mro(kind)[:-1] for name in ("__str__", "__repr__"))
    return not (is_own and any(spelt))


def operation_at(entry: TracebackType) -> str:
    """Return the name of the instruction at which an entry's frame stood."""
    return opcode.opname[entry.tb_frame.f_code.co_code[max(entry.tb_lasti, 0)]]


def entries_of(error: BaseException) -> list[TracebackType]:
    """Return the entries of its traceback, outermost first."""
    entries, entry = [], _traceback(error)
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    return entries


def chain_of(error: Any) -> list[BaseException]:
    """Return the error and those behind it, the latest first."""
    chain: list[BaseException] = []
    while error is not None and len(chain) < MOST_LINKS:
        chain.append(error)
        cause = _cause(error)
        error = _context(error) if cause is None and not _suppressed(error) else cause
    return chain
