"""A scan's problems for code hosts: as GitHub's workflow commands, and as SARIF 2.1.0."""

import os
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from selffix.core.git import root_of
from selffix.core.wording import Json

_GITHUB_LEVELS = {"error": "error", "fault": "warning", "warning": "notice"}
_SARIF_LEVELS = {"error": "error", "fault": "warning", "warning": "note"}
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


class Annotation(NamedTuple):
    """One problem at one line of a file in the repository."""

    path: str
    """From the root of the repository."""
    line: int
    severity: str
    code: str
    message: str


def annotations(skills: Iterable[Json], folder: Path) -> list[Annotation]:
    """Return each problem of a scan once, however many skills it stops."""
    root = _root(folder)
    every = (
        Annotation(
            _path(folder, p["file"], root), p["line"] or 1, p["severity"], p["code"], p["message"]
        )
        for skill in skills
        for p in skill["problems"]
    )
    return list(dict.fromkeys(every))


def workflow_command(it: Annotation) -> str:
    """Return the line that makes GitHub Actions show an annotation."""
    named = {"file": it.path, "line": str(it.line), "title": f"selffix {it.code}"}
    properties = ",".join(f"{key}=" + _escaped(value, "%\r\n:,") for key, value in named.items())
    return f"::{_GITHUB_LEVELS[it.severity]} {properties}::" + _escaped(it.message, "%\r\n")


def sarif(found: list[Annotation]) -> Json:
    """Return the annotations as a SARIF document."""
    rules = [{"id": code} for code in sorted({it.code for it in found})]
    driver = {"name": "selffix", "version": version("selffix"), "rules": rules}
    run = {"tool": {"driver": driver}, "results": list(map(_result, found))}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(it: Annotation) -> Json:
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(it.path)), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": it.line},
    }
    return {
        "ruleId": it.code,
        "level": _SARIF_LEVELS[it.severity],
        "message": {"text": re.sub("[{}]", r"\g<0>\g<0>", it.message)},  # Else, placeholders.
        "locations": [{"physicalLocation": place}],
    }


def _escaped(text: str, signs: str) -> str:
    return text.translate({ord(sign): f"%{ord(sign):02X}" for sign in signs})


def _root(folder: Path) -> Path:
    """The repository that the command runs in, if the skills are in it, as in a submodule."""
    here = root_of(Path.cwd())
    if here and folder.resolve().is_relative_to(here):
        return here
    return root_of(folder) or Path.cwd()


def _path(folder: Path, file: str, root: Path) -> str:
    """A symlink has no lines to annotate, so its target is named if the repository holds that."""
    real = (folder / file).resolve()
    return os.path.relpath(real if real.is_relative_to(root) else folder.resolve() / file, root)
