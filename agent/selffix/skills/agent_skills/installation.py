"""Find what is wrong with the way that skills lie in their folder. No edit of a text mends it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from pathlib import PurePosixPath
from posixpath import basename, dirname, join

from selffix.core.files import real_path
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.skills.agent_skills import references
from selffix.skills.agent_skills.checks import folder_of
from selffix.skills.agent_skills.dialects import Dialect, dialect_of
from selffix.skills.agent_skills.readers import DroppedError, hermes
from selffix.skills.agent_skills.skills import MAIN
from selffix.skills.outline import Problem

_HIDDEN_DEPTH = 3
_BACKUP = regex(r"(?i)(?<![a-z])(?:bak|back-?ups?|old|orig|copy|archive|prev)(?![a-z])|~$")
_NAMESAKES = {
    "either": "the host takes whichever it happens to read last",
    "both": "the host lists both, and its model picks one",
    "neither": "the host will open neither by that name",
}
# OpenClaw follows any link in these two folders of a user's home.
_TRUSTED = ("/.openclaw/skills", "/.agents/skills")
# As JavaScript's `localeCompare` has it, punctuation comes before digits and letters.
_PUNCTUATION_FIRST = {ord(sign): rank for rank, sign in enumerate(" _-.(/~")}


def looks_in(folder: str, settings: Settings) -> bool:
    """Whether the host looks in this hidden folder, and there is a skill to find."""
    dialect, path = dialect_of(settings), settings.skills / folder
    depths = range(min(dialect.deepest or _HIDDEN_DEPTH, _HIDDEN_DEPTH))
    found = (file for depth in depths for file in path.glob("*/" * depth + MAIN))
    return bool(re.fullmatch(dialect.hidden, folder)) and any(found)


def problems(
    texts: Mapping[str, str], files: Sequence[str], settings: Settings, errors_only: bool
) -> Iterator[tuple[str, Problem]]:
    """Yield each problem with its SKILL.md. `texts` holds all of those."""
    dialect = dialect_of(settings)
    unseen = {file: it for file in texts if (it := _why_unseen(file, texts, dialect, settings))}
    # A link may bring the same file to where the host does look.
    seen = {real_path(settings.skills / file): file for file in texts if file not in unseen}
    for file, problem in unseen.items():
        if real_path(settings.skills / file) not in seen:
            yield file, problem
    yield from _namesakes({file: texts[file] for file in seen.values()}, dialect, settings)
    known = set(files)
    for file, text in () if errors_only else texts.items():
        yield from ((file, problem) for problem in _not_executable(file, text, known, settings))


def _why_unseen(
    file: str, texts: Mapping[str, str], dialect: Dialect, settings: Settings
) -> Problem | None:
    path = settings.skills / file
    above = [join(str(up), MAIN).removeprefix("./") for up in PurePosixPath(file).parents[1:]]
    if not path.with_name(MAIN).exists():  # Some file systems ignore case.
        return _error("file-name", f"the host reads only {MAIN}; rename {basename(file)}")
    if dialect.deepest and file.count("/") > dialect.deepest:
        folders = "one folder" if dialect.deepest == 1 else f"{dialect.deepest} folders"
        return _error("too-deep", f"the host looks only {folders} deep; move the skill up")
    if not dialect.looks_in_skills and (outer := next((it for it in above if it in texts), None)):
        return _error("too-deep", f"the host looks no further than {outer}; move the skill out")
    if dialect.links == "folders" and path.is_symlink():
        return _error("link", f"the host skips a {MAIN} that is a link; link its folder instead")
    if dialect.links == "inward" and _leads_out(file, settings):
        return _error("link", "the host follows no link that leads out; copy the skill here")
    return None


def _leads_out(file: str, settings: Settings) -> bool:
    path = settings.skills / file
    if not real_path(path).is_relative_to(folder := real_path(path.parent)):
        return True
    inside = (folder.is_relative_to(real_path(it)) for it in (settings.skills, *settings.roots))
    return not (any(inside) or settings.skills.absolute().as_posix().endswith(_TRUSTED))


def _namesakes(
    texts: Mapping[str, str], dialect: Dialect, settings: Settings
) -> Iterator[tuple[str, Problem]]:
    # Claude Code goes by the folder, so its namesakes are found as the most lenient reader does.
    named = defaultdict[str, list[str]](list)
    for file, text in texts.items():
        with suppress(DroppedError):
            read = hermes if dialect.of_namesakes == "both" or not dialect.read else dialect.read
            named[read(text, folder_of(file, settings)).name].append(file)
    for name, files in named.items():
        if len(files) > 1:
            yield from _rivals(name, files, dialect)


def _rivals(name: str, files: list[str], dialect: Dialect) -> Iterator[tuple[str, Problem]]:
    if outcome := _NAMESAKES.get(dialect.of_namesakes):
        outcome = outcome if dialect.read else "some hosts take only one"
        for file in files:
            other = files[file == files[0]]
            message = f"{_called(other, name)} is also named {name!r}, and {outcome}"
            yield (
                file,
                Problem(line=None, code="duplicate-name", message=message, severity="warning"),
            )
        return
    taken = (
        min(files, key=dirname) if dialect.of_namesakes == "first" else max(files, key=_by_locale)
    )
    for file in files:
        if file != taken:
            message = f"the host takes {_called(taken, name)} instead, which is also named {name!r}"
            yield file, _error("shadowed", f"{message}; rename one, or move it out of the folder")


def _by_locale(file: str) -> tuple[str, str]:
    return dirname(file).casefold().translate(_PUNCTUATION_FIRST), file.swapcase()


def _called(file: str, name: str) -> str:
    return f"the backup {file}" if _BACKUP.search(dirname(file).replace(name, " ")) else file


def _not_executable(file: str, text: str, files: Set[str], settings: Settings) -> Iterator[Problem]:
    for script, line in references.run_directly(file, text, files).items():
        with suppress(OSError):
            if not (settings.skills / script).stat().st_mode & 0o111:
                message = f"this runs {script}, which is not executable; `chmod +x` it"
                yield Problem(line=line, code="not-executable", message=message, severity="fault")


def _error(code: str, message: str) -> Problem:
    return Problem(line=None, code=code, message=message)
