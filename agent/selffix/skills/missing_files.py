"""Tell whether a file that could not be opened was named by the caller or by the skill."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from selffix.core.records.incidents import Incident
from selffix.core.regexes import regex
from selffix.skills.catalog import Catalog

ADVICE = "The caller named a file that is missing or cannot be opened. Check the path it gave."

_UNOPENED = regex(
    r"no such (?:file(?: or directory)?|directory)|not found"
    r"|does(?: not|n't) exist|(?:is|not) a directory"
    r"|permission denied|non-existent directory|directory nonexistent"
    r"|(?:cannot|can't|could not) (?:find|open|read|create|cd to)(?: file)?",
    re.IGNORECASE,
)
_FILE_ERRORS = regex(
    r"(?:\w*(?:File|Path|Package)NotFound|(?:IsA|NotA)Directory|Permission|OS|IO)Error"
)
_CODES = regex(r"E(?:NOENT|ISDIR|NOTDIR|ACCES): |No such file or directory \(os")
_QUOTED = regex(r"""(?<!\w)(['"`\u2018])(.+?)(?:\1|['\u2019])(?!\w)""")
_WRITES = regex(r"""["'][wax][bt+]*["']|\b(?:write|save|to_|mkdir|append)\w*\(|>""")
_EXPANSION = regex(r"^~|\$\{?\w+\}?")
_COMMAND_LINE = regex(r"\b(?:sys|process)\.argv\[|\bargs\.\w")


def as_callers_fault(incident: Incident, given: JsonValue, catalog: Catalog) -> Incident:
    """Return the incident as a rejection if it is about a file that the caller named.

    `given` holds the call's arguments, or is None if the log does not show them.
    """
    is_about_a_file = _FILE_ERRORS.fullmatch(incident.error_type or "") or _CODES.match(
        incident.message
    )
    if incident.stops_loading or not is_about_a_file:
        return incident
    files = {incident.file, *(entry.file for entry in incident.entries)}
    source = "\n".join(catalog.text(file) or "" for file in files if file)
    message, line = incident.message.partition("\n")[0], incident.source_line or ""
    if given is None:
        callers = _opens_an_argument(incident, source) and not named_by_skill(message, source)
    elif message.startswith("EISDIR") and "'" not in message:  # Node does not give the path.
        callers = any(_strings(given))
    else:
        callers = named_by_caller(message, [*_strings(given)], source, line, catalog.files)
    if not callers:
        return incident
    return incident.but(kind="rejection", repairable=False, advice=ADVICE, cause=None)


def named_by_caller(
    message: str, arguments: Sequence[str], source: str, line: str, files: Sequence[str]
) -> bool:
    """Whether an error is about a path made of an argument. `line` of `source` raised it."""
    given = {_normal(it) for word in arguments for it in (word, word.partition("=")[2]) if it}
    return any(
        _is_made_of(path, argument, source, line, files)
        for path in _paths_in(message)
        for argument in given
        if not _spells(line, path)
    )


def named_by_skill(message: str, source: str) -> bool:
    """Whether an error is about a file whose name the skill's code spells out."""
    return any(_spells(source, posixpath.basename(path)) for path in _paths_in(message))


def _is_made_of(path: str, argument: str, source: str, line: str, files: Sequence[str]) -> bool:
    tail = _EXPANSION.split(argument)[-1]
    if path == argument or (tail != argument and tail.strip("/") and path.endswith(tail)):
        return True
    if argument.startswith(f"{path}/"):
        return True
    if f"/{argument.lstrip('/')}/" in f"/{path}":
        # A file in the caller's folder: writing can lack only the folder, reading also the file.
        return bool(_WRITES.search(line)) or not _spells(source, posixpath.basename(path))
    name = re.sub(r"^(?:\.\./)+", "", argument)
    joined = re.fullmatch(rf"(?:(.*)/)?{re.escape(name)}(?:\.\w+)?", path)
    if not joined or _spells(source, posixpath.basename(path)):
        return False
    # The skill may have put a folder of its own, which does not exist, before the caller's name.
    folder = posixpath.basename(joined[1] or "")
    return not _spells(source, folder) or any(f"/{folder}/" in f"/{file}" for file in files)


def _opens_an_argument(incident: Incident, source: str) -> bool:
    """Whether the failing line takes a path from the command line or the entry's parameters."""
    line = incident.source_line or ""
    if not _UNOPENED.search(incident.message):
        return False
    if _COMMAND_LINE.search(line):
        return True
    is_entry = any(entry.function == incident.function for entry in incident.entries)
    signature = re.search(rf"\bdef {re.escape(incident.function or '')}\(([^)]*)", source)
    opened = re.search(r"\b(?:open|Path|listdir)\((\w+)[,)]", line)
    return bool(is_entry and signature and opened and opened[1] in re.split(r"\W+", signature[1]))


def _paths_in(message: str) -> list[str]:
    """Python quotes the path. A shell sets it off with colons or spaces."""
    if not _UNOPENED.search(message):
        return []
    if quoted := [found[2] for found in _QUOTED.finditer(message)]:
        return [*map(_normal, quoted)]
    parts = [part.strip().rstrip(".") for part in _UNOPENED.sub(":", message).split(":")]
    return [_normal(part) for part in filter(None, parts)][-1:]


def _spells(code: str, name: str) -> bool:
    """Whether the name stands in the code as a string, a shell word or a part of a path."""
    plain = r"""["'/]""" if name.isidentifier() else r"""["'/\s<>=]"""
    lines = re.sub(r"(?m)^\s*#.*|(?s:\"\"\".*?\"\"\")", "", code)
    return bool(name and re.search(rf"{plain}{re.escape(name)}(?![\w.-])", lines))


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _strings(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
