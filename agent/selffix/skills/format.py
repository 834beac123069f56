"""`SkillFormat`: all that selffix asks about the language that a skill is written in.

To add a language, subclass it in a package of its own, list it in `registry`, and write its probe
in sandbox/. Only the abstract methods are required; every other has a default that knows nothing.
"""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from pydantic import JsonValue

from selffix.core.records.base import Record
from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.skills.flow import FlowStep, steps_by_line
from selffix.skills.outline import Fact, Outline, Problem, Signature, Use
from selffix.skills.scripts import Complaint, Crash, Sources, Stack

if TYPE_CHECKING:
    from pygments.lexer import Lexer

    from selffix.skills.command_lines import Command

TEST_FOLDERS = {"test", "tests"}
_TEMPLATE = regex(r"(?:^|/)(?:assets|templates)/")


class Skill(Record):
    """One skill of the folder, and its files."""

    name: str
    file: str
    """The file that the host loads."""
    files: tuple[str, ...]
    """Every file of the skill, `file` included."""

    @property
    def checked(self) -> list[str]:
        """The files that must parse: all but templates, which are for others to fill in."""
        folder = self.file.rpartition("/")[0]
        return [file for file in self.files if not _TEMPLATE.search(file.removeprefix(folder))]


def by_folder(files: Iterable[str]) -> dict[str, list[str]]:
    """Return the files that lie directly in each folder, which is far less to ask about."""
    folders = defaultdict[str, list[str]](list)
    for file in files:
        folders[file.rpartition("/")[0]].append(file)
    return folders


class TokenPatterns(NamedTuple):
    """Enough of a language's syntax to compare lines word by word, even in a broken file."""

    word: str = r"\w+"
    """A pattern for one word of code."""
    inert: str = "$^"
    """A pattern for comments, and for strings that hold no code."""
    exits: tuple[str, ...] = ()
    """The words that leave a function or the program."""
    branches: tuple[str, ...] = ()
    """The words that make code conditional."""
    implicit_return: bool = False
    """Every function gives a value, with no word to say so."""
    no_value: str = "(?!)"
    """A pattern for what the language prints, without any error, in place of a missing value."""


class RegressionTemplate(NamedTuple):
    """A Jinja template for the regression test that is exported with a fix."""

    path: str
    """From `selffix/skills`."""
    does: str
    """What the test does, to follow "it"."""
    name: str = ""
    """The identifier that the test is about, if any."""


