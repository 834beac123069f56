"""Compare a skill's documented commands with runs of them, and tell which have gone stale.

A failure is the text's fault only if the run did as the text says, and the program objects to
something that the text gives or leaves out. The log and the sandbox are read by the same rules.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from posixpath import basename, dirname, join
from typing import Self

from selffix.core.records.incidents import Call, Objection, Stale
from selffix.core.text import line_at
from selffix.skills.command_lines import Command, Operand
from selffix.skills.registry import format_of

HELP = frozenset({"--help", "-h", "--version", "help"})

_BASE = re.compile(
    r"(?i)(?:[<{$][^/]*(?:skill|base.?dir|plugin.root)[^/]*|\w*SKILL_DIR)/(?!skills/)"
)
_INSTALLED = re.compile(r"(?i)^$|skill|base.?dir|plugin")
_OWN_FOLDERS = ("scripts", "assets", "references", "templates", "resources", "bin", "lib")
_PLACEHOLDER = re.compile(r"<[^<>]+>|\{\{? ?[\w|, -]+\}|\$[\w{(]|\.\.\.|…|\*|path/to/")
_SAMPLE = re.compile(r"(?i)(?:^|/)(?:in|input|out|output|result|file|my|your|foo)(?:[\d_.-]|$)")
_OPEN_ENDED = re.compile(r"(?i)\.\.\.|…|\$@|\W*(?:options?|flags|args|arguments|params)\W*")
_SUBCOMMAND = re.compile(r"[a-z][a-z_:-]*")

_UNKNOWN = r"(?:unrecogni[sz]ed|unknown|invalid|illegal|unexpected|unsupported|bad|no such|wrong)"
_BAD_OPTION = re.compile(
    rf"(?i){_UNKNOWN} (?:extra )?(?:option|flag|switch|param|arg(?!ument\b.* for ))"
    r"|(?:option|flag) \S+:? (?:is )?(?:not recogni|unknown|no longer|was removed|has been re)"
    r"|ambiguous option|unknown predicate|not defined: -"
    r"|-\S+ (?:is no longer|was (?:removed|renamed)|has been re)"
)
_BAD_WORD = re.compile(
    rf"(?i){_UNKNOWN} (?:sub-?)?(?:command|cmd|choice|action|mode|operation|format|argument)"
    r"|is not a (?:\w+ )?(?:sub)?command|is not one of"
)
_SUGGESTION = re.compile(
    r"(?i)\(choose from|did you mean|is not one of|\b(?:use|try|expected|valid)\b"
)
_REQUIRED = re.compile(
    r"(?i)arguments are required|missing (?:\w+ )?(?:option|argument|operand|parameter|flag|-)"
    r"|required (?:option|argument|flag|parameter)|(?:\s|^)\W?-[\w-]+\W? (?:\S+ )?(?:is )?required"
    r"|(?:argument|option) is required|not enough (?:\S+ )?arguments|\d: \$?\d: "
)
_USAGE = re.compile(r"(?i)(?:^|: )usage:")
_NO_FILE = re.compile(
    r"(?i)no such file|not found|does(?: not|n't) exist|can(?:not|'t) (?:open|find|read|stat)"
    r"|could not (?:open|find|read)|ENOENT"
)
_SPEAKER = re.compile(r"(?:\S*/)?([\w.-]+)(?: \[\w+\])?: ")
_OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
# As Node's `parseArgs` and yargs have them.
_DECLARED = re.compile(r"""(?<![\w-])([\w-]+)["']?: *\{\s*type:|\.option\(["'](\w[\w-]*)""")
_MOST_LINES, _MOST_LINE_CHARS = 60, 600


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
        folders = {dirname(it) for it in self.files} - {""}
        near = (dirname(path) in folders or self.namesakes(path)) and not _SAMPLE.search(path)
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
        return sorted(it for it in self.files if basename(it) == basename(path))

    def program_of(self, command: Command) -> str:
        """Return a documented command's script as a path in the skill, or its program's name."""
        own = command.runs_script and self.own_path(command, command.program)
        return own or basename(command.program)

    def subcommand(self, command: Command) -> Operand | None:
        """Return its first plain word, if that is one that the program knows and not a sample."""
        first = next((it for it in command.operands() if not it.after), None)
        if not first or first.word.optional or not _SUBCOMMAND.fullmatch(first.text):
            return None
        source = self.source_of(command)
        spelt = re.search(rf"""["'\s|]{re.escape(first.text)}["')|]|def {first.text}\(""", source)
        return first if spelt or not source else None

    # A run, and the documented command that it follows

    def is_run_of(self, run: Command, command: Command) -> bool:
        """Whether a run is of this command's script or program, and of its subcommand."""
        if basename(run.program) != basename(command.program):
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
        given = {*self.paths_of_run(run), *self._optional_paths(command)}
        enough = len(run.operands()) >= len(command.operands(optional=False))
        enough &= _has_options(run, command)
        return enough and set(self.own_paths(command)) <= given

    def paths_of_run(self, run: Command) -> list[str]:
        """Return the paths in the skill that a run names."""
        texts = [run.program, *(it.text for it in run.operands()), run.stdin or ""]
        return [path for text in texts if text and (path := self.path_in(run, text))]

    def _optional_paths(self, command: Command) -> Iterator[str | None]:
        return (self.own_path(command, it.text) for it in command.operands() if it.word.optional)

    def fault_of(self, run: Command, command: Command, output: str) -> Objection | None:
        """Return what a failed run shows to be wrong with this command, if it is no slip."""
        if not (self.is_run_of(run, command) and (found := self.objection(command, output))):
            return None
        if found.to == "file":
            return found if found.words[0] in self.paths_of_run(run) else None
        if found.to == "word":
            if not (self.source_of(command) or _has_options(run, command)):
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
        texts = [it.option or it.text for it in line.arguments]
        return (
            bool(subcommand) and word in texts[: texts.index(subcommand.text if subcommand else "")]
        )

    def _keeps_words(self, run: Command, command: Command) -> bool:
        """A plain word may be a subcommand that the script has lost, or that the run mistyped."""
        plain = (it.text for it in command.operands(optional=False)[:1] if not it.after)
        given = {it.text for it in run.operands()}
        return all(it in given for it in plain if _SUBCOMMAND.fullmatch(it))

    def _is_complete(self, command: Command) -> bool:
        """Not so `run.py [options]`, or the bare name of a script that is documented in full."""
        if any(_OPEN_ENDED.fullmatch(it.text) for it in command.arguments):
            return False
        subcommand = self.subcommand(command)
        if len(command.arguments) > bool(subcommand):
            return True
        fuller = (it for it in self._alike(command) if len(it.arguments) > len(command.arguments))
        return len(command.words) > 1 and not any(fuller)

    def _alike(self, command: Command) -> list[Command]:
        """The commands with its script or program, and with its subcommand if it has one."""
        program, word = self.program_of(command), self.subcommand(command)
        return [
            it
            for it in self.commands
            if self.program_of(it) == program and HELP.isdisjoint(w.text for w in it.arguments)
            if not word or word.text in (operand.text for operand in it.operands())
        ]

    # What a program says

    def objection(self, command: Command, output: str) -> Objection | None:
        """Return what a program's output says is wrong with a command as it is documented."""
        lines = output.strip().split("\n")
        lines = lines[:_MOST_LINES] + lines[_MOST_LINES:][-_MOST_LINES:]
        lines = [it.strip()[:_MOST_LINE_CHARS] for it in lines]
        missing = [it for it in self.own_paths(command) if self.lacks(it)]
        for line in filter(_NO_FILE.search, lines):
            if path := next((it for it in missing if _names(line, basename(it))), None):
                return Objection(to="file", words=(path,), said=line)
        # A usage text has such words too, so the last line that has them is the error.
        for line in reversed(lines):
            if is_refusal(line):
                found = _refusal(command, line)
                return found if found and (found.words or _is_its_own(command, line)) else None
            if _REQUIRED.search(line) and not _USAGE.match(line):
                return _omission(command, line) if _is_its_own(command, line) else None
        usage = next(filter(_USAGE.search, lines), None)
        if not usage or any(re.search(r"(?i)error\b", it) for it in lines):
            return None
        is_own = (
            _names(usage, basename(command.program)) or "usage" in self.source_of(command).lower()
        )
        return Objection(to="form", said=usage) if is_own else None

    def stale_commands(self, stale: Stale) -> list[Command]:
        """Return each documented command that has the fault."""
        objection = stale.objection
        if objection.to == "file":
            return [it for it in self.commands if objection.words[0] in self.own_paths(it)]
        own = [it for it in self.commands if self.program_of(it) == stale.program]
        blamed = [it for it in own if str(it) == stale.command]
        if not objection.words:
            return blamed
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
    """Return the names of a command's options, and its values."""
    return [*command.options(), *(it.text for it in command.operands())]


def options_in(text: str) -> list[str]:
    """Return the options that a source or a message spells out."""
    declared = (f"--{first or second}" for first, second in _DECLARED.findall(text))
    return [*dict.fromkeys([*_OPTION.findall(text), *declared])]


def has_lost(source: str, word: str) -> bool:
    """Whether a script spells out this option or subcommand nowhere. False with no script."""
    if word.startswith("--"):
        return bool(source) and word not in options_in(source)
    return bool(source) and not _names(source, word)


def is_placeholder(text: str) -> bool:
    """Whether a documented word only stands for a value."""
    return bool(_PLACEHOLDER.search(text))


def is_refusal(line: str) -> bool:
    """Whether a line of output says that the program does not know an argument."""
    return bool(_BAD_OPTION.search(line) or _BAD_WORD.search(line))


def _is_its_own(command: Command, line: str) -> bool:
    """Not so an exception, or the words of a program that the script has called wrongly."""
    speaker = _SPEAKER.match(line)
    if not speaker or speaker[1].lower() in ("error", "fatal", "usage"):
        return True
    return speaker[1].partition(".")[0] == basename(command.program).partition(".")[0]


def _has_options(run: Command, command: Command) -> bool:
    return set(command.options(optional=False)) <= set(run.options())


def _refusal(command: Command, line: str) -> Objection | None:
    """None if what the program refuses is not among the command's words."""
    said = _SUGGESTION.split(line, maxsplit=1)[0]
    reason = _BAD_OPTION.search(said) or _BAD_WORD.search(said)
    rest = said[reason.end() :] if reason and re.search(r"\w", said[reason.end() + 6 :]) else said
    if _BAD_OPTION.search(said):
        # getopt and yargs leave out the dashes.
        bare = re.findall(r"[\w-]+", said[reason.end() :] if reason else "")
        named = options_in(rest) or options_in(said)
        spelt = named or [dashes + it for it in bare for dashes in ("-", "--")]
        words = [it for it in command.options() if it in spelt]
        if words or named:
            return Objection(to="word", words=(*words,), said=line) if words else None
    quoted = re.findall(r"""['"`\u2018]([^'"`\u2019]+)""", said)[::2]
    after = re.findall(r"[\w:.-]*\w", said[reason.end() :] if reason else "")
    plain = [it.text for it in command.operands() if _SUBCOMMAND.fullmatch(it.text)]
    if words := [it for it in plain if it in (quoted or after)][:1]:
        return Objection(to="word", words=(*words,), said=line)
    # A value that the program has no place for.
    return Objection(to="form", said=line) if _BAD_OPTION.search(said) else None


def _omission(command: Command, line: str) -> Objection | None:
    """None if the command gives what the program misses."""
    named = options_in(line)
    if set(named) & set(command.options(optional=False)):
        return None
    return Objection(to="omission", words=(*named,), said=line)


def _names(line: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", line))
