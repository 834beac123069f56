"""When the log holds no input, a model is asked for one. It counts only if it fails alike."""

import json
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from selffix.draft.reply import without_thinking
from selffix.formats import owner_of
from selffix.records.drafts import Case
from selffix.records.incidents import Call

_MOST_CALLS = 5


class Target(NamedTuple):
    """The function that the model is asked to call."""

    file: str
    function: str
    parameters: list[str]


def target_of(case: Case) -> Target | None:
    """Only a plain function will do: a method needs an object that JSON cannot describe."""
    incident = case.incident
    if incident.kind != "runtime" or incident.inputs:
        return None
    places = [(entry.file, entry.function) for entry in incident.entries]
    for file, name in (*places, (case.file, incident.function)):
        if file in case.files and (format := owner_of(file)):
            for found in format.outline(file, case.files[file]).definitions:
                if found.name == name and found.signature:
                    names = [p.name for p in found.signature.parameters if p.position is not None]
                    return Target(file, found.name, names)
    return None


def calls_in(reply: str, target: Target) -> list[Call]:
    """Each JSON object in the reply that describes a call, fenced or not."""
    text, calls, decoder = without_thinking(reply), [], json.JSONDecoder()
    for start in [at for at, sign in enumerate(text) if sign == "{"][:100]:
        with suppress(ValueError, ValidationError, KeyError, TypeError, RecursionError):
            given = decoder.raw_decode(text, start)[0]
            arguments = given["args"]
            by_name = isinstance(arguments, dict)
            args, kwargs = ((), arguments) if by_name else (arguments, given.get("kwargs", {}))
            calls.append(
                Call(file=target.file, function=given["function"], args=args, kwargs=kwargs)
            )
    return calls[:_MOST_CALLS]
