"""JavaScript and TypeScript scripts. They are parts of other formats' skills.

`tree` parses one, for the `outliner`, its `facts` and its `flow`. `crashes` reads its errors.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from pydantic import JsonValue

from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import SCRIPT, Call, Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings

# mypy knows this package only by its folder's name, `sandbox`.
from selffix.runners.node_errors import thrown_in  # type: ignore[import-not-found]
from selffix.skills.flow import FlowStep
from selffix.skills.format import RegressionTemplate, SkillFormat, TokenPatterns
from selffix.skills.javascript import modules
from selffix.skills.outline import Fact, Outline, Problem
from selffix.skills.scripts import Crash, Sources, Stack, split_options
from selffix.skills.size import studied

_VALUED = (
    *("-r", "--require", "--import", "--loader", "--experimental-loader", "--env-file"),
    *("-C", "--conditions", "--tsconfig", "--config", "--preload", "--project"),
)
_RUNS_NO_FILE = {"-e", "--eval", "-p", "--print", "-c", "--check", "--test", "-"}
_SHOWN_LINE = r"^(?:/|file:|node:|[A-Z]:\\).*:\d+\n(?:.*\n){1,4}?[ \t]*\^+\n"
_FRAMES = r"(?:\n {4,}(?:at |\.\.\. ).*)++(?:(?<=\{)(?:\n  .*)*+\n\})?"
_VERSION = r"\n\n(?:Node\.js|Bun) v\d.*"
_ERROR = (
    rf"{_SHOWN_LINE}(?:(?:.*\n){{0,20}}?.*{_FRAMES}(?:{_VERSION})?|(?:.*\n){{0,8}}?.*{_VERSION})"
    rf"|^(?=.*(?:[Ee]rror|Exception)).*+(?:\nRequire stack:(?:\n- .*)+|\n.*\n *\^)?{_FRAMES}"
)
_TEST_FILE = regex(r"(?:^|/)__tests__/|\.(?:test|spec)\.\w+$")
_NAME = regex(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|(["'`])(?:\\.|[^\\\n])*?(?:\1|$)|(\w+)""", re.M)


class JavaScriptFormat(SkillFormat):
    """`.js`, `.mjs`, `.cjs`, `.ts`, `.mts` and `.cts` files."""

    name = "javascript"
    language = "javascript"
    extensions = modules.EXTENSIONS
    probe = "node_probe"
    tracer = "node_tracer"
    error_pattern = _ERROR
    programs = r"node(?:js)?|bun|deno|tsx|ts-node"
    interpreter = "node"
    tokens = TokenPatterns(
        word=r"[\w$]+|&&|\|\||\?[?.]?",
        inert=r"""(?<![:\\])//.*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""",
        exits=("return", "throw", "exit"),
        branches=("if", "while", "continue", "break", "case", "catch", "&&", "||", "?", "??", "?."),
        implicit_return=True,
        no_value=r"(?:\b|(?<=\\n))(?:undefined|NaN)\b|\[object (?:Object|Promise)\]|Invalid Date",
    )

    def owns(self, file: str) -> bool:
        return modules.is_script(file)

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        return modules.uses(file, text, files)

    def is_test(self, file: str) -> bool:
        return super().is_test(file) or bool(_TEST_FILE.search(file))

    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        from selffix.skills.javascript import syntax

        return syntax.errors(file, text, settings)

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        from selffix.skills.javascript import names, tree

        return {
            file: names.problems(file, tree.read(file, text)) if studied(text) == text else []
            for file, text in texts.items()
        }

    def missing_modules(
        self, file: str, text: str, files: Sequence[str], told: str, settings: Settings
    ) -> Iterator[Problem]:
        from selffix.skills.javascript import siblings, tree

        return siblings.missing(file, tree.read(file, text), files, told)

    def unreadable(self, file: str, problem: Problem, settings: Settings) -> Problem:
        return problem.but(severity="warning")  # Node reads a large bundle, or stray bytes.

    def outline(self, file: str, text: str) -> Outline:
        from selffix.skills.javascript import outliner, tree

        return outliner.outline(tree.read(file, text))

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        from selffix.skills.javascript import facts, tree

        return facts.facts(tree.read(file, text))

    def steps(self, file: str, text: str) -> list[FlowStep]:
        from selffix.skills.javascript import flow, tree

        return flow.steps(tree.read(file, text))

    def identifiers(self, text: str) -> set[str]:
        return {word for _, word in _NAME.findall(text) if word.isidentifier()}

    def fence(self, file: str) -> str:
        return "typescript" if file.endswith((".ts", ".mts", ".cts")) else self.language

    def script_in(self, words: Sequence[str]) -> list[str]:
        options, rest = split_options(words[1:], _VALUED)
        if words[0] in ("bun", "deno") and rest[:1] == ["run"]:
            rest = split_options(rest[1:], _VALUED)[1]
        return [] if _RUNS_NO_FILE.intersection(options) else rest

    def paths_in(self, output: str) -> list[str]:
        thrown, paths = thrown_in(output), list[str]()
        while thrown:
            paths += (place.path for place in reversed(thrown.places))
            thrown = thrown.cause
        return paths

    def stack_in(self, output: str) -> Stack | None:
        if not (thrown := thrown_in(output)):
            return None
        return Stack("\n".join(output.split("\n")[thrown.start :]), thrown.is_fatal)

    def caught_error(self, output: str, text: str) -> str | None:
        from selffix.skills.javascript import crashes

        return crashes.caught_error(output, text)

    def crash_in(self, output: str, script: str | None, sources: Sources) -> Crash | None:
        if not thrown_in(output):
            return None
        from selffix.skills.javascript import crashes

        return crashes.crash_in(output, script, sources)

    def missing_names(self, message: str) -> set[str]:
        return {name.lower() for name in re.findall(r"^([\w$]+) is not defined", message)}

    def raises(self, problem: Problem, incident: Incident) -> bool:
        return incident.message.startswith(problem.message)

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        from selffix.skills.javascript import outliner

        return outliner.splice(text, definition, replacement)

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        from selffix.skills.javascript import fixers

        return fixers.mend(case)

    def layout(self, file: str, text: str) -> JsonValue:
        from selffix.skills.javascript import flow, tree

        return {"typed": modules.is_typed(file, text), **flow.layout(tree.read(file, text))}

    def probe_input(
        self, snapshot: Snapshot, texts: Mapping[str, str], settings: Settings
    ) -> JsonValue:
        from selffix.skills.registry import owner_in

        own = (file for file in texts if owner_in(snapshot, file) is self)
        return {file: self.layout(file, texts[file]) for file in own}

    def call_template(self, call: Call) -> str | None:
        return "javascript/templates/script.j2" if call.function == SCRIPT else None

    def file_templates(self, incident: Incident) -> Iterator[RegressionTemplate]:
        yield RegressionTemplate("javascript/templates/loads.j2", "has Node load the script")
