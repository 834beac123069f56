"""Skills written in Python.

`source` parses a file, and `salvage` gives a tree even for one that is broken. The other modules
read that tree, or change the text through `edits`. Trees are the same for every host; only
`syntax`, `lint` and the fixers ask for the host's `version`.
"""

from collections.abc import Iterator, Mapping, Sequence

from selffix.core.records.drafts import Case, Draft
from selffix.core.settings import Settings
from selffix.skills.flow import Step
from selffix.skills.format import Skill
from selffix.skills.outline import Fact, Outline, Problem
from selffix.skills.python import layout


class PythonFormat:
    name = "python"
    fence = "python"
    probe = "python_probe"
    loads_what_it_uses = True

    def owns(self, file: str) -> bool:
        return file.endswith(".py")

    def find(self, files: Sequence[str]) -> list[Skill]:
        return layout.find(files)

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        return layout.uses(file, text, files)

    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        from selffix.skills.python import syntax, version

        return syntax.syntax_problems(text, version.host_version(settings))

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        from selffix.skills.python import lint, version

        return lint.lint(texts, version.host_version(settings))

    def dangling(self, file: str, text: str, files: Sequence[str]) -> list[Problem]:
        return []  # Only the host's interpreter knows which imports it can meet.

    def outline(self, file: str, text: str) -> Outline:
        from selffix.skills.python import outliner

        return outliner.outline(text)

    def steps(self, file: str, text: str) -> list[Step]:
        from selffix.skills.python import flow

        return flow.steps(text)

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        from selffix.skills.python import facts

        return facts.facts(text)

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        from selffix.skills.python import splice

        return splice.splice(text, definition, replacement)

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        from selffix.skills.python.fixers import mend

        return mend.mend(case, settings)
