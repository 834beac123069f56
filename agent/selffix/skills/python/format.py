"""Skills written in Python.

`source` parses a file, and `recovery` gives a tree even for one that is broken. The other modules
read that tree, or change the text through `edits`. Trees are the same for every host; only
`syntax`, `lint` and the fixers ask for the host's `version`.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from pydantic import JsonValue

from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import SCRIPT, Call, Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.skills.flow import FlowStep
from selffix.skills.format import RegressionTemplate, Skill, SkillFormat, TokenPatterns
from selffix.skills.outline import Fact, Outline, Problem, Signature, Use
from selffix.skills.python import scripts, skills
from selffix.skills.scripts import Stack

_PYTEST_FILE = regex(r"(?:(?:^|/)test_[^/]*|_test)\.py$")
_UNDEFINED = regex(r"(?i)name [`'](\w+)[`'](?: is not defined|$)")
# Comments and strings are matched only to be passed over.
_NAME = regex(
    r"""\#.* | ("{3}|'{3})(?s:.*?)(?:\1|\Z) | (["'])(?:\\.|[^\\\n])*?(?:\2|$) | (?P<name>\w+)""",
    re.X | re.M,
)
_CONSTANTS = {"true": "True", "false": "False", "null": "None"}
_JSON_WORD = regex(r'"(?:\\.|[^"\\])*"?|\w+')


class PythonFormat(SkillFormat):
    """`.py` files."""

    name = "python"
    language = "python"
    extensions = (".py",)
    probe = "python_probe"
    tracer = "python_probe"
    loads_what_it_uses = True
    error_pattern = scripts.CHAIN
    programs = r"python[\d.]*|py"
    interpreter = "python3"
    tokens = TokenPatterns(
        inert=r"""#.*|(?<![f\w])[rbu]*(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""",
        exits=("return", "raise", "assert", "exit", "_exit", "quit"),
        branches=(
            *("if", "elif", "while", "continue", "break", "match"),
            *("except", "suppress", "and", "or", "lambda"),
        ),
    )

    def spelt(self, json_text: str) -> str:
        return _JSON_WORD.sub(lambda word: _CONSTANTS.get(word[0], word[0]), json_text)

    def find(self, files: Sequence[str]) -> list[Skill]:
        return skills.find(files)

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        return skills.uses(file, text, files)

    def is_test(self, file: str) -> bool:
        return skills.is_test(PurePosixPath(file))

    def is_companion(self, file: str) -> bool:
        return file.endswith(".plug") or (self.owns(file) and self.is_test(file))

    def outside_imports(self, texts: Mapping[str, str], root: Path) -> set[str]:
        from selffix.skills.python import packages

        return packages.outside_imports(texts, root)

    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        from selffix.skills.python import syntax, version

        return syntax.syntax_problems(text, version.host_version(settings))

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        from selffix.skills.python import lint, version

        return lint.lint(texts, version.host_version(settings))

    def missing_modules(
        self, file: str, text: str, files: Sequence[str], told: str, settings: Settings
    ) -> Iterator[Problem]:
        from selffix.skills.python import siblings

        return siblings.missing(file, text, files, told, settings)

    def outline(self, file: str, text: str) -> Outline:
        from selffix.skills.python import outliner

        return outliner.outline(text)

    def steps(self, file: str, text: str) -> list[FlowStep]:
        from selffix.skills.python import flow

        return flow.steps(text)

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        from selffix.skills.python import facts

        return iter(facts.facts(text))

    def uses_of(
        self, text: str, name: str, signature: Signature | None, *, own: bool
    ) -> Iterator[Use]:
        from selffix.skills.python import callers

        return callers.uses_of(text, name, signature, own=own)

    def identifiers(self, text: str) -> set[str]:
        words = {found["name"] for found in _NAME.finditer(text)}
        return {word for word in words if word and word.isidentifier()}

    def script_in(self, words: Sequence[str]) -> list[str]:
        return scripts.script_in(words[1:])

    def paths_in(self, output: str) -> list[str]:
        return scripts.paths_in(output)

    def stack_in(self, output: str) -> Stack | None:
        return scripts.stack_in(output)

    def caught_error(self, output: str, text: str) -> str | None:
        from selffix.skills.python import caught

        return caught.caught_error(output, text)

    def changed_function(
        self, error: str, message: str, caller: str, texts: Iterator[tuple[str, str]]
    ) -> tuple[str, str] | None:
        from selffix.skills.python import callers

        return callers.changed_function(message, caller, texts) if error == "TypeError" else None

    def raises(self, problem: Problem, incident: Incident) -> bool:
        from selffix.skills.python import lint

        return lint.raises(problem, incident)

    def binds(self, text: str, name: str, function: str | None) -> bool:
        from selffix.skills.python import outliner

        return outliner.binds(text, name, function)

    def misuses_import(self, text: str, name: str, lines: set[int]) -> bool:
        from selffix.skills.python.fixers import undefined_name

        return undefined_name.is_wrongly_imported(text, name, lines)

    def with_logged_version(
        self, snapshot: Snapshot, incident: Incident, settings: Settings
    ) -> Settings:
        from selffix.skills.python import needed_version

        return needed_version.with_logged_version(snapshot, incident, settings)

    def needed_version(
        self, text: str, line: int, error_type: str | None, settings: Settings
    ) -> str | None:
        from selffix.skills.python import needed_version

        return needed_version.needed_version(text, line, error_type, settings)

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        from selffix.skills.python import splice

        return splice.splice(text, definition, replacement)

    def asked_about(
        self, old: str, new: str, added: Collection[int], work: Collection[int]
    ) -> set[str]:
        from selffix.skills.python import guards

        return guards.asked_about(old, new, added, work)

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        from selffix.skills.python.fixers import mend

        return mend.mend(case, settings)

    def probe_input(
        self, snapshot: Snapshot, texts: Mapping[str, str], settings: Settings
    ) -> JsonValue:
        from selffix.skills.python import probe_input

        return probe_input.probe_input(snapshot, texts)

    def test_probe(self, file: str) -> str | None:
        return "pytest_probe" if _PYTEST_FILE.search(file) else None

    def sample_calls(self, file: str, text: str) -> Iterator[Call]:
        from selffix.skills.python import samples

        return samples.sample_calls(file, text)

    def call_template(self, call: Call) -> str | None:
        return f"python/templates/{'script' if call.function == SCRIPT else 'call'}.j2"

    def file_templates(self, incident: Incident) -> Iterator[RegressionTemplate]:
        if incident.stops_loading:
            yield RegressionTemplate("python/templates/loads.j2", "imports the file")
        if found := _UNDEFINED.search(incident.message):
            does = f"checks, without running the file, that it reads no undefined `{found[1]}`"
            yield RegressionTemplate("python/templates/defined.j2", does, found[1])
        yield RegressionTemplate("python/templates/compiles.j2", "compiles the file")
