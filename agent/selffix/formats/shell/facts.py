"""The facts of a shell script, told line by line."""

import re
from collections.abc import Iterator

from selffix.formats.facts import Fact, Kind
from selffix.formats.shell.outliner import outline
from selffix.formats.shell.syntax import as_unix
from selffix.formats.vocabulary import command_facts, hosts_in

_SIGNS: dict[Kind, str] = {
    "catch-all": r"\|\| *(?:true\b|:(?!\S)|(?:exit|return) +0)|\bset +\+e|\btrap +(?:''|\"\") +ERR",
    "silence": r"(?:2|&)> */dev/null|> */dev/null +2>&1",
    "refusal": r"\b(?:exit|return) +[1-9]|\bset +-[a-z]*e|\bpipefail\b|\$\{\w+:?\?",
    "alarm": r">&2|\blogger\b",
    "dead": r"^exit +0\b(?=\s*\n\s*[^\s#])|\bif +(?:true|false)\b",
}
_COMPARED = re.compile(r"""(?:\s[=!]?=|-eq|-ne) +(?:"([^"$]*)"|'([^']*)'|([\w.-]+))""")
_WRITE = re.compile(r"(?:^|[^<>=&-])>>? *[\"']?(?!/dev/)[~/$][^\s;]*|\btee +")
_IDLE = re.compile(r"[^{]*\{\s*(?::|true|return(?: +0)?)\s*;?\s*\}\s*")


def facts(text: str) -> Iterator[Fact]:
    script = re.sub(r"(?m)(?:^|(?<=\s))#.*", "", as_unix(text))
    for kind, sign in _SIGNS.items():
        line, counted = 1, 0
        for found in re.finditer(sign, script, re.M):
            line, counted = line + script.count("\n", counted, found.start()), found.start()
            # `grep ... || true` is how a script under `set -e` says that no match is no failure.
            yield Fact(kind, line, " ".join(found[0].split()), f"`{found[0]}`", mild=True)
    lines = script.split("\n")
    for number, code in enumerate(lines, 1):
        yield from _line_facts(code, number)
    for function in outline(text).definitions:
        if _IDLE.fullmatch("\n".join(lines[function.span])):
            yield Fact("stub", function.first_line, function.name)


def _line_facts(code: str, line: int) -> Iterator[Fact]:
    yield from hosts_in(code, line)
    yield from command_facts(re.sub(r"""\becho +(?:"[^"$`]*"|'[^']*')""", "", code), line)
    yield from (Fact("compared", line, "".join(it)) for it in _COMPARED.findall(code))
    if _WRITE.search(code):
        yield Fact("power", line, "write", "a redirection")
    shape = re.sub(r"\b\d+\b|-(?:eq|ne|[lg][te])\b", "#", code.strip())
    yield Fact("setting", line, shape, code.strip())
