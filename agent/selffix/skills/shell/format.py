"""Shell scripts. They are parts of other formats' skills, and none is a skill by itself.

The shell itself judges their `syntax`. `script` parses one, for its `facts` and `powers`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import dirname, join, normpath

from selffix.core.records.drafts import Case, Draft
from selffix.core.settings import Settings
from selffix.skills.flow import Step, steps_by_line
from selffix.skills.format import Skill, mended
from selffix.skills.outline import Fact, Outline, Problem
from selffix.skills.shell import syntax

# What stands before the literal end of the path is taken for the script's own folder.
_SOURCED = re.compile(r"""(?m)^[ \t]*(?:source|\.) +(?:.*(?:[)}"]|\$\w+)/|["']?)([\w./-]+)""")


class ShellFormat:
    name = "shell"
    fence = "bash"
    probe = "shell_probe"
    loads_what_it_uses = False

    def owns(self, file: str) -> bool:
        return file.endswith((".sh", ".bash"))

    def find(self, files: Sequence[str]) -> list[Skill]:
        return []

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        paths = (normpath(join(dirname(file), path)) for path in _SOURCED.findall(text))
        return {path for path in paths if path in files}

    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        return syntax.errors(text)

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        return {file: syntax.faults(text) for file, text in texts.items()}

    def dangling(self, file: str, text: str, files: Sequence[str]) -> list[Problem]:
        return []  # Where a path leads depends on where the script is run.

    def outline(self, file: str, text: str) -> Outline:
        from selffix.skills.shell import outliner

        return outliner.outline(text)

    def steps(self, file: str, text: str) -> list[Step]:
        return steps_by_line(text, self.outline(file, text))

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        from selffix.skills.shell import facts

        return facts.facts(text)

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        from selffix.skills.shell import outliner

        return outliner.splice(text, definition, replacement)

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        content = syntax.as_unix(case.original)
        if content != case.original and not syntax.errors(content):
            yield mended(case, content, "Saved with LF line endings and no BOM, as a shell needs.")
