"""What a script does with the errors that it catches."""

from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from selffix.core.regexes import regex
from selffix.skills.javascript import tree
from selffix.skills.javascript.tree import FUNCTIONS, Script, callee, parts
from selffix.skills.outline import Fact
from selffix.skills.parse_trees import line_of, lines_of, text_of

LOGS = regex(r"(?:console|log(?:ger)?)\.\w+|process\.std(?:err|out)\.write")
_LISTENERS = ("process.on", "process.once", "process.addListener", "process.prependListener")
_GLOBAL_EVENTS = ("uncaughtException", "unhandledRejection")
_TELLS_APART = regex(r"\.(?:code|name|status|errno)\b|\binstanceof\b")
_SLIP = regex(r"\b(?:Type|Reference|Range)?Error\b")
# With no way to name an error in `catch`, this is how one asks whether a value is well formed.
_TRIALS = regex(r"JSON\.parse|URL|RegExp|BigInt|decodeURI\w*|\S*\b(?:access|l?stat)(?:Sync)?")
_MOST_TRIED = 3


def facts(script: Script) -> Iterator[Fact]:
    """Yield each place where errors are caught and not passed on."""
    for covered, handler, said in handlers(script):
        yield from _judged(covered, handler, said)
    for clause in script.all("finally_clause"):
        if any(it.type == "return_statement" for it in tree.descendants(clause, FUNCTIONS)):
            yield Fact("catch-all", line_of(clause), "finally", "`return` in `finally`")
    for call in script.all("call_expression"):
        if callee(call) == "Promise.allSettled":
            yield Fact("silence", line_of(call), "Promise.allSettled")
        elif any(it.type in ("optional_chain", "?.") for it in call.children):
            yield Fact("silence", line_of(call), f"{callee(call)}?.()")


def handlers(script: Script) -> Iterator[tuple[Node, Node, str]]:
    """Yield the code that each handler covers, the handler, and how it is written."""
    for clause in script.all("catch_clause"):
        yield parts(script.parent(clause))[0], clause, "`catch`"
    for call in script.all("call_expression"):
        name, given = callee(call), tree.arguments(call)
        if name.endswith(".catch") and given:
            yield parts(call)[0], given[0], "`.catch()`"
        elif name.endswith(".then") and given[1:]:
            yield parts(call)[0], given[1], "the second function of `.then()`"
        elif name in _LISTENERS and given[1:] and tree.string_of(given[0]) in _GLOBAL_EVENTS:
            yield script.root, given[1], f"a listener for {text_of(given[0])}"


def is_failing(node: Node) -> bool:
    """Whether this code throws, rejects, or sets an exit code other than 0."""
    if node.type == "assignment_expression" and text_of(parts(node)[0]) == "process.exitCode":
        return text_of(parts(node)[-1]) != "0"
    if callee(node) in ("process.exit", "Deno.exit"):
        return [*map(text_of, tree.arguments(node))] not in ([], ["0"])
    return node.type == "throw_statement" or callee(node) in ("reject", "Promise.reject")


def _judged(covered: Node, handler: Node, said: str) -> Iterator[Fact]:
    body = handler.child_by_field_name("body") or handler
    steps = parts(body) if body.type == "statement_block" else [body]
    inside = [*tree.descendants(body, FUNCTIONS)]
    leaves_early = any(it.type in ("return_statement", "continue_statement") for it in inside)
    always = any(is_failing(it) for step in steps for it in (step, *parts(step)[:1]))
    if always and not (leaves_early and any(it.type == "if_statement" for it in steps)):
        return
    lines = lines_of(covered)
    fact = Fact("catch-all", line_of(handler), "catch", said, lines[-1], lines[0])
    tests = (text_of(parts(it)[0]) for it in inside if it.type == "if_statement")
    test = next((it for it in tests if _TELLS_APART.search(it)), None)
    if test and any(map(is_failing, inside)):
        if slip := _SLIP.search(test):
            yield fact._replace(kind="silence", name=slip[0])
        return
    logs = any(LOGS.fullmatch(callee(it) or text_of(it)[:40]) for it in inside)
    calls = [*islice(filter(None, map(callee, tree.descendants(covered))), _MOST_TRIED)]
    is_trial = 0 < len(calls) < _MOST_TRIED and all(map(_TRIALS.fullmatch, calls))
    yield fact._replace(mild=logs or is_trial or body.type == "identifier")
