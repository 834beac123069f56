"""Blame an error that a script printed on a line, and tell whether a change could mend it."""

import re
from collections.abc import Iterator
from posixpath import basename, splitext

from tree_sitter import Node

from selffix.core.logtext.outages import (
    CLOSED_PIPE,
    CREDENTIALS,
    Cause,
    blames_credentials,
    cause_in,
    is_closed_pipe,
)
from selffix.core.records.incidents import SCRIPT, Missing
from selffix.core.regexes import regex
from selffix.core.text import source_line

# mypy knows this package only by its folder's name, `sandbox`.
from selffix.runners.node_errors import (  # type: ignore[import-not-found]
    Thrown,
    node_version,
    thrown_in,
)
from selffix.skills.flow import fixed_parts
from selffix.skills.javascript import handlers, outliner, tree
from selffix.skills.javascript.modules import BUILT_IN, is_script, is_typed, package_of
from selffix.skills.near_names import is_slip_for
from selffix.skills.parse_trees import text_of
from selffix.skills.scripts import Crash, Sources, is_worded_by

_SLIPS = ("TypeError", "ReferenceError", "RangeError", "SyntaxError", "AssertionError", "URIError")
_LOADERS_CODE = regex(r"MODULE|IMPORT|PACKAGE|REQUIRE")
_REFUSES = regex(
    r"(?i)usage|invalid|must|require[sd]|missing|unknown|unsupported|\bexpect|please|provide"
    r"|specify|not (?:found|allowed|supported|a|an|valid|exist)\b|no such|too (?:\w+)|empty|refus"
    r"|validation|^(?:Type|Range)Error|\bno \w+ (?:given|found)|\bneeds?\b|already exists"
)
_THROWS = regex(r"\bthrow\b|\breject\(|\bnew \w*Error\(")
_NO_PROGRAM = regex(r"\bspawn(?:Sync)? (\S+) ENOENT|([^\s:]+): (?:command )?not found")
_VARIABLE = regex(r"\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b|\b(?:TOKEN|PASSWORD|SECRET)\b")
_FROM_ENVIRONMENT = r"""(?:process|Bun|Deno)\.env(?:\.get\(["']|\.|\[["'])(\w+)["'\])!]*"""
_NO_TYPESCRIPT = Cause(
    "typescript", "This Node does not run TypeScript. Use Node 22.18 or later, tsx or Bun."
)
_NOT_ALLOWED = Cause("permissions", "The runtime refused access. Check the flags that allow it.")


def crash_in(output: str, script: str | None, sources: Sources) -> Crash | None:
    """Return the failure that the output tells of. `script` is the file of this format that ran."""
    if not (last := thrown_in(output)):
        return None
    chain = [*_chain(last)]
    placed = [(it, place) for it in chain if (place := _place(it, sources))]
    # An error that only wraps a mistake of the skill's own says less than that.
    slips = [pair for pair in placed[1:] if pair[0].type in _SLIPS]
    thrown, (file, line) = next(iter(slips or placed), (last, (script or "", 0)))
    if not file:
        return None
    text = sources.text(file) or ""
    line = line or _only_line_with(thrown, text)
    crash = Crash(
        file=file,
        line=line or None,
        function=None if thrown.unread else _function_at(file, text, line),
        source_line=_code_at(thrown, text, line) or None,
        error_type=thrown.type or "Uncaught",
        message=thrown.message.partition("\nRequire stack:")[0].partition("\nThis file is being")[
            0
        ],
    )
    if _lacks_typescript(thrown, output, file, text):
        return crash._replace(kind="environment", cause=_NO_TYPESCRIPT)
    return _classified(crash, thrown, chain, text, sources)


def _chain(last: Thrown) -> Iterator[Thrown]:
    while last:
        yield last
        last = last.cause


def _place(thrown: Thrown, sources: Sources) -> tuple[str, int] | None:
    found = ((sources.file_at(place.path), place.line) for place in thrown.places)
    return next(((file, line) for file, line in found if file), None)


def _only_line_with(thrown: Thrown, text: str) -> int:
    """Where the error gives no line: the one that spells out what its message is about."""
    said = thrown.message.partition("\n")[0]
    if module := thrown.missing_module:
        clue = re.escape(basename(module)) + "[\"'/]"
    elif quoted := re.search(
        r"""(?:reading|setting) '([\w$]+)'|reason "(.+)"|, \w+ '(.+)'""", said
    ):
        clue = rf"\.{re.escape(quoted[1])}\b" if quoted[1] else re.escape(quoted[2] or quoted[3])
    elif named := re.match(r"(?:.*\)(?=\.))?(\S+) is not \w", said):
        clue = rf"{re.escape(named[1])}\b"
    else:
        clue = r"\bthrow\b|\breject\(" if not thrown.type else "$^"
    lines = [n for n, line in enumerate(text.split("\n"), 1) if line and re.search(clue, line)]
    return lines[0] if len(lines) == 1 or (lines and module) else 0


def _code_at(thrown: Thrown, text: str, line: int) -> str:
    """Node shows TypeScript with blanks for its types, and tsx shows what it has made of it."""
    own = source_line(text, line) if line else ""
    shown = next((it.source for it in thrown.places if it.line == line and it.source), "")
    words = set(re.findall(r"\w+", own))
    is_same = words >= set(re.findall(r"\w+", shown)) and (shown == own or "  " in shown)
    return own if is_same or not shown or len(shown) > 500 else shown


def _function_at(file: str, text: str, line: int) -> str:
    definitions = outliner.definitions(tree.read(file, text))
    around = [it.short_name for it in definitions if it.kind == "function" and it.holds(line)]
    return around[-1] if around else SCRIPT


