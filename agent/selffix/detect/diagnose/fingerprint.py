"""Give a fault the same id wherever it is seen, and another fault another id.

Two identical lines in one function cannot be told apart.
"""

import re

from selffix.core.logtext.tracebacks import Raised
from selffix.core.records.base import sha256
from selffix.core.records.incidents import Stale
from selffix.core.regexes import regex
from selffix.detect.diagnose.locate import SkillFrame
from selffix.skills.scripts import Crash

# Some hosts print these without a function, and a missing name is missing from the whole file.
_MISSING_NAME = ("NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError")
_QUOTED = r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")"""
_VALUES = regex(
    rf"{_QUOTED}|\[[^\[\]\n]*\]|\{{[^{{}}\n]*\}}|(?<!\S)\S*[/\\@]\S+|\b\w*(?:id|ID)=\S+"
    r"|(?<![\w-])[\w-]*\d[\w.:-]*|\b[a-f]{6,}\b"
)
_WORD = regex(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+\b|[^\s=]*\w[^\s=]*")
# Only fixed wordings: many a message begins with the value, as in "None is not in list".
_TELLING = regex(
    r"no such (?:table|column|function): \S+|values to unpack|^invalid literal for int"
    r"|^could not convert string to float|^substring not found|is not in list$"
)
# Which of these an operator says depends on the value on its left.
_OPERANDS = regex(r"^(?:can only concatenate|can't concat|can't multiply sequence) .*")
_TYPES = regex(r"\b(?:NoneType|bool|bytes|dict|float|int|list|set|str|tuple)\b|\b(?:\w+\.)+")
_NAMED = regex(r"\b(?:name|named|attribute|variable|function|symbol) '([\w.-]+)'", re.I)
_SYMBOL = regex(r"[A-Z\d]::([^\s()]+)")


def of_syntax(file: str, source: str | None, message: str) -> str:
    """Return the id of a syntax error.

    Python's versions word one syntax error differently, so the line stands for it.
    """
    return _id(file, "syntax", _code(source) if source else shape(message))


def of_exception(raised: Raised, place: SkillFrame, function: str | None) -> str:
    """Return the id of an exception: by its type and its line's code, not its values."""
    source = place.frame.source
    where = _code(source) if source else place.frame.line
    scope = None if raised.name in _MISSING_NAME else function
    return _id(place.file, raised.name, scope, where, _particulars(raised, source))


def of_crash(crash: Crash) -> str:
    """Return the id of an exception that a format has read: by its line's code and its wording."""
    if crash.cause:
        return of_environment(crash.file, crash.cause.name)
    if crash.kind == "syntax":
        return of_syntax(crash.file, crash.source_line, crash.message)
    code, first = crash.source_line or "", _first_sentence(crash.message)
    if not code:
        return of_message(crash.file, crash.error_type, crash.message)
    # What the line spells out tells two faults in it apart. The rest may be values.
    named = set(re.findall(r"\w+", code)).intersection(re.findall(r"\w+", first))
    is_slip = crash.error_type in ("TypeError", "ReferenceError")
    return _id(crash.file, crash.error_type, _code(code), sorted(named) if is_slip else [])


def of_message(file: str | None, label: str, message: str) -> str:
    """Return the id of a failure with no frame in a skill: by its words, less their values."""
    first = _first_sentence(message)
    return _id(file, label, shape(message), _NAMED.findall(first) + _SYMBOL.findall(first))


def of_warning(file: str, source: str) -> str:
    """Return the id of what the host warns of in one line of code."""
    return _id(file, "warning", _code(source))


def of_template(file: str | None, label: str, said: list[str], gap: int) -> str:
    """Return the id shared by all messages that differ only in the word at `gap`."""
    return _id(file, label, said[:gap], said[gap + 1 :])


def of_missing_name(module: str, name: str) -> str:
    """Return the id of a name that a file of the skills folder lacks, whoever asks for it."""
    return _id(module, "lacks", name)


def of_signature(module: str, function: str) -> str:
    """Return the id of a shared function that does not take what its callers give."""
    return _id(module, "signature", function)


def of_instruction(stale: Stale) -> str:
    """Return the id of what is wrong with a documented command, in however many places it is."""
    to, words = stale.objection.to, stale.objection.words
    where = None if to == "file" else (stale.program, stale.subcommand) if words else stale.command
    return _id(stale.file, "instruction", to, where, words)


def of_environment(file: str | None, cause: str) -> str:
    """Return the id of an outside cause, on whichever line and in whichever words it shows."""
    return _id(file, "environment", cause)


def of_outage(cause: str | None) -> str:
    """Return the id of the systemic incident for an outside cause."""
    return _id("systemic", cause)


def _particulars(raised: Raised, source: str | None) -> list[str]:
    """What tells two faults on one line apart: a name is one if the code spells it out."""
    message = _first_sentence(raised.message)
    if raised.name == "KeyError":
        key = message.strip("'\"")
        return [key] if source and (f"'{key}'" in source or f'"{key}"' in source) else []
    if raised.name in _MISSING_NAME:
        return re.findall(r"'([\w.]+)'", message)[:1]
    if raised.name == "AttributeError":
        return [name for name in _NAMED.findall(message) if not source or f".{name}" in source]
    if raised.name == "TypeError" and not raised.explicit:
        message = _OPERANDS.sub("unsupported operand type(s) for +: 'a' and 'b'", message)
        return [shape(_TYPES.sub("", message.partition(", not ")[0]))]
    return [] if raised.explicit else _TELLING.findall(message)


def _first_sentence(message: str) -> str:
    return message.partition("\n")[0].partition(". Did you ")[0]


def shape(message: str) -> str:
    """Return a message without the values in it."""
    return " ".join(words(message))


def words(message: str) -> list[str]:
    """Return a message's words, less any that may be values. `New York` is one word."""
    return [word.casefold() for word in _WORD.findall(_VALUES.sub(" ", _first_sentence(message)))]


def _code(source: str) -> str:
    return "".join(source.split())


def _id(*parts: object) -> str:
    return sha256(ascii(parts))[:12]
