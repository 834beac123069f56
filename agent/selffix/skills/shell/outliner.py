"""The functions and commands of a shell script, also when it is broken."""

import hashlib
import re
from collections.abc import Iterator

from selffix.core.regexes import regex
from selffix.skills.outline import Definition, Outline, Statement
from selffix.skills.parse_trees import line_of, lines_of, text_of
from selffix.skills.shell.script import Script, read
from selffix.skills.shell.syntax import as_unix
from selffix.skills.size import studied

_FUNCTION = regex(r"([ \t]*)(?:function +([\w:.-]+)(?: *\(\))?|([\w:.-]+) *\(\))\s*(?:[{(]|$)")
_GENERATED = regex(r"^#.*(?:@generated|generated\b.{0,200}do not edit)", re.I | re.M)
_PUNCTUATION = {"{", "}", "(", ")", "then", "else", "fi", "do", "done", ";;", "esac"}
_HEADER_LINES = 5


def outline(text: str) -> Outline:
    """Return the outline of a shell script."""
    script = read(studied(as_unix(text)))
    lines, quoted = script.lines, _quoted_lines(script)
    code = {
        number: line
        for number, (line, bare) in enumerate(zip(lines, script.code_lines, strict=True), 1)
        if bare.strip() or number in quoted or (number == 1 and line.startswith("#!"))
    }
    return Outline(
        definitions=tuple(_functions(script)),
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
    """Return `text` with the function `name` replaced; None if either text lacks it."""
    lines = text.split("\n")
    old = next((it for it in _functions(read(text)) if it.name == name), None)
    new = next((it for it in _functions(read(replacement)) if it.name == name), None)
    if not (old and new):
        return None
    lines[old.span] = replacement.strip("\n").split("\n")
    return "\n".join(lines)


def _functions(script: Script) -> list[Definition]:
    spans = {
        line_of(node): (text_of(node.child_by_field_name("name")), lines_of(node)[-1])
        for node in script.nodes
        if node.type == "function_definition" and not node.has_error
    }
    if script.unread:
        spans = dict(_by_layout(script)) | spans
    return [
        Definition(name=name, kind="function", first_line=first, last_line=last, public=True)
        for first, (name, last) in sorted(spans.items())
    ]


def _by_layout(script: Script) -> Iterator[tuple[int, tuple[str, int]]]:
    """The first line, name and last line of each function, for those that do not parse."""
    quoted = _quoted_lines(script)
    commands = {n: line for n, line in enumerate(script.lines, 1) if n not in quoted}
    starts = {n: found for n, line in commands.items() if (found := _FUNCTION.match(line))}
    beyond = len(script.lines) + 1
    for first, found in starts.items():
        indent, last = found[1], first
        if not commands[first].rstrip().endswith("}"):
            later = (n for n in range(first + 1, beyond) if n in starts)
            end = next((n for n in later if len(starts[n][1]) <= len(indent)), beyond)
            closers = (indent + "}", indent + ")")
            inside = range(first + 1, end)
            last = next((n for n in inside if commands.get(n, "").startswith(closers)), end - 1)
        yield first, (found[2] or found[3], last)


def _quoted_lines(script: Script) -> set[int]:
    """Those that start inside a here-document, or inside a string of a script that parses."""
    kinds = ["heredoc_redirect", *([] if script.unread else ["string", "raw_string"])]
    return {line for node in script.nodes if node.type in kinds for line in lines_of(node)[1:]}
