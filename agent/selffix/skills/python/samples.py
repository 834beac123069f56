"""Make up calls to a Python file's functions from their annotations and defaults."""

import ast
from collections.abc import Iterator

from pydantic import JsonValue

from selffix.core.records.incidents import Call
from selffix.skills.python.nodes import Function
from selffix.skills.python.source import tree_of

_SCALARS: dict[str, JsonValue] = {"int": 3, "float": 2.5, "str": "abc", "bool": True}
_LISTS: dict[str, JsonValue] = {"int": [3, 1, 2], "float": [2.5, 1.5], "str": ["abc", "de"]}
_SAMPLES = _SCALARS | {
    f"{kind}[{item}]": value
    for kind in ("list", "List", "Sequence", "Iterable")
    for item, value in _LISTS.items()
}


def sample_calls(file: str, text: str) -> Iterator[Call]:
    """Yield a call of each entry point. What a helper or a decorated function takes is unknown."""
    if not (tree := tree_of(text)):
        return
    functions = [it for it in tree.body if isinstance(it, Function)]
    used = {
        node.id
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.Name) and node.id != function.name
    }
    for function in functions:
        if function.name in used or function.name.startswith("_") or function.decorator_list:
            continue
        if kwargs := _arguments(function.args):
            yield Call(file=file, function=function.name, kwargs=kwargs)


def _arguments(signature: ast.arguments) -> dict[str, JsonValue] | None:
    padding = [None] * (len(signature.args) - len(signature.defaults))
    defaults = [*padding, *signature.defaults, *signature.kw_defaults]
    given: dict[str, JsonValue] = {}
    for parameter, default in zip([*signature.args, *signature.kwonlyargs], defaults, strict=False):
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
        if isinstance(default, ast.Constant) and isinstance(default.value, int | float | str):
            given[parameter.arg] = default.value
        elif annotation in _SAMPLES:
            given[parameter.arg] = _SAMPLES[annotation]
        elif default is None:
            return None
    return None if signature.posonlyargs else given
