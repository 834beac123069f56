"""What a script can do to the world, under whichever names it has imported the means."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from selffix.core.regexes import regex
from selffix.skills.javascript import tree
from selffix.skills.javascript.modules import package_of
from selffix.skills.javascript.tree import Script, bare, parts, string_of
from selffix.skills.outline import Capability, Fact
from selffix.skills.parse_trees import line_of, text_of
from selffix.skills.vocabulary import command_facts, hosts_in

_CLIENTS = r"axios|got|ky|node-fetch|undici|superagent|request|ws|nodemailer|ssh2"
_RUNNERS = r"execa|cross-spawn|shelljs|zx"
# Matched against a whole dotted name, which starts with its module if it is imported.
_USES: dict[Capability, str] = {
    "shell": r"child_process\.exec(?:Sync)?|shelljs\.exec|(?:zx|Bun|bun|execa)\.\$",
    "process": rf"(?:child_process|cluster|worker_threads|{_RUNNERS})\..+|execa|cross-spawn"
    r"|process\.(?:kill|execve)|Bun\.spawn\w*|Deno\.(?:Command|run|kill)",
    "network": rf"(?:{_CLIENTS})(?:\..+)?|(?:https?|http2|net|tls|dgram|dns)\.(?!isIP|[A-Z_]+$).+"
    r"|fetch|WebSocket|XMLHttpRequest|EventSource|(?:Bun|Deno)\.(?:connect|listen|serve)\w*",
    "eval": r"eval|Function|vm\..+|process\.(?:binding|dlopen)|.*\.constructor\(\)",
    "deletion": r"(?:fs|Deno)\.(?:rm|rmdir|unlink|f?truncate|remove|emptyDir)(?:Sync)?"
    r"|(?:rimraf|del)(?:\..+)?",
    "write": r"(?:fs|Deno)\.(?:write|append|copy|cp|rename|mkdir|symlink|link|ch(?:mod|own)|output"
    r"|move|createWrite)\w*|Bun\.write",
    "environment": r"(?:process|Bun|Deno)\.env|dotenv(?:\..+)?",
}
_MODULES: dict[Capability, str] = {
    "process": rf"child_process|cluster|worker_threads|{_RUNNERS}",
    "network": rf"https?|http2|net|tls|dgram|dns|{_CLIENTS}",
    "eval": r"vm",
    "deletion": r"rimraf|del",
}
_LOADERS = ("require", "import", "module.require", "process.getBuiltinModule")
_GLOBALS = {"require", "process", "fetch", "eval", "Function", "WebSocket", "globalThis", "global"}
_SAME = regex(r"^(?:globalThis|global|window|self)\.|[./](?:promises|default)\b|^node:")
_STEPS = ("member_expression", "subscript_expression", "call_expression")
_COMPUTED = "[]"
_LONGEST_CHAIN = 8


def facts(script: Script) -> Iterator[Fact]:
    """Yield its capabilities, the packages, programs and hosts that it names, and unread code."""
    names = _names(script)
    for node in (*script.references, *script.all(*_STEPS)):
        if name := _dotted(node, names):
            yield from _of_use(node, name, script)
    for node, specifier in imports(script):
        yield from _of_import(specifier, line_of(node))
    for node in script.all("string_fragment"):
        yield from hosts_in(text_of(node), line_of(node))
    for line in sorted(script.unread):
        if code := "".join(script.lines[line - 1 : line]).strip():
            yield Fact("unread", line, code)


def _of_use(node: Node, name: str, script: Script) -> Iterator[Fact]:
    line, holder = line_of(node), script.parent(node)
    used = [power for power, pattern in _USES.items() if re.fullmatch(pattern, name)]
    if name == "Function" and (
        holder.type == "binary_expression" or text_of(holder) == "Function.prototype"
    ):
        return  # It is not called, as after `instanceof`.
    yield from (Fact("capability", line, power, name) for power in used)
    if re.fullmatch(
        rf"(?:fs|child_process|process|globalThis|global)\.{re.escape(_COMPUTED)}", name
    ):
        yield Fact("unread", line, text_of(node))
    given = tree.arguments(holder) if holder.child_by_field_name("function") == node else []
    if "process" in used and given:
        said = " ".join(re.sub(r"""["'`,\[\]]""", " ", text_of(it)) for it in given[:2])
        program = "".join(said.split()[:1])
        yield Fact("reach", line, f"the program `{program}`")
        yield from command_facts(" ".join(said.split()), line)
        if re.search(r"\bshell\W*:(?! *false)", text_of(given[-1])):
            yield Fact("capability", line, "shell", "shell: true")


