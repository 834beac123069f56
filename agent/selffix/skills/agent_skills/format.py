"""Agent Skills: folders with a SKILL.md. Their scripts belong to the formats of their languages.

`frontmatter` finds the frontmatter and `fields` reads it. `specification` lists its violations,
and `mending` applies their edits. `readers` and `dialects` say what each agent loads, so that
`checks` can judge a text and `installation` its place in the folder.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.skills.agent_skills import skills
from selffix.skills.flow import FlowStep
from selffix.skills.format import RegressionTemplate, Skill, SkillFormat
from selffix.skills.outline import Fact, Outline, Problem

if TYPE_CHECKING:
    from selffix.skills.command_lines import Command


class AgentSkillsFormat(SkillFormat):
    """SKILL.md files."""

    name = "agent-skills"
    language = "markdown"
    extensions = (".md",)
    probe = "agent_skills_probe"
    hosts_write_logs = False

    def owns(self, file: str) -> bool:
        return skills.is_main(file)

    def find(self, files: Sequence[str]) -> list[Skill]:
        return skills.find(files)

    def looks_in(self, folder: str, settings: Settings) -> bool:
        from selffix.skills.agent_skills import installation

        return installation.looks_in(folder, settings)

    def installed_wrongly(
        self, texts: Mapping[str, str], files: Sequence[str], settings: Settings, errors_only: bool
    ) -> Iterator[tuple[str, Problem]]:
        from selffix.skills.agent_skills import installation

        return installation.problems(texts, files, settings, errors_only)

    def uses(self, file: str, text: str, files: Sequence[str]) -> set[str]:
        from selffix.skills.agent_skills import references

        return references.uses(file, text, files)

    def dialects(self) -> Collection[str]:
        from selffix.skills.agent_skills import dialects

        return dialects.DIALECTS

    def parse(self, file: str, text: str, settings: Settings) -> list[Problem]:
        from selffix.skills.agent_skills import checks

        return checks.errors(file, text, settings)

    def lint(self, texts: Mapping[str, str], settings: Settings) -> dict[str, list[Problem]]:
        from selffix.skills.agent_skills import checks

        return {file: checks.others(file, text, settings) for file, text in texts.items()}

    def dangling(self, file: str, text: str, files: Sequence[str]) -> list[Problem]:
        from selffix.skills.agent_skills import references

        return references.dangling(file, text, files)

    def unreadable(self, file: str, problem: Problem, settings: Settings) -> Problem:
        from selffix.skills.agent_skills import checks

        return checks.of_unreadable(file, problem, settings)

    def outline(self, file: str, text: str) -> Outline:
        from selffix.skills.agent_skills import outliner

        return outliner.outline(text)

    def steps(self, file: str, text: str) -> list[FlowStep]:
        return []  # SKILL.md is read, not run.

    def commands(self, text: str) -> Sequence["Command"]:
        from selffix.skills.agent_skills import documented

        return documented.commands(text)

    def facts(self, file: str, text: str) -> Iterator[Fact]:
        from selffix.skills.agent_skills import facts

        return facts.facts(text)

    def splice(self, text: str, definition: str, replacement: str) -> str | None:
        from selffix.skills.agent_skills import mending, outliner

        whole = definition == outliner.FRONTMATTER
        return mending.with_frontmatter(text, replacement) if whole else None

    def mend(self, case: Case, settings: Settings) -> Iterator[Draft]:
        from selffix.skills.agent_skills import mending, rewording

        if stale := case.incident.stale:
            return rewording.mend(case, stale, settings)
        return mending.mend(case, settings)

    def file_templates(self, incident: Incident) -> Iterator[RegressionTemplate]:
        if not incident.stale:
            yield RegressionTemplate(
                "agent_skills/templates/frontmatter.j2", "checks the frontmatter"
            )
