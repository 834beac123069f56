"""Rule-made fixes of a logged error, where it has one clear answer."""

from collections.abc import Iterable, Iterator

from tree_sitter import Node

from selffix.core.records.drafts import Case, Draft
from selffix.core.regexes import regex
from selffix.core.text import saved_like
from selffix.skills.format import mended
from selffix.skills.javascript import tree
from selffix.skills.javascript.modules import BUILT_IN
from selffix.skills.javascript.names import GLOBALS
from selffix.skills.javascript.tree import Script, parts
from selffix.skills.near_names import is_slip_for
from selffix.skills.parse_trees import line_of, lines_of, text_of

# With a top-level `await`, Node words it as a doubt about the kind of module.
_UNDEFINED = regex(r"(?:Cannot determine .* both '?)?([\w$]+)(?: is not defined|\W* and top-level)")
_NO_METHOD = regex(r"\.([\w$]+) is not a function")
_FROM_URL = 'import { fileURLToPath } from "node:url";'
_IN_A_MODULE = {
    "require": (
        'import { createRequire } from "node:module";',
        "const require = createRequire(import.meta.url);",
    ),
    "__filename": (_FROM_URL, "const __filename = fileURLToPath(import.meta.url);"),
    "__dirname": (
        _FROM_URL,
        'const __dirname = fileURLToPath(new URL(".", import.meta.url)).slice(0, -1);',
    ),
}
_METHODS = frozenset(
    """appendFile appendFileSync assign basename ceil charAt charCodeAt concat copyFileSync delete
    dirname endsWith entries error every exec execSync existsSync exit extname fill filter find
    findIndex findLast flat flatMap floor forEach freeze from fromEntries getDate getDay getFullYear
    getHours getMinutes getMonth getTime includes indexOf isArray isDirectory isFile isInteger join
    json keys lastIndexOf localeCompare log map match matchAll mkdir mkdirSync normalize padEnd
    padStart parse pop push readFile readFileSync readdir readdirSync reduce relative repeat replace
    replaceAll resolve reverse round search shift slice some sort spawnSync splice split startsWith
    statSync stringify substr substring test text then toFixed toISOString toLocaleDateString
    toLocaleString toLowerCase toString toUpperCase trim trimEnd trimStart unshift values warn write
    writeFile writeFileSync""".split()  # noqa: SIM905
)


def mend(case: Case) -> Iterator[Draft]:
    """Yield the fix of a misspelt name or method, or of a name that was never imported."""
    script, incident = tree.read(case.file, case.original), case.incident
    fix = None
    if script.unread:
        return
    if incident.error_type == "ReferenceError" and (found := _UNDEFINED.match(incident.message)):
        fix = _defined(case, script, found[1]) if found[1] not in script.bound else None
    elif incident.error_type == "TypeError" and (found := _NO_METHOD.search(incident.message)):
        fix = _method_respelt(case, script, found[1])
    if fix:
        yield mended(case, saved_like(fix[0], case.original), fix[1])


def _defined(case: Case, script: Script, name: str) -> tuple[str, str] | None:
    if not (uses := [it for it in script.references if text_of(it) == name]):
        return None
    if name in _IN_A_MODULE:
        link, definition = _IN_A_MODULE[name]
        lines = [definition] if link.split()[2] in script.bound else [link, definition]
        return _with_head(script, lines, uses[0]), f"Defined `{name}`, which an ES module lacks."
    if meant := _meant(name, script.bound | GLOBALS):
        return _respelt(script, uses, meant), f"Corrected `{name}` to `{meant}`."
    is_owner = all(script.parent(it).type == "member_expression" for it in uses)
    if name not in BUILT_IN or not is_owner:
        return None
    if script.is_module or case.file.endswith((".mjs", ".mts")):
        link = f'import {name} from "node:{name}";'
    else:
        link = f'const {name} = require("node:{name}");'
    return _with_head(script, [link], uses[0]), f"Imported Node's `{name}`."


def _method_respelt(case: Case, script: Script, name: str) -> tuple[str, str] | None:
    members = [it for it in script.all("property_identifier") if text_of(it) == name]
    uses = [it for it in members if script.parent(it).type == "member_expression"]
    if not uses or name in _METHODS or len(uses) < len(members):
        return None
    near = [it for it in uses if line_of(it) == case.incident.line] or uses
    owners = {text_of(parts(script.parent(it))[0]) for it in near}
    uses = [it for it in uses if text_of(parts(script.parent(it))[0]) in owners]
    own = {script.name_of(it) for it in script.all(*tree.FUNCTIONS)}
    meant = _meant(name, _METHODS | own)
    return (_respelt(script, uses, meant), f"Corrected `{name}` to `{meant}`.") if meant else None


def _meant(typed: str, names: Iterable[str]) -> str | None:
    """The one name that differs by its capitals, or by a slip of the fingers."""
    near = [it for it in names if it[:1] == typed[:1] and it.lower() == typed.lower()]
    near = near or [it for it in names if is_slip_for(typed, it)]
    return near[0] if len(near) == 1 else None


def _respelt(script: Script, uses: list[Node], meant: str) -> str:
    source = bytearray("\n".join(script.lines).encode())
    for node in sorted(uses, key=lambda it: -it.start_byte):
        key = f"{text_of(node)}: " * (node.type == "shorthand_property_identifier")
        source[node.start_byte : node.end_byte] = f"{key}{meant}".encode()
    return source.decode()


def _with_head(script: Script, lines: list[str], first_use: Node) -> str:
    """They go below the shebang, the directives and the imports that the script starts with."""
    above = 0
    for node in script.root.named_children:
        is_directive = node.type == "expression_statement" and parts(node)[0].type == "string"
        if node.type in ("hash_bang_line", "import_statement") or is_directive:
            above = lines_of(node)[-1]
        elif node.type != "comment":
            above = above or line_of(node) - 1
            break
    above = min(above, line_of(first_use) - 1)
    return "\n".join([*script.lines[:above], *lines, *script.lines[above:]])