def _of_import(specifier: str | None, line: int) -> Iterator[Fact]:
    if specifier is None:
        yield Fact("reach", line, "a module that is named at run time")
        return
    if specifier.startswith(("data:", "http:", "https:")):
        yield Fact("capability", line, "eval", f"import of {specifier.partition(':')[0]}:")
    if package := package_of(specifier.removeprefix("npm:")):
        yield Fact("reach", line, f"the package `{package}`")
    for power, pattern in _MODULES.items():
        if re.fullmatch(pattern, _module(specifier)):
            yield Fact("imported-capability", line, power, specifier)


def imports(script: Script) -> Iterator[tuple[Node, str | None]]:
    """Yield each import or `require` that runs, with its module; None if that is computed."""
    for node in script.all("import_statement", "export_statement", "import_require_clause"):
        if (source := node.child_by_field_name("source")) and not is_only_types(node):
            yield node, string_of(source)
    names = _names(script)
    for call in script.all("call_expression"):
        if _dotted(parts(call)[0], names) in _LOADERS and (given := tree.arguments(call)):
            yield call, string_of(given[0])


def is_only_types(statement: Node) -> bool:
    """Whether it is `import type` or `export type`."""
    return any(it.type == "type" for it in statement.children)


@lru_cache(maxsize=4)
def imported(script: Script) -> frozenset[str]:
    """Return the names that are bound to a module, or to a part of one."""
    clauses = [*script.all("import_clause", "import_require_clause")]
    for declarator in script.all("variable_declarator"):
        value = bare(parts(declarator)[-1])
        value = bare(parts(value)[0]) if value.type == "member_expression" else value
        clauses += parts(declarator)[:1] if tree.callee(value) in _LOADERS else ()
    return frozenset(text_of(name) for it in clauses for name in tree.bound_by(it))


@lru_cache(maxsize=4)
def _names(script: Script) -> dict[str, str]:
    """What each of the script's own names stands for. Empty if it is nothing known."""
    # A variable of one function must not hide a global from all the others.
    names = dict.fromkeys(script.bound - _GLOBALS | _at_top(script) - {"require"}, "")
    for statement in script.all("import_statement"):
        whole = (it for it in tree.descendants(statement) if it.type == "string")
        module = _module(string_of(next(whole, None)) or "")
        for name in (name for it in parts(statement)[:1] for name in tree.bound_by(it)):
            holder = script.parent(name)
            member = text_of(parts(holder)[0]) if holder.type == "import_specifier" else "default"
            names[text_of(name)] = _SAME.sub("", f"{module}.{member}")
    for node in script.all("variable_declarator", "assignment_expression"):
        target, value = parts(node)[0], parts(node)[-1]
        if target != value and (known := _dotted(value, names)):
            names |= _unpacked(target, known)
    return names


def _at_top(script: Script) -> set[str]:
    declared = [it for top in parts(script.root) for it in (top, *parts(top))]
    named = (it for it in declared if it.type in ("variable_declarator", "function_declaration"))
    return {text_of(name) for it in named for name in tree.bound_by(parts(it)[0])}


def _unpacked(target: Node, value: str) -> dict[str, str]:
    if target.type == "identifier":
        return {text_of(target): value}
    found: dict[str, str] = {}
    for member in parts(target) if target.type == "object_pattern" else ():
        key = text_of(member.child_by_field_name("key") or member).strip("'\"").partition(" ")[0]
        inner, name = member.child_by_field_name("value"), _SAME.sub("", f"{value}.{key}")
        found |= _unpacked(inner, name) if inner else {key: name}
    return found


def _dotted(node: Node, names: dict[str, str], depth: int = 0) -> str:
    """The name of what an expression stands for, such as `fs.rm`. Empty if it is nothing known."""
    node = bare(node)
    if node.type in (*tree.REFERENCES, "import"):
        return names.get(text_of(node), text_of(node))
    if node.type not in _STEPS or depth == _LONGEST_CHAIN:
        return ""
    first, last = parts(node)[0], parts(node)[-1]
    owner = _dotted(first, names, depth + 1)
    if node.type != "call_expression":
        member = text_of(last) if node.type == "member_expression" else string_of(last)
        if member is None and owner in ("globalThis", "global"):
            return f"{owner}.{_COMPUTED}"
        known = owner or member == "constructor"
        return _SAME.sub("", f"{owner}.{member or _COMPUTED}") if known else ""
    given = tree.arguments(node)[:1]
    if owner in _LOADERS and given:
        return _module(string_of(given[0]) or "")
    if owner.endswith(".constructor") and given and given[0].type.endswith("string"):
        return f"{owner}()"
    return "require" if owner == "module.createRequire" else ""


def _module(specifier: str) -> str:
    name = _SAME.sub("", specifier.removeprefix("npm:"))
    return "fs" if name in ("fs-extra", "graceful-fs") else name
