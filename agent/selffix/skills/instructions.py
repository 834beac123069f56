"""Compare a skill's documented commands with runs of them, and tell which have gone stale.

A failure is the text's fault only if the run did as the text says, and the program objects to
something that the text gives or leaves out. The log and the sandbox are read by the same rules.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile
from posixpath import basename, dirname, join
from typing import Self

from selffix.core.records.incidents import Call, Objection, Stale
from selffix.core.regexes import regex
from selffix.core.text import line_at, source_line
from selffix.skills.catalog import Catalog
from selffix.skills.command_lines import Command, Operand
from selffix.skills.objections import HELP, SUBCOMMAND, idle_words, objection_in
from selffix.skills.registry import format_of

_BASE = regex(r"(?i)(?:[<{$][^/]*(?:skill|base.?dir|plugin.root)[^/]*|\w*SKILL_DIR)/(?!skills/)")
_INSTALLED = regex(r"(?i)^$|skill|base.?dir|plugin")
_OWN_FOLDERS = ("scripts", "assets", "references", "templates", "resources", "bin", "lib")
_PLACEHOLDER = regex(r"<[^<>]+>|\{\{? ?[\w|, -]+\}|\$[\w{(]|\.\.\.|…|\*|path/to/")
_SAMPLE = regex(r"(?i)(?:^|/)(?:in|input|out|output|result|file|my|your|foo)(?:[\d_.-]|$)")
_OPEN_ENDED = regex(r"(?i)\.\.\.|…|\$@|\W*(?:options?|flags|args|arguments|params)\W*")
_VALUE = regex(r"[a-z\d][\w:-]*")


@dataclass
class Instructions:
    """One version of a skill's instructions, and the files that they may name."""

    name: str
    """The name of the skill's folder."""
    file: str
    text: str
    every_file: Collection[str]
    read: Callable[[str], str | None]

    @classmethod
    def of(cls, catalog: Catalog, file: str) -> Self:
        """Take them from the skills folder."""
        skill, name = catalog.skill_of(file), basename(dirname(file)) or catalog.root.resolve().name
        return cls(name, file, catalog.text(file) or "", skill.files if skill else (), catalog.text)

    @classmethod
    def among(cls, files: Mapping[str, str], file: str, root: str) -> Self:
        """Take them from copies of the files in the skills folder called `root`."""
        return cls(basename(dirname(file)) or root, file, files[file], files, files.get)

    @cached_property
    def commands(self) -> Sequence[Command]:
        return format_of(self.file).commands(self.text)

    @cached_property
    def files(self) -> set[str]:
        """The skill's files, as paths from its own folder."""
        start = join(dirname(self.file), "")
        return {it.removeprefix(start) for it in self.every_file if it.startswith(start)}

    @cached_property
    def _subcommands(self) -> dict[Command, Operand | None]:
        return {}

    @cached_property
    def _own_paths(self) -> dict[tuple[str, str, str], str | None]:
        return {}

    @cached_property
    def _folders(self) -> set[str]:
        return {it.rpartition("/")[0] for it in self.files} - {""}

    @cached_property
    def _by_program(self) -> dict[str, list[Command]]:
        found = defaultdict(list)
        for command in self.commands:
            found[self.program_of(command)].append(command)
        return found

    def line_of(self, command: Command) -> int:
        """Return the line on which a documented command begins."""
        return line_at(self.text, command.words[0].start)

    def source_of(self, command: Command) -> str:
        """Return the text of the skill's script that a command runs. Empty for any other."""
        return self.text_of(self.program_of(command))

    def text_of(self, path: str) -> str:
        """Return the text of one of the skill's files. Empty if it has none."""
        return (path in self.files and self.read(join(dirname(self.file), path))) or ""

    def path_in(self, command: Command, text: str) -> str | None:
        """Return the path from the skill's folder that a word means, if it shows that folder."""
        path = command.path_of(text)
        if base := _BASE.match(path):
            return path[base.end() :]
        before, found, inside = f"/{path}".rpartition(f"/{self.name}/")
        # A folder within the skill may have the skill's name.
        longer = f"{before}{found}{inside}".partition(f"/{self.name}/")[2]
        return (longer if longer in self.files else inside) if found else None

    def own_path(self, command: Command, text: str) -> str | None:
        """As `path_in`, for a documented word: a relative path may be the skill's or the user's."""
        if (key := (command.folder, command.program, text)) not in self._own_paths:
            self._own_paths[key] = self._own_path(command, text)
        return self._own_paths[key]

    def _own_path(self, command: Command, text: str) -> str | None:
        if command.path_of(text) in self.files:
            return command.path_of(text)
        path = self.path_in(command, text) or command.path_of(text)
        if _PLACEHOLDER.search(path) or path.startswith(("/", "~", "..")):
            return None
        # An address or another program's folder may have the skill's name in it too.
        prefix = command.path_of(text).removesuffix(path).removesuffix(f"{self.name}/")
        anchored = path != command.path_of(text) and bool(_INSTALLED.search(prefix))
        anchored |= text == command.program and command.runs_script and not prefix
        shipped = path.partition("/")[0] in _OWN_FOLDERS and "/" in path
        near = (dirname(path) in self._folders or self.namesakes(path)) and not _SAMPLE.search(path)
        return path if path in self.files or anchored or shipped or (near and "." in path) else None

    def own_paths(self, command: Command) -> list[str]:
        """Return the paths in the skill that a documented command names, there or not."""
        texts = [command.program, *(it.text for it in command.operands()), command.stdin or ""]
        return [path for text in texts if text and (path := self.own_path(command, text))]

    def lacks(self, path: str) -> bool:
        """Whether the skill has neither a file nor a folder at this path."""
        return not any(f"{it}/".startswith(f"{path}/") for it in self.files)

    def namesakes(self, path: str) -> list[str]:
        """Return the skill's files that have the same name as this one."""
        paths = (join(folder, basename(path)) for folder in ("", *self._folders))
        return sorted(self.files.intersection(paths))

    def program_of(self, command: Command) -> str:
        """Return a documented command's script as a path in the skill, or its program's name."""
        own = command.runs_script and self.own_path(command, command.program)
        return own or command.name

    def subcommand(self, command: Command) -> Operand | None:
        """Return its first plain word, if that is one that the program knows and not a sample."""
        if command not in self._subcommands:
            self._subcommands[command] = self._subcommand(command)
        return self._subcommands[command]

    def _subcommand(self, command: Command) -> Operand | None:
        first = next((it for it in command.operands() if not it.after), None)
        if not first or first.word.optional or not SUBCOMMAND.fullmatch(first.text):
            return None
        source = self.source_of(command)
        spelt = re.search(rf"""["'\s|]{re.escape(first.text)}["')|]|def {first.text}\(""", source)
        return first if spelt or not source else None

    # A run, and the documented command that it follows

    def is_run_of(self, run: Command, command: Command) -> bool:
        """Whether a run is of this command's script or program, and of its subcommand."""
        if run.name != command.name:
            return False
        if command.runs_script and (script := self.own_path(command, command.program)):
            same = self.path_in(run, run.program) == script
        else:
            same = not (run.runs_script or command.runs_script)
        word = self.subcommand(command) if same else None
        return same and (not word or word.text in (it.text for it in run.operands()))

    def is_followed(self, run: Command, command: Command) -> bool:
        """Whether a run gives all that the command does: options, values and the skill's files."""
        if not self.is_run_of(run, command) or HELP & {it.text for it in run.arguments}:
            return False
        enough = len(run.operands()) >= len(command.operands(optional=False))
        return enough and self._has_fixed_parts(run, command)

    def gives_more(self, run: Command, commands: Sequence[Command]) -> bool:
        """Whether a run has fewer values than each of these commands that it may have meant."""
        whole = [it for it in commands if not (idle_words(it) or self._is_only_named(it))]
        meant = [it for it in whole if self.is_run_of(run, it)] or whole
        values = (it.operands(optional=False) for it in meant)
        counts = [sum(not _OPEN_ENDED.fullmatch(it.text) for it in each) for each in values]
        is_countable = not any(it.expands for it in run.arguments)
        return is_countable and len(run.operands()) < min(counts, default=0)

    def _is_only_named(self, command: Command) -> bool:
        """Whether it is a script's name within a sentence."""
        line = source_line(self.text, self.line_of(command)).lstrip(" \t$")
        return not command.arguments and not line.startswith(command.words[0].text)

    def _has_fixed_parts(self, run: Command, command: Command) -> bool:
        """Whether a run gives the command's options, and the files of the skill that it names."""
        optional = (it.text for it in command.operands() if it.word.optional)
        given = {*self.paths_of_run(run), *(self.own_path(command, it) for it in optional)}
        has_options = set(command.options(optional=False)) <= set(run.options())
        return has_options and set(self.own_paths(command)) <= given

    def paths_of_run(self, run: Command) -> list[str]:
        """Return the paths in the skill that a run names."""
        texts = [run.program, *(it.text for it in run.operands()), run.stdin or ""]
        return [path for text in texts if text and (path := self.path_in(run, text))]

    def fault_of(self, run: Command, command: Command, output: str) -> Objection | None:
        """Return what a failed run shows to be wrong with this command, if it is no slip."""
        if not (self.is_run_of(run, command) and (found := self.objection(command, output))):
            return None
        if found.to == "file":
            return found if found.words[0] in self.paths_of_run(run) else None
        if found.to == "word":
            if not (self.source_of(command) or self._has_fixed_parts(run, command)):
                return None  # The agent may run such a program for reasons of its own.
            given = {*run.options(), *(it.text for it in run.operands())}
            words = tuple(it for it in found.words if it in given)
            in_place = all(
                self._side(run, command, it) == self._side(command, command, it) for it in words
            )
            return found.but(words=words) if words and in_place else None
        if not self.is_followed(run, command) or not self._is_complete(command):
            return None
        if found.to == "omission" and found.words:
            return found if set(found.words).isdisjoint(run.options()) else None
        # The program does not say what is wrong, so the run must have added nothing of its own.
        counts = len(command.operands(optional=False)), len(command.operands())
        plain = set(run.options()) <= set(command.options()) and len(run.operands()) <= counts[1]
        return found if plain and self._keeps_words(run, command) else None

    def _side(self, line: Command, command: Command, word: str) -> bool:
        """Whether the word comes before the subcommand, where an option may mean another thing."""
        subcommand = self.subcommand(command)
        before = takewhile(lambda it: subcommand and it.value != subcommand.text, line.arguments)
        return word in (it.option or it.text for it in before)

    def _keeps_words(self, run: Command, command: Command) -> bool:
        """A plain word may be a subcommand that the script has lost, or that the run mistyped."""
        plain = (it.text for it in command.operands(optional=False)[:1] if not it.after)
        given = {it.text for it in run.operands()}
        return all(it in given for it in plain if SUBCOMMAND.fullmatch(it))

    def _is_complete(self, command: Command) -> bool:
        """Not so `run.py [options]`, or the bare name of a script that is documented in full."""
        if any(_OPEN_ENDED.fullmatch(it.text) for it in command.arguments):
            return False
        subcommand = self.subcommand(command)
        if len(command.arguments) > bool(subcommand):
            return True
        fuller = (it for it in self._alike(command) if len(it.arguments) > len(command.arguments))
        return len(command.words) > 1 and not any(fuller)

    def _alike(self, command: Command) -> Iterator[Command]:
        """The commands with its script or program, and with its subcommand if it has one."""
        program, word = self.program_of(command), self.subcommand(command)
        return (
            it
            for it in self._by_program[program]
            if HELP.isdisjoint(w.text for w in it.arguments)
            if not word or word.text in (operand.text for operand in it.operands())
        )

    def objection(self, command: Command, output: str) -> Objection | None:
        """Return what a program's output says is wrong with a command as it is documented."""
        missing = [it for it in self.own_paths(command) if self.lacks(it)]
        return objection_in(output, command, self.source_of(command), missing)

    def stale_commands(self, stale: Stale) -> list[Command]:
        """Return each documented command that has the fault."""
        objection = stale.objection
        if objection.to == "file":
            return [it for it in self.commands if objection.words[0] in self.own_paths(it)]
        own = self._by_program[stale.program]
        if not objection.words:
            return [it for it in own if str(it) == stale.command or self._is_respelt(it, stale)]
        # Another subcommand may still take the option, or not need it.
        own = [it for it in own if stale.subcommand in (None, *(o.text for o in it.operands()))]
        if objection.to == "word":
            return [it for it in own if not set(objection.words).isdisjoint(words_of(it))]
        return [
            it
            for it in own
            if self._is_complete(it) and HELP.isdisjoint(words_of(it))
            if set(objection.words).isdisjoint(it.options(optional=False))
        ]

    def _is_respelt(self, command: Command, stale: Stale) -> bool:
        """Whether it asks for the very run that failed, if with other placeholders."""
        run = command_of(stale.ran)
        values = {it for it in words_of(command) if not (is_placeholder(it) or it.isupper())}
        is_same = values <= set(words_of(run))
        return is_same and bool(self.fault_of(run, command, stale.objection.said))

    def successors_in(self, draft: Self, commands: Sequence[Command]) -> dict[Command, Command]:
        """Return the command of the draft that stands in the place of each, if there is one."""
        old, new = ([*map(str, it.commands)] for it in (self, draft))
        found = {}
        for how, first, last, start, stop in SequenceMatcher(None, old, new, False).get_opcodes():
            heirs = [*draft.commands[start:stop]] if how == "replace" else []
            for command in self.commands[first:last]:
                if heirs and command in commands:
                    likeness = [
                        SequenceMatcher(None, str(command), str(it)).ratio() for it in heirs
                    ]
                    found[command] = heirs.pop(likeness.index(max(likeness)))
        return {command: found[command] for command in commands if command in found}


def command_of(run: Call) -> Command:
    """Return the command that a stored run was."""
    return Command.of(run.args, run.folder, run.stdin)


def words_of(command: Command) -> list[str]:
    """Return the names of a command's options, its values, and the choices that it offers."""
    values = (text for it in command.operands() for text in (it.text, *it.word.choices))
    return [*command.options(), *values]


def is_placeholder(text: str) -> bool:
    """Whether a documented word only stands for a value."""
    return bool(_PLACEHOLDER.search(text))


def plain_values(command: Command) -> set[str]:
    """Return its names and numbers, which may be meant as they stand."""
    return {it for it in words_of(command) if _VALUE.fullmatch(it)}
