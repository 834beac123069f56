"""The functions and commands of a shell script, told by its layout, so also when it is broken."""

import hashlib
import re
from collections.abc import Iterator

from selffix.formats.outline import Definition, Outline, Statement
from selffix.formats.shell.syntax import as_unix

_FUNCTION = re.compile(r"([ \t]*)(?:function +([\w:.-]+)(?: *\(\))?|([\w:.-]+) *\(\))\s*(?:[{(]|$)")
_HEREDOC = re.compile(r"""(?<!<)<<-? *['"\\]?([A-Za-z_]\w*)""")
_GENERATED = re.compile(r"^#.*(?:@generated|generated\b.{0,200}do not edit)", re.I | re.M)
_PUNCTUATION = {"{", "}", "(", ")", "then", "else", "fi", "do", "done", ";;", "esac"}
_HEADER_LINES = 5


def outline(text: str) -> Outline:
    lines = as_unix(text).split("\n")
    code = {n: line for n, line in enumerate(lines, 1) if not re.match(r"\s*(?:#(?!!)|$)", line)}
    return Outline(
        definitions=tuple(_functions(lines)),
        generated=bool(_GENERATED.search("\n".join(lines[:_HEADER_LINES]))),
        # A space can change what a command means, so only blank lines and comments are layout.
        digest=hashlib.sha256("\n".join(code.values()).encode()).hexdigest(),
        statements=tuple(
            Statement(line=number, digest=" ".join(line.split()))
            for number, line in code.items()
            if line.strip() not in _PUNCTUATION
        ),
    )


def splice(text: str, name: str, replacement: str) -> str | None:
    lines, offered = text.split("\n"), replacement.split("\n")
    old = next((it for it in _functions(lines) if it.name == name), None)
    new = next((it for it in _functions(offered) if it.name == name), None)
    if not (old and new):
        return None
    lines[old.span] = replacement.strip("\n").split("\n")
    return "\n".join(lines)


def _functions(lines: list[str]) -> Iterator[Definition]:
    commands = dict(_outside_heredocs(lines))
    starts = {n: found for n, line in commands.items() if (found := _FUNCTION.match(line))}
    for first, found in starts.items():
        indent, last = found[1], first
        if not commands[first].rstrip().endswith("}"):
            later = (n for n in range(first + 1, len(lines) + 1) if n in starts)
            siblings = (n for n in later if len(starts[n][1]) <= len(indent))
            end = next(siblings, len(lines) + 1)
            closers = (indent + "}", indent + ")")
            inside = range(first + 1, end)
            last = next((n for n in inside if commands.get(n, "").startswith(closers)), end - 1)
        name = found[2] or found[3]
        yield Definition(name=name, kind="function", first_line=first, last_line=last, public=True)


def _outside_heredocs(lines: list[str]) -> Iterator[tuple[int, str]]:
    end = ""
    for number, line in enumerate(lines, 1):
        if end:
            end = "" if line.strip() == end else end
            continue
        yield number, line
        if not line.lstrip().startswith("#") and (found := _HEREDOC.search(line)):
            end = found[1]