class SkillFormat(ABC):
    """A language of skills.

    Paths are POSIX and relative to the skills folder. No method runs a skill's code.
    """

    name: str
    """As a host's profile lists it under `formats`."""
    language: str
    """As Markdown code fences and Pygments name it."""
    extensions: tuple[str, ...]
    """How the names of its files end."""
    probe: str
    """The module in sandbox/ that loads and calls a skill."""
    tracer: str | None = None
    """The module in sandbox/ that also notes which lines run."""
    tokens = TokenPatterns()
    loads_what_it_uses = False
    """A file fails to load when one that it `uses`, of the same format, does."""
    programs = "(?!)"
    """A pattern for the names of the programs that run its scripts."""
    error_pattern = "(?!)"
    """A pattern for the whole of an error that takes several lines of a script's output."""
    interpreter = ""
    """The usual one of them."""
    hosts_write_logs = True
    """False if its hosts often keep no log, so that a missing `log` setting is no mistake."""

    # Finding skills

    def owns(self, file: str) -> bool:
        """Whether the file is in this format, going by its name."""
        return file.endswith(self.extensions)

    def find(self, files: Sequence[str]) -> list[Skill]:
        """Group the folder's files into skills. By default they are only parts of other skills."""
        return []

    def looks_in(self, folder: str, settings: Settings) -> bool:
        """Whether the host finds skills in this hidden folder."""
        return False

    def installed_wrongly(
        self, texts: Mapping[str, str], files: Sequence[str], settings: Settings, errors_only: bool
    ) -> Iterator[tuple[str, Problem]]:
        """Yield the problems that no edit mends, each with its file: of places, names and modes.

        `texts` holds the main file of every skill in this format, and `files` are the folder's.
        With `errors_only`, lesser problems need not be looked for.
        """
        return iter(())

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        """Return those of `files` that this one imports or reads."""
        return set()

    def is_test(self, file: str) -> bool:
        """Whether the file belongs to a skill's tests."""
        return not TEST_FOLDERS.isdisjoint(PurePosixPath(file).parent.parts)

    def is_companion(self, file: str) -> bool:
        """Whether a file of any format is needed to load or test a skill that never `uses` it."""
        return False

    def outside_imports(self, texts: Mapping[str, str], root: Path) -> set[str]:
        """Return the packages that these files, in the folder `root`, need installed to load."""
        return set()

    def dialects(self) -> Collection[str]:
        """Return the values of a profile's `dialect` that this format tells apart."""
        return ()

    # Reading a file

    @abstractmethod
    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        """Return why the host could not read this file; nothing if it could."""

    @abstractmethod
    def outline(self, file: str, text: str) -> Outline:
        """Return what the file defines, also if it does not parse."""

    @abstractmethod
    def facts(self, file: str, text: str) -> Iterator[Fact]:
        """Yield what the gate's rules compare between versions, also if the file does not parse."""

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        """Return further problems of files that parse. It takes many, as a linter starts slowly."""
        return {file: [] for file in texts}

    def dangling(self, file: str, text: str, files: Sequence[str]) -> list[Problem]:
        """Return this file's references to what is not among the folder's `files`."""
        return []

    def missing_modules(
        self, file: str, text: str, files: Sequence[str], told: str, settings: Settings
    ) -> Iterator[Problem]:
        """Yield what a script imports from beside it in vain. `told` may name its packages."""
        return iter(())

    def unreadable(self, file: str, problem: Problem, settings: Settings) -> Problem:
        """Return the problem of a file that selffix cannot read, as grave as it is for the host."""
        return problem

    def steps(self, file: str, text: str) -> list[FlowStep]:
        """Return its statements, with what each reads and writes and when it runs."""
        return steps_by_line(text, self.outline(file, text))

    def commands(self, text: str) -> Sequence["Command"]:
        """Return the commands that the file tells an agent to run."""
        return ()

    def uses_of(
        self, text: str, name: str, signature: Signature | None, *, own: bool
    ) -> Iterator[Use]:
        """Yield where this code uses the definition `name`. `own`: it is the file that had it."""
        for number, line in enumerate(text.splitlines(), 1):
            code = re.sub(self.tokens.inert, "", line).lower()
            if name.lower() in re.findall(self.tokens.word, code):
                yield Use(number, line.strip())

    def identifiers(self, text: str) -> set[str]:
        """Return the names in the code that masking must not take for secrets."""
        return set()

    def spelt(self, json_text: str) -> str:
        """Return values that are written as JSON in the way that this language writes them."""
        return json_text

    def fence(self, file: str) -> str:
        """Return the label of a Markdown code fence around the whole file."""
        return self.language

    def lexer(self, file: str) -> "Lexer":
        """Return the Pygments lexer that colours the file."""
        from pygments.lexers import get_lexer_by_name

        return get_lexer_by_name(self.fence(file))

    # Understanding a run of a script

    def script_in(self, words: Sequence[str]) -> list[str]:
        """Return the script and its arguments in a command that starts with one of `programs`."""
        return []

    def paths_in(self, output: str) -> list[str]:
        """Return the paths that this language's errors name in the output, outermost first."""
        return [complaint.path for complaint in self.complaints(output)]

    def stack_in(self, output: str) -> Stack | None:
        """Return the part of the output that tells of an exception in this language."""
        return None

    def crash_in(self, output: str, script: str | None, sources: Sources) -> Crash | None:
        """Return the failure in such a part, unless it is a traceback as Python prints them.

        `script` is the file that was run, if it is in this format.
        """
        return None

    def complaints(self, output: str) -> list[Complaint]:
        """Return the errors that its interpreter tells of in one line, with their place."""
        return []

    def caught_error(self, output: str, text: str) -> str | None:
        """Return the line of output which shows that a script did not mean to stop."""
        return None

    # Understanding a failure

    def missing_names(self, message: str) -> set[str]:
        """Return, in lower case, the names that an error without a traceback says are undefined."""
        return set()

    def changed_function(
        self, error: str, message: str, caller: str, texts: Iterator[tuple[str, str]]
    ) -> tuple[str, str] | None:
        """Return the file and name of a function that `caller` and others no longer call rightly.

        `texts` yields each file of this format with its text, and reads only when asked.
        """
        return None

    def raises(self, problem: Problem, incident: Incident) -> bool:
        """Whether the line with this problem would raise the incident's error."""
        return False

    def binds(self, text: str, name: str, function: str | None) -> bool:
        """Whether the file sets this name, either at its top level or in the function."""
        return False

    def misuses_import(self, text: str, name: str, lines: set[int]) -> bool:
        """Whether `name` is imported as something that cannot be used as these lines use it."""
        return False

    def with_logged_version(
        self, snapshot: Snapshot, incident: Incident, settings: Settings
    ) -> Settings:
        """Return the settings with the version of the language that the logged failure implies."""
        return settings

    def needed_version(
        self, text: str, line: int, error_type: str | None, settings: Settings
    ) -> str | None:
        """Return the version, such as "Python 3.12", in which this failure would not happen."""
        return None

    # Making and proving a fix

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        """Yield minimal rule-made fixes, each only where there is one clear answer."""
        return iter(())

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        """Return `text` with one definition replaced; None if `replacement` does not define it."""
        return None

    def asked_about(
        self, old: str, new: str, added: Collection[int], work: Collection[int]
    ) -> set[str]:
        """Return the words of the `added` conditions, if only a missing value skips the `work`."""
        return set()

    def probe_input(
        self, snapshot: Snapshot, texts: Mapping[str, str], settings: Settings
    ) -> JsonValue:
        """Return what the probe cannot work out by itself. It finds it in probe_input.json."""
        return None

    def layout(self, file: str, text: str) -> JsonValue:
        """Return what the tracer must know of a file's statements, if it cannot parse them."""
        return None

    def test_probe(self, file: str) -> str | None:
        """Return the module in sandbox/ that runs the tests in this file, if it holds any."""
        return None

    def sample_calls(self, file: str, text: str) -> Iterator[Call]:
        """Yield calls that the code itself shows to be valid, for when none was recorded."""
        return iter(())

    def call_template(self, call: Call) -> str | None:
        """Return the path of the `RegressionTemplate` that repeats a call to a file."""
        return None

    def file_templates(self, incident: Incident) -> Iterator[RegressionTemplate]:
        """Yield the regression tests that need no input, best first."""
        return iter(())


def mended(case: Case, content: str, explanation: str) -> Draft:
    """Return the draft of a rule-made fix."""
    return Draft(file=case.file, content=content, source="mechanical", explanation=explanation)
