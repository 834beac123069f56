"""The files of its own skill that a SKILL.md refers to."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from posixpath import dirname, join, normpath
from urllib.parse import unquote

from selffix.skills.agent_skills.frontmatter import find_frontmatter
from selffix.skills.agent_skills.markdown import prose_lines
from selffix.skills.outline import Problem

_CODE_SPAN = re.compile(r"`[^`]*`")
_LINK = re.compile(r"\]\(([\w%./-]+\.\w+)(?:#[^\s()]*)?(?: \"[^\"]*\")?\)")
_OWN_FOLDER = r"(?:\./|\{baseDir\}/|\$\{?\w*SKILL_DIR\}?/)?"
_PATH = re.compile(
    rf"(?<![\w/.~$}}>-]){_OWN_FOLDER}((?:scripts|references|assets)/[\w./-]*\.[A-Za-z]\w*)(?![\w/*<{{-])"
)
_EXAMPLE = re.compile(r"\b(?:e\.g\.|examples?\b|for instance\b|such as\b)", re.IGNORECASE)
_STAND_IN = re.compile(r"path/to/|\b(?:foo|bar|xxx|your|my)[_.-]|\.\.\.|^www\.")


def uses(file: str, text: str, files: Sequence[str]) -> set[str]:
    """Return the files that the text mentions."""
    paths = (join(dirname(file), path) for path in _mentions(text))
    return {path for path in paths if _is_among(path, files)} - {file}


def dangling(file: str, text: str, files: Sequence[str]) -> list[Problem]:
    """Return a warning for each mentioned file that does not exist."""
    return [
        Problem(
            line=line,
            code="missing-file",
            message=f"the text refers to {path}, which is not in the skill",
            severity="warning",
        )
        for path, line in _mentions(text).items()
        if not _is_among(join(dirname(file), path), files)
    ]


def _mentions(text: str) -> dict[str, int]:
    """Each path inside the skill, with the line that first gives it other than as an example."""
    frontmatter = find_frontmatter(text)
    prose = dict(prose_lines(frontmatter.lines, frontmatter.body))
    found: dict[str, int] = {}
    for index, line in enumerate(frontmatter.lines[frontmatter.body :], frontmatter.body):
        if "/" not in line and "](" not in line:
            continue
        line = _EXAMPLE.split(line, maxsplit=1)[0]
        links = _LINK.findall(_CODE_SPAN.sub("", line)) if index in prose else []
        for path in (*map(unquote, links), *_PATH.findall(line)):
            if _is_inside(normpath(path)) and not _STAND_IN.search(path):
                found.setdefault(normpath(path), index + 1)
    return found


def _is_inside(path: str) -> bool:
    """Of hidden files, like those above the skill, the catalog knows nothing."""
    return all(part and not part.startswith(".") for part in path.split("/"))


def _is_among(path: str, files: Sequence[str]) -> bool:
    """The catalog's list is sorted, which spares a search for every file that is there."""
    at = bisect_left(files, path)
    return path in files[at : at + 1] or path in files
