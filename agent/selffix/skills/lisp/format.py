"""Skills written in Common Lisp, plain or in the code blocks of an Org file.

`org` finds the blocks, `reader` makes forms of them, and `recovery` goes on past a broken one.
`fixers` ranks the corrections of `quotes` and `parens` by `penalty`. `lint` follows the evaluated
forms with `walker`, and asks `shapes`, `names` and `defskill` about each.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from pydantic import JsonValue

from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.skills.endings import with_lf
from selffix.skills.format import RegressionTemplate, Skill, SkillFormat, TokenPatterns
from selffix.skills.lisp import skills
from selffix.skills.outline import Fact, Outline, Problem

if TYPE_CHECKING:
    from pygments.lexer import Lexer


class LispFormat(SkillFormat):
    """`.lisp` and `.org` files."""

    name = "lisp"
    language = "lisp"
    extensions = (".org", ".lisp")
    probe = "lisp_probe"
    tracer = "lisp_tracer"
    tokens = TokenPatterns(
        word=r"""[^\s()'`,";:#]+""",
        inert=r'"(?:\\.|[^"\\])*"|;.*',
        exits=("return", "return-from", "error", "assert", "throw", "exit", "quit"),
        branches=(
            *("if", "when", "unless", "cond", "case", "typecase"),
            *("and", "or", "handler-case", "ignore-errors"),
        ),
        implicit_return=True,
    )

    def find(self, files: Sequence[str]) -> list[Skill]:
        return skills.find(files)

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        return skills.uses(file, text, files)

    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        from selffix.skills.lisp import syntax

        return syntax.syntax_problems(file, text, settings.older_host)

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        from selffix.skills.lisp import lint

        return lint.lint(texts, settings)

    def dangling(self, file: str, text: str, files: Sequence[str]) -> list[Problem]:
        return skills.dangling(file, text, files)

    def outline(self, file: str, text: str) -> Outline:
        from selffix.skills.lisp import outliner

        return outliner.outline(file, _with_line_breaks(file, text))

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        from selffix.skills.lisp import facts

        return facts.facts(file, _with_line_breaks(file, text))

    def fence(self, file: str) -> str:
        return "org" if file.endswith(".org") else self.language

    def lexer(self, file: str) -> "Lexer":
        from selffix.skills.lisp.org_lexer import OrgLexer

        return OrgLexer() if file.endswith(".org") else super().lexer(file)

    def missing_names(self, message: str) -> set[str]:
        from selffix.skills.lisp import conditions

        return conditions.missing_names(message)

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        from selffix.skills.lisp import splice

        return splice.splice(text, definition, replacement)

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        from selffix.skills.lisp import fixers

        return fixers.mend(case, settings.older_host)

    def probe_input(
        self, snapshot: Snapshot, texts: Mapping[str, str], settings: Settings
    ) -> JsonValue:
        from selffix.skills.lisp import probe_input

        own = {file: text for file, text in texts.items() if self.owns(file)}
        return probe_input.probe_input(snapshot, own, settings)

    def file_templates(self, incident: Incident) -> Iterator[RegressionTemplate]:
        yield RegressionTemplate("lisp/templates/reads.j2", "has SBCL read each form")


def _with_line_breaks(file: str, text: str) -> str:
    from selffix.skills.lisp import org

    return with_lf(text) if org.is_run_together(file, text) else text
