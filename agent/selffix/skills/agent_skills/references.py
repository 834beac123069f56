"""The files of its own skill that a SKILL.md refers to.

A path such as `scripts/build.sh` may as well be the user's, an output or part of a sample. So a
file counts as missing only where the text shows that it means the skill's own.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence, Set
from pathlib import PurePosixPath
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple
from urllib.parse import unquote

from selffix.core.regexes import regex
from selffix.core.text import line_at
from selffix.skills.agent_skills import documented
from selffix.skills.agent_skills.frontmatter import find_frontmatter
from selffix.skills.agent_skills.markdown import SHELLS, blocks
from selffix.skills.command_lines import Command
from selffix.skills.outline import Problem

_CODE_SPAN = regex(r"`[^`]*`")
_LINK = regex(r"\]\(([\w%./-]+\.\w+)(?:#[^\s()]*)?(?: \"[^\"]*\")?\)")
_ANCHOR = r"(?i:\{baseDir\}|\$\{?\w*SKILL_(?:DIR|ROOT|PATH)\}?|<skill[-_](?:dir|root|path)\w*>)\"?/"
_PATH = regex(
    rf"(?<![\w/.~$}}>-])(?:\./|(?P<anchor>{_ANCHOR}))?"
    r"(?P<path>(?:scripts|references|assets)/[\w./-]*\.[A-Za-z]\w*)(?![\w/*<{-])"
)
_STAND_IN = regex(
    r"(?i:path/to/|\b(?:foo|bar|xxx|your|my|some|file(?:name)?|name|path|url)[_.-])|\.\.\.|^www\."
)

# These are searched for in what comes before the path, in its sentence or its line of code.
_SENTENCE_END = regex(r"(?<!e\.g)[.!?] +(?=[A-Z])")
_INTERPRETER = r"\b(?:python[\d.]*|node|(?:ba|z)?sh|source|bun|tsx|ts-node|ruby|perl|pwsh|run)"
_COMMAND_START = r"(?:^\s*(?:\$ )?|(?:&&|\|\|?|;|\$\()\s*)(?:\w+=[^\s(]+ +)*\"?"
_RUNS = regex(rf"(?:{_COMMAND_START}|{_INTERPRETER}(?: +-\S+)* +\"?)$")
_DIRECTS = regex(
    r"(?i)(?:\b(?:see|read|load|use|uses|using|run|runs|execute|call|follow|consult|check|copy|open"
    r"|refer to|bundled|script|references?|template|(?:is|are|lives?) in|python[\d.]*|node"
    r"|(?:ba)?sh)(?: the)?\W*|^[\W\d]*|[:|][\s*`]*|` (?:and|or) `)$"
)
_EXAMPLE = regex(r"(?i)\b(?:e\.g\.|(?:examples?|for instance|such as|would|might)\b)")
_DENIES = regex(r"(?i)(?:\b(?:not|no|never|without|removed|former(?:ly)?|old)|n't)\b[^,:;]*$")
_MAKES = regex(
    r"(?i)(?:\b(?:creat(?:e|es|ed|ing)|writ(?:e|es|ten|ing)|generate[sd]?|save[sd]?|outputs?|adds?"
    r"|produces?|put|place)\b(?:(?!\b(?:run|running|see|use|using|with|via|from|by|per)\b)[^.]){0,50}"
    r"|(?:\s-o|--out\w*|[\s>]>|\btee|\btouch)[ =]*\"?)$"
)
_PLACE = r"(?:repo(?:sitory)?|project|workspace|codebase|app|checkout)"
# This one sees the whole sentence, with PATH in the path's place.
_OF_ANOTHER = regex(
    rf"(?i)(?:\b(?:your|their|own|{_PLACE}(?:'s)?|user's)|[`*] skill's) \W*PATH"
    rf"|\b(?:in|inside|from|at) (?:the|your|this|their|a) (?:\S+ )?{_PLACE}\b"
    r"|\b(?:upstream|checkout|would)\b|\bif\b.*\b(?:exists|present|has)\b"
)
_IN_A_REPOSITORY = regex(
    r"(?i)\b(?:(?:repo(?:sitory)?|project)(?:'s)? root|this repo|git (?:clone|push|commit)"
    r"|pnpm|npm run|pull request)"
)
_MAKES_SKILLS = regex(
    r"(?i)\bskills?[ -](?:creat|build|author|generat|writ)"
    r"|\b(?:new|generated|final|target) skill\b|\bcreat\w+ (?:a |new |effective )*skills?\b"
)
_ORDERS = regex(r"(?i)\b(?:run|runs|execute|call|invoke)\W{0,4} `$")
_SCRIPT = regex(r"(?:\.(?:(?:ba|z)?sh|py|[cm]?[jt]s|rb|pl)|/[^./]+)$")
_LOOK_BACK = 300


class _Mention(NamedTuple):
    path: str
    line: int
    before: str
    after: str
    language: str | None
    """Of the code block that it is in."""
    is_own: bool
    """It is a link, or starts at the skill's folder."""


def uses(file: str, text: str, files: Sequence[str]) -> set[str]:
    """Return the files that the text mentions."""
    paths = (join(dirname(file), it.path) for it in _mentions(text))
    return {path for path in paths if _is_among(path, files)} - {file}


