"""The seam between selffix and the languages that skills are written in."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from selffix.core.records.base import Record
from selffix.core.records.drafts import Case, Draft
from selffix.core.settings import Settings
from selffix.skills.flow import Step
from selffix.skills.outline import Fact, Outline, Problem


class Skill(Record):
    name: str
    file: str
    """The file that the host loads."""
    files: tuple[str, ...]
    """All that belong to it, that one included."""

    @property
    def checked(self) -> list[str]:
        """Less its templates, which are for others to fill in and need not parse."""
        folder = self.file.rpartition("/")[0]
        inner = {file: file.removeprefix(folder).split("/")[:-1] for file in self.files}
        return [file for file in self.files if not {"assets", "templates"} & set(inner[file])]


class SkillFormat(Protocol):
    """Paths are POSIX and relative to the skills folder. No method runs a skill's code."""

    name: str
    fence: str
    """The language's name on a Markdown code fence."""
    probe: str
    """The runner that loads and calls this format in the sandbox."""
    loads_what_it_uses: bool
    """A file fails to load when one that it `uses`, of the same format, does."""

    def owns(self, file: str) -> bool: ...

    def find(self, files: Sequence[str]) -> list[Skill]:
        """Group the folder's files into skills."""

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        """Those of `files` that this one imports or reads."""

    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        """Why the host could not read this file; nothing if it could."""

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        """Further problems of files that parse. It takes many, as a linter starts slowly."""

    def dangling(self, file: str, text: str, files: Sequence[str]) -> list[Problem]:
        """What this file refers to that is not among the folder's `files`."""

    def outline(self, file: str, text: str) -> Outline: ...

    def steps(self, file: str, text: str) -> list[Step]:
        """Its statements, with what each reads and writes and the conditions that it runs under."""

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        """The best that can be told, also of a file that does not parse."""

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        """`text` with one definition replaced, or None if `replacement` does not define it."""

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        """Minimal rule-made fixes, each only where there is one clear answer."""


def mended(case: Case, content: str, explanation: str) -> Draft:
    return Draft(file=case.file, content=content, source="mechanical", explanation=explanation)
