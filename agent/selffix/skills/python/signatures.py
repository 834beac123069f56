"""Find the shared function whose signature has changed under its callers."""

import ast
import re
from collections.abc import Iterable
from inspect import Parameter, Signature
from pathlib import PurePosixPath

from selffix.skills.python.recovery import recovered_tree

_MISFIT = re.compile(r"(\w+)\(\) (?:missing \d|takes |got an unexpected|got multiple)")


def changed_function(
    message: str, caller: str, sources: Iterable[tuple[str, str]]
) -> tuple[str, str] | None:
    """Return the file and name of the function that a TypeError's `message` is about.

    None unless several files call it wrongly: a single one has made a slip of its own.
    """
    if not (said := _MISFIT.match(message)):
        return None
    name = said[1]
    texts = {file: text for file, text in sources if name in text}
    trees = {file: recovered_tree(text) for file, text in texts.items()}
    defined = {file: it for file, tree in trees.items() if (it := _signature(tree, name))}
    for module, signature in defined.items():
        stem = PurePosixPath(module.removesuffix("/__init__.py")).stem
        imports = re.compile(rf"^\s*(?:from|import) .*\b{re.escape(stem)}\b", re.M)
        users = (file for file in texts.keys() - defined if imports.search(texts[file]))
        wrong = {file for file in users if _miscalls(trees[file], name, signature)}
        if caller in wrong and len(wrong) > 1:
            return module, name
    return None


def _signature(tree: ast.Module, name: str) -> Signature | None:
    for node in reversed(tree.body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name:
            try:
                return Signature(_parameters(node.args))
            except ValueError:  # The parser lets a repeated name through.
                return None
    return None


def _parameters(spec: ast.arguments) -> list[Parameter]:
    positional = [Parameter(it.arg, Parameter.POSITIONAL_ONLY) for it in spec.posonlyargs]
    positional += [Parameter(it.arg, Parameter.POSITIONAL_OR_KEYWORD) for it in spec.args]
    required = len(positional) - len(spec.defaults)
    return [
        *positional[:required],
        *(it.replace(default=None) for it in positional[required:]),
        *([Parameter(spec.vararg.arg, Parameter.VAR_POSITIONAL)] if spec.vararg else []),
        *(
            Parameter(it.arg, Parameter.KEYWORD_ONLY, default=default or Parameter.empty)
            for it, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
        ),
        *([Parameter(spec.kwarg.arg, Parameter.VAR_KEYWORD)] if spec.kwarg else []),
    ]


def _miscalls(tree: ast.Module, name: str, signature: Signature) -> bool:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    named = (call for call in calls if ast.unparse(call.func).rpartition(".")[2] == name)
    return not all(_may_fit(call, signature) for call in named)


def _may_fit(call: ast.Call, signature: Signature) -> bool:
    keywords = {it.arg: None for it in call.keywords if it.arg}
    if len(keywords) < len(call.keywords) or any(isinstance(it, ast.Starred) for it in call.args):
        return True
    try:
        signature.bind(*call.args, **keywords)
    except TypeError:
        return False
    return True