def dangling(file: str, text: str, files: Sequence[str]) -> list[Problem]:
    """Return a warning for each file that the skill needs and does not have."""
    folder = dirname(file)
    absent = [it for it in _mentions(text) if not _is_among(join(folder, it.path), files)]
    if absent and _MAKES_SKILLS.search(text):  # Its paths are those of the skills that it makes.
        absent = [it for it in absent if it.is_own]
    made = {it.path for it in absent if not it.is_own and _MAKES.search(it.before)}
    in_repository = bool(absent and _IN_A_REPOSITORY.search(text))
    missing: dict[str, int] = {}
    for it in absent:
        if it.path in made or it.path in missing or _STAND_IN.search(it.path):
            continue
        has_folder = _holds_any(join(folder, it.path.partition("/")[0], ""), files)
        if _is_needed(it, has_folder, in_repository) and not _is_elsewhere(it, file, text, files):
            missing[it.path] = it.line
    return [
        Problem(
            line=line,
            code="missing-file",
            message=f"the text refers to {path}, which is not in the skill",
            severity="warning",
        )
        for path, line in missing.items()
    ]


def run_directly(file: str, text: str, files: Set[str]) -> dict[str, int]:
    """Return the files that the text runs with no interpreter, each with the first such line."""
    folder, found = dirname(file), dict[str, int]()
    lines = {number: (line, language) for number, line, language in _lines(text)}
    for command in (it for it in documented.commands(text) if it.at == 0 and "/" in it.program):
        path = re.sub(f"^{_ANCHOR}", "", command.path_of(command.program))
        inner = path.rpartition(f"{basename(folder)}/")[2] if folder else path
        script = next((it for it in (join(folder, path), join(folder, inner)) if it in files), "")
        if _SCRIPT.search(script):
            number = line_at(text, command.words[0].start)
            if _is_meant_to_run(command, *lines.get(number, ("", None))):
                found.setdefault(script, number)
    made_so = "".join(re.findall(r"\bchmod .*", text))
    return {script: line for script, line in found.items() if basename(script) not in made_so}


def _is_meant_to_run(command: Command, line: str, language: str | None) -> bool:
    """Prose and listings name a script without meaning to run it so."""
    is_anchored = bool(re.match(rf"\./|{_ANCHOR}", command.program))
    has_arguments = any(re.match(r"[-<$\w{./~]", it.text) for it in command.arguments)
    if language is not None:
        return language in SHELLS or is_anchored or has_arguments
    if f"`{command.words[0].text}" not in line.replace('"', ""):
        return is_anchored and has_arguments
    is_ordered = _ORDERS.search(line.replace('"', "").partition(command.program)[0][-_LOOK_BACK:])
    return has_arguments or bool(is_ordered and (is_anchored or command.program.endswith(".sh")))


def _is_needed(mention: _Mention, has_folder: bool, in_repository: bool) -> bool:
    before, kind = mention.before, mention.path.partition("/")[0]
    if _EXAMPLE.search(before) and mention.language is None:
        return False
    if mention.is_own:
        return True
    if _DENIES.search(before) or _OF_ANOTHER.search(f"{before}PATH{mention.after}"):
        return False
    if kind == "scripts" and in_repository and not has_folder:
        return False
    if mention.language is not None:
        is_run = _RUNS.search(before) and not re.match(r":\d", mention.after)
        return mention.language in ("", *SHELLS) and kind == "scripts" and bool(is_run)
    return bool(_DIRECTS.search(before))


def _is_elsewhere(mention: _Mention, file: str, text: str, files: Sequence[str]) -> bool:
    """It is in a folder above, or in another skill that the text names."""
    if mention.is_own:
        return False
    ending, above = f"/{mention.path}", {str(it) for it in PurePosixPath(file).parents}
    holders = (it.removesuffix(ending) for it in files if it.endswith(ending))
    named = (
        it in above or re.search(rf"\b{re.escape(basename(it))}(?![\w-])", text) for it in holders
    )
    return _is_among(mention.path, files) or any(named)


def _mentions(text: str) -> Iterator[_Mention]:
    for number, line, language in _lines(text):
        if "/" not in line and "](" not in line:
            continue
        prose = _CODE_SPAN.sub("``", line) if language is None else ""
        links = [(link, unquote(link[1]), True) for link in _LINK.finditer(prose)]
        paths = [(found, found["path"], bool(found["anchor"])) for found in _PATH.finditer(line)]
        for found, path, is_own in links + paths:
            if _is_inside(normpath(path)):
                start, end = found.span()
                before = _SENTENCE_END.split(found.string[max(start - _LOOK_BACK, 0) : start])[-1]
                after = _SENTENCE_END.split(found.string[end : end + _LOOK_BACK])[0]
                yield _Mention(normpath(path), number, before, after, language, is_own)


def _lines(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Each line of the body with its number, and the language of the block that it is in."""
    frontmatter = find_frontmatter(text)
    fenced = blocks(frontmatter.lines, frontmatter.body)
    languages = {index: language for language, inside in fenced for index in inside}
    for index in range(frontmatter.body, len(frontmatter.lines)):
        yield index + 1, frontmatter.lines[index], languages.get(index)


def _is_inside(path: str) -> bool:
    """Of hidden files, like those above the skill, the catalog knows nothing."""
    return all(part and not part.startswith(".") for part in path.split("/"))


def _holds_any(folder: str, files: Sequence[str]) -> bool:
    return any(file.startswith(folder) for file in files)


def _is_among(path: str, files: Sequence[str]) -> bool:
    """The catalog's list is sorted, which spares a search for every file that is there."""
    at = bisect_left(files, path)
    return path in files[at : at + 1] or path in files
