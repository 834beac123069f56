"""Judge a script's syntax. Where tree-sitter objects, Node has the last word if it can be asked."""

import subprocess
from functools import lru_cache
from pathlib import Path

from selffix.core.errors import UsageError
from selffix.core.node import files_of, find_node
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.text import with_unix_endings
from selffix.skills.javascript.modules import is_typed
from selffix.skills.javascript.tree import Script, descendants, parsed
from selffix.skills.outline import Problem
from selffix.skills.parse_trees import line_of, text_of

_TIME_S = 20
_MOST_KB = 1024 * 1024
# Node's own flags bound only its heap, and not what its parsers take.
_BOUNDED = ["/bin/sh", "-c", f'ulimit -c 0; ulimit -d {_MOST_KB}; exec "$@"', "sh"]
_STRIP = """const strip = require("module").stripTypeScriptTypes;
if (strip) strip(require("fs").readFileSync(0, "utf8"), { sourceUrl: "[stdin]" });
else process.exit(2);"""
_COMPLAINT = regex(r"(?ms)^\[stdin\]:(\d+)\n.*?^SyntaxError(?: \[(\w+)\])?: ([^\n]+)")
# Valid code that the grammars do not know, and what they can read in its place.
_GAPS = [
    (regex(pattern), stand_in)
    for pattern, stand_in in (
        (r"\bexport type \*", "export *"),
        (r"(?<=[{,]) *[a-z]+ as (?=[\w$]+ *[,}])", " name as "),
        (r"(?<=[\w$] as )[a-z]+(?= *[,}])", "name"),
        (r"\bimport defer \*", "import *"),
        (r"""(?<=["'] )(?:with|assert) *\{[^{}\n]*\}""", ""),
        (r"\b(?:await )?using (?=[\w$]+ *(?:[=:]|of\b))", "const "),
        (r"(?<=[<,] )(?:in |out )+(?=[A-Z])|(?<=<)(?:in |out )+(?=[A-Z])", ""),
        (r"""\bimport\((?:"[^"\n]*"|'[^'\n]*')\)(?=\.[A-Z]|>)""", "Module"),
        (r"\baccessor (?=[#\w$]+ *[=:;?!])", ""),
    )
]


def errors(file: str, text: str, settings: Settings) -> list[Problem]:
    """Return why the script cannot be read."""
    typed, text = is_typed(file, text), with_unix_endings(text)
    if text.startswith("<?xml"):  # Qt keeps its translations in `.ts` files.
        return []
    script = parsed(text, typed)
    for gap, stand_in in _GAPS if script.unread else ():
        script = parsed(gap.sub(stand_in, "\n".join(script.lines)), typed)
    if not script.unread:
        return []
    node = find_node(settings)
    verdict = _asked(node, text, typed, script.is_module) if node else None
    return [_first_error(script)] if verdict is None else [*verdict]


def _first_error(script: Script) -> Problem:
    node = script.root
    while not node.is_error and (inner := next((it for it in node.children if it.has_error), None)):
        node = inner
    if node.is_missing:
        return Problem(line=line_of(node), code="syntax", message=f"`{node.type}` is missing")
    # An error that spans much of the file is best placed at an error within it.
    inner = next((it for it in descendants(node) if it.is_error and it != node), node)
    start = text_of(inner).strip().partition("\n")[0][:40]
    return Problem(line=line_of(inner), code="syntax", message=f"unexpected `{start}`")


@lru_cache(maxsize=256)
def _asked(node: Path, text: str, typed: bool, is_module: bool) -> list[Problem] | None:
    """Node only compiles the text, and no wrapper comes between. None if it cannot judge."""
    kinds = ["module"] if is_module else ["commonjs", "module"]
    ways = [["-e", _STRIP]] if typed else [[f"--input-type={it}", "--check"] for it in kinds]
    problems = []
    for way in ways:
        try:
            done = subprocess.run(
                [*_BOUNDED, files_of(node)[0], *way],
                input=text.encode(errors="replace"),
                capture_output=True,
                cwd="/",
                env={},  # NODE_OPTIONS can name files that it would run first.
                timeout=_TIME_S,
            )
        except (OSError, UsageError, subprocess.TimeoutExpired):
            return None
        found = _COMPLAINT.search(done.stderr.decode(errors="replace"))
        # tsx, Bun and Deno run what Node cannot strip, such as an enum.
        if done.returncode == 0 or (found and "UNSUPPORTED" in (found[2] or "")):
            return []
        if not found:
            return None
        line = min(int(found[1]), text.rstrip("\n").count("\n") + 1)
        problems.append(Problem(line=line, code="syntax", message=found[3]))
    return [max(problems, key=lambda it: it.line or 0)]
