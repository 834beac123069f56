"""Skills written in Common Lisp, plain or in the code blocks of an Org file.

`org` finds the blocks, `reader` makes `forms` of them, and `layout` keeps going past a broken one.
`fixers` ranks the guesses of `quotes` and `parens` by `doubt`. `lint` follows the evaluated forms
with `walker`, and asks `shapes`, `names` and `defskill` about each.
"""

from collections.abc import Iterator, Mapping, Sequence

from selffix.core.records.drafts import Case, Draft
from selffix.core.settings import Settings
from selffix.skills.endings import with_lf
from selffix.skills.flow import Step, steps_by_line
from selffix.skills.format import Skill
from selffix.skills.lisp import skills
from selffix.skills.outline import Fact, Outline, Problem


class LispFormat:
    name = "lisp"
    fence = "lisp"
    probe = "lisp_probe"
    loads_what_it_uses = False

    def owns(self, file: str) -> bool:
        return file.endswith((".org", ".lisp"))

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

        return outliner.outline(file, _as_meant(file, text))

    def steps(self, file: str, text: str) -> list[Step]:
        return steps_by_line(text, self.outline(file, text))

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        from selffix.skills.lisp import facts

        return facts.facts(file, _as_meant(file, text))

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        from selffix.skills.lisp import splice

        return splice.splice(text, definition, replacement)

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        from selffix.skills.lisp import fixers

        return fixers.mend(case, settings.older_host)


def _as_meant(file: str, text: str) -> str:
    from selffix.skills.lisp import org

    return with_lf(text) if org.is_run_together(file, text) else text
