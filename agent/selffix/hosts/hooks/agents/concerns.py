"""Tell from a command's words alone that it can show nothing of any skill. Most cannot."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from posixpath import basename, splitext

from selffix.hosts.hooks.agents.own_output import TASK_RUNNERS, TASK_VERBS
from selffix.skills.catalog import Catalog
from selffix.skills.command_lines import where_programs_stand
from selffix.skills.instructions import Instructions

_WORD = re.compile(r"\w+")


class Concerns:
    """The words that a command must have to run a skill's file, or what a SKILL.md prescribes."""

    def __init__(self, catalog: Catalog) -> None:
        self._needs: dict[str, set[frozenset[str]]] = defaultdict(set)
        """By a word of a program's name: each set of words that makes a run of it matter."""
        self._wordless: set[str] = set()
        self.may_include = lru_cache(maxsize=1024)(self._may_include)  # Agents repeat themselves.
        for program, arguments in _runs_that_matter(catalog):
            if words := _WORD.findall(program):
                self._needs[max(words, key=len)].add(frozenset(words + _WORD.findall(arguments)))
            elif program:
                self._wordless.add(program)

    def _may_include(self, command: str) -> bool:
        """Whether a run of this command may matter. It errs only towards True."""
        if "$" in command and "=" in command and re.search(r"[\w}]['\"]*\$|\}['\"]*\w", command):
            return True  # A name may be put together from variables.
        programs = _unquoted(command if "$" in command else where_programs_stand(command))
        if named := self._needs.keys() & _WORD.findall(programs):
            words = set(_WORD.findall(_unquoted(command)))
            if any(needed <= words for name in named for needed in self._needs[name]):
                return True
        return not self._wordless.isdisjoint(map(basename, programs.split()))


def _runs_that_matter(catalog: Catalog) -> Iterator[tuple[str, str]]:
    """Each program, with words that it must be given."""
    yield from ((runner, verb) for runner in TASK_RUNNERS for verb in TASK_VERBS)
    for skill in catalog.skills:
        yield from ((_stem(file), "") for file in skill.files)
        text = Instructions.of(catalog, skill.file)
        for command in text.commands:
            if command.runs_script:
                yield _stem(command.program), ""
                continue
            program, subcommand = command.name, text.subcommand(command)
            yield program, subcommand.text if subcommand else ""
            # Another subcommand may be the way round one that is refused.
            yield program, " ".join(command.options(optional=False))


def _stem(path: str) -> str:
    """`python -m` and Node take a script's name without its extension."""
    return splitext(basename(path))[0].replace("'", "").replace('"', "")


def _unquoted(text: str) -> str:
    """A backslash may part two words, as in a path of Windows, or stand within one."""
    text = text.replace("'", "").replace('"', "")
    return " ".join([text, text.replace("\\", "")]) if "\\" in text else text
