"""Find the names that a script uses and that nothing defines."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from selffix.core.regexes import regex
from selffix.skills.javascript.tree import Script, parts
from selffix.skills.near_names import is_slip_for
from selffix.skills.outline import Problem
from selffix.skills.parse_trees import line_of, text_of

OF_COMMONJS = frozenset({"require", "module", "exports", "__dirname", "__filename"})
GLOBALS = frozenset(
    """Array BigInt Boolean Buffer Date Error Function Infinity Intl JSON Map Math NaN Number Object
    Promise Proxy RangeError Reflect RegExp Request Response Set String Symbol SyntaxError
    TextDecoder TextEncoder TypeError URL URLSearchParams arguments atob await btoa
    clearImmediate clearInterval clearTimeout console crypto decodeURI decodeURIComponent
    encodeURI encodeURIComponent escape eval fetch global globalThis isFinite isNaN navigator
    parseFloat parseInt performance process queueMicrotask setImmediate setInterval setTimeout
    structuredClone undefined unescape""".split()  # noqa: SIM905
)
# Code with any of these runs in part elsewhere, such as in a page or a test runner, or makes names.
_OTHER_GLOBALS = regex(
    r"\b(?:window|document|self|chrome|browser|figma|Deno|Bun|playwright|puppeteer|eval)\b"
    r"|\b(?:describe|it|test|define|with) ?\(|\bglobal(?:This)?\b|/\* *(?:globals?|eslint-env) "
    r"|\.evaluate\w*\(|\bdeclare "
)
_FOR_NODE = regex(r"""\A#!|\bprocess\.(?:argv|exit|std)|["'](?:node:\w|(?:fs|path)["'/])""")


def problems(file: str, script: Script) -> list[Problem]:
    """Return a fault for each use of a name that would raise a ReferenceError."""
    return [
        Problem(
            line=line_of(node),
            code="undefined-name",
            message=f"{text_of(node)} is not defined",
            severity="fault",
            name=text_of(node),
        )
        for node in sorted(_undefined(file, script), key=line_of)
    ]


def _undefined(file: str, script: Script) -> Iterator[Node]:
    """Scopes are not told apart. A name may be a global, unless the file is plainly for Node."""
    text = "\n".join(script.lines)
    if script.unread or not _FOR_NODE.search(text):
        return
    known = script.bound | GLOBALS | _excused(script)
    known |= set() if _lacks_require(file, script) else OF_COMMONJS
    is_plain = not _OTHER_GLOBALS.search(text)
    for node in script.references:
        if (name := text_of(node)) in known:
            continue
        if (
            name in OF_COMMONJS
            or (is_plain and name[0].islower())
            or (is_plain and any(len(it) > 4 and is_slip_for(name, it) for it in script.bound))
        ):
            yield node


def _lacks_require(file: str, script: Script) -> bool:
    """Whether it is surely an ES module. Bun gives `require` to all, and tsx to most TypeScript."""
    is_es = file.endswith((".mjs", ".mts")) or (script.is_module and file.endswith(".js"))
    return is_es and not re.match(r"#!.*\bbun", script.lines[0])


def _excused(script: Script) -> set[str]:
    """Names that the script tests with `typeof`, or makes by assigning to them."""
    tested = (it for it in script.all("unary_expression") if text_of(it).startswith("typeof"))
    assigned = () if script.is_module else script.all("assignment_expression")
    return {text_of(parts(it)[0]).strip("()") for it in (*tested, *assigned)}
