"""Help a model to make up a failing input, when the log holds none."""

import json
from contextlib import suppress
from typing import NamedTuple

from selffix.core.records.drafts import Case
from selffix.core.records.incidents import Call
from selffix.repair.draft.reply import answer_in
from selffix.repair.verify.match_failure import missing_names
from selffix.skills.outline import Definition
from selffix.skills.registry import owner_of

_MOST_CALLS = 5


class FunctionToCall(NamedTuple):
    """The function that the model is asked to call."""

    file: str
    function: str
    parameters: list[str]


def function_to_call(case: Case) -> FunctionToCall | None:
    """Choose the function to ask an input for. None if no input is needed or possible."""
    incident = case.incident
    if incident.kind != "runtime" or incident.inputs:
        return None
    places = [(entry.file, entry.function) for entry in incident.entries]
    for file, name in (*places, (case.file, incident.function or _suspect(case))):
        for function in _plain_functions(case, file):
            if function.name == name and function.signature:
                names = [p.name for p in function.signature.parameters if p.position is not None]
                return FunctionToCall(file, function.name, names)
    return None


def _suspect(case: Case) -> str | None:
    """For a host that logs no frames: the function that uses the name which the error quotes."""
    names, lines = missing_names(case.incident), case.original.lower().split("\n")
    for function in _plain_functions(case, case.file):
        code = "\n".join(lines[function.span])
        if any(name in code for name in names):
            return function.name
    return None


def _plain_functions(case: Case, file: str) -> list[Definition]:
    """A method needs an object, which JSON cannot describe."""
    if file not in case.files or not (format := owner_of(file)):
        return []
    definitions = format.outline(file, case.files[file]).definitions
    return [found for found in definitions if found.kind == "function" and "." not in found.name]


def calls_in(reply: str, target: FunctionToCall) -> list[Call]:
    """Return the calls that the reply's JSON objects describe, fenced or not."""
    text, calls, decoder = answer_in(reply, ""), [], json.JSONDecoder()
    for start in [at for at, sign in enumerate(text) if sign == "{"][:100]:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            given = decoder.raw_decode(text, start)[0]
            arguments = given["args"]
            by_name = isinstance(arguments, dict)
            args, kwargs = ((), arguments) if by_name else (arguments, given.get("kwargs", {}))
            calls.append(
                Call(file=target.file, function=given["function"], args=args, kwargs=kwargs)
            )
    return calls[:_MOST_CALLS]