def _lacks_typescript(thrown: Thrown, output: str, file: str, text: str) -> bool:
    if thrown.code == "ERR_UNKNOWN_FILE_EXTENSION":
        return bool(re.search(r'"\.[cm]?ts"', thrown.message))
    version = node_version(output) or (99, 0)
    is_old = version < (22, 18) or (23, 0) <= version < (23, 6)
    return is_old and thrown.unread and not thrown.code and is_typed(file, text)


def _classified(
    crash: Crash, thrown: Thrown, chain: list[Thrown], text: str, sources: Sources
) -> Crash:
    is_about_export = bool(re.search(r"(?i)export (?:named )?'|provide an export", thrown.message))
    if thrown.unread:
        return crash._replace(kind="load" if is_about_export else "syntax")
    if thrown.missing_module or _LOADERS_CODE.search(thrown.code) or is_about_export:
        cause = _not_installed(thrown, sources)
        return crash._replace(kind="environment" if cause else "load", cause=cause)
    is_meant = _is_meant(crash, thrown, text)
    causes = (_cause_of(it, is_meant and it is thrown, text) for it in reversed(chain))
    if cause := next(filter(None, causes), None) or _unset_variable(crash, text):
        return crash._replace(kind="environment", cause=cause)
    if thrown.type not in _SLIPS and is_closed_pipe(thrown.message):
        return crash._replace(kind="environment", advice=CLOSED_PIPE)
    if is_meant and _REFUSES.search(f"{thrown.type}: {thrown.message}"):
        return crash._replace(kind="rejection")
    return crash


def _is_meant(crash: Crash, thrown: Thrown, text: str) -> bool:
    """Whether the script itself made this error, with words of its own."""
    if thrown.type not in _SLIPS and _THROWS.search(crash.source_line or ""):
        return True
    return is_worded_by(_texts(tree.read(crash.file, text).root), thrown.message)


def _not_installed(thrown: Thrown, sources: Sources) -> Cause | None:
    module = thrown.missing_module or ""
    package = package_of(module)
    if "/node_modules/" in module or (module and thrown.message.count("/node_modules/")):
        package = package or package_of(module.rpartition("/node_modules/")[2]) or module
    elif package:
        own = {splitext(basename(it))[0] for it in sources.files if is_script(it)}
        near = (
            it for it in BUILT_IN if is_slip_for(package, it) or package == it.replace("_", "-")
        )
        declared = (sources.text(it) or "" for it in sources.files if it.endswith("package.json"))
        lacks_dot = is_script(module) and splitext(basename(module))[0] in own
        is_slip = any(near) or lacks_dot
        package = None if is_slip and not any(f'"{package}"' in it for it in declared) else package
    advice = f"Install the npm package {package!r} where the skill runs, or check the spelling."
    return Cause(Missing("package", package).cause, advice) if package else None


def _cause_of(thrown: Thrown, is_meant: bool, text: str) -> Cause | None:
    said = f"{thrown.type}: {thrown.message} {thrown.code}"
    if thrown.type in ("NotCapable", "PermissionDenied") or thrown.code == "ERR_ACCESS_DENIED":
        return _NOT_ALLOWED
    if program := _NO_PROGRAM.search(thrown.message):
        name = program[1] or program[2]
        return Cause(Missing("package", name).cause, f"Install {name} where the agent runs.")
    names = _VARIABLE.findall(thrown.message) if is_meant else []
    if variable := next((it for it in names if it in text and "env" in text), None):
        return _variable(variable)
    if thrown.type in _SLIPS and not re.match(r"fetch failed|error sending", thrown.message):
        return CREDENTIALS if is_meant and blames_credentials(thrown.message) else None
    return cause_in(said)


def _unset_variable(crash: Crash, text: str) -> Cause | None:
    """The line uses a variable of the environment as it is, and that was undefined."""
    member = re.search(r"of undefined \(reading '(\w+)'", crash.message)
    if not (member or re.search(r"Received undefined|from undefined", crash.message)):
        return None
    use = rf"\.{member[1]}\b" if member else r" *[,)]"
    line = crash.source_line or ""
    if direct := re.search(_FROM_ENVIRONMENT + use, line):
        return _variable(direct[1])
    for name in re.findall(rf"(?<![\w$.])([\w$]+){use}", line):
        own = re.escape(name)
        if held := re.search(rf"(?m)\b{own}(?:: *\w+)? *= *{_FROM_ENVIRONMENT} *;?\s*$", text):
            return _variable(held[1])
        if re.search(rf"\b{own}\b[\w\s,]*\}} *= *process\.env\b", text):
            return _variable(name)
    return None


def _variable(name: str) -> Cause:
    advice = f"Set the environment variable {name} for the host."
    return Cause(Missing("variable", name).cause, advice)


def caught_error(output: str, text: str) -> str | None:
    """Return the last line of output, if a handler printed it and the script did not word it."""
    script, last = tree.parsed(text, True), output.strip().rpartition("\n")[2].strip()
    if not last or re.search(r"(?im)^\W*usage\b", output):
        return None
    catching = [handler for _, handler, _ in handlers.handlers(script)]
    printing = [it for it in catching if re.search(r"console\.|\.write\(", text_of(it))]
    own = _texts(script.root).difference(*map(_texts, printing))
    shows = (it for it in printing if re.search(r"\.message\b|\$\{\w+\}|[(,] *e\w*\)", text_of(it)))
    fits = any(not (said := _texts(it)) or any(text in last for text in said) for it in shows)
    return last if fits and not is_worded_by(own, last) else None


def _texts(node: Node) -> set[str]:
    """The fixed parts of the strings in some code."""
    strings = (text_of(it) for it in tree.descendants(node) if it.type == "string_fragment")
    return {part for it in strings for part in fixed_parts(it) if re.search(r"[^\W\d]{2}", part)}
