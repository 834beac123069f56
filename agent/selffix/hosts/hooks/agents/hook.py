"""Agents that load SKILL.md folders: Claude Code, Codex CLI, Gemini CLI and their like.

The hook restates their many shapes of record in the few that `agent-skills.toml` has rules for.
"""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from selffix.core.logtext import tracebacks
from selffix.core.logtext.chat import Chat
from selffix.core.logtext.escapes import clip, without_escapes
from selffix.core.records.incidents import EntryPoint, Stale
from selffix.core.records.signals import Sieve, Signal
from selffix.hosts.hooks.agents.commands import invocations
from selffix.hosts.hooks.agents.following import Following, stale_parts
from selffix.hosts.hooks.agents.loading import LoadReports
from selffix.hosts.hooks.agents.log_lines import runs_in
from selffix.hosts.hooks.agents.observations import CommandRun, Observation, told
from selffix.hosts.hooks.agents.restate import Saying, of_load, of_run
from selffix.hosts.hooks.agents.skill_files import SkillFiles
from selffix.hosts.hooks.agents.transcripts import Transcripts, is_transcript
from selffix.hosts.hooks.base import Hook
from selffix.skills.catalog import Catalog

_MAX_OUTPUT = 32 * 1024
_NOWHERE = Signal("")


class Agents(Hook):
    """Reads transcripts and load reports as observations, and restates those as plain records."""

    groups = ("own",)
    """A skill's file, as the catalog spells it."""
    wants = None
    joins_records = True

    def __init__(self) -> None:
        self._transcripts = Transcripts(self._runs_a_skill)
        self._loads = LoadReports()
        self._following = Following()
        self._chat = Chat()
        self._files: Callable[[], SkillFiles]
        self._meaning: Callable[..., tuple[list[Stale], list[Saying]]]

    def see(self, catalog: Catalog) -> None:
        self._files = cache(lambda: SkillFiles(catalog))  # Most beats never need it.
        self._meaning = lru_cache(maxsize=64)(self._meaning_of)  # A broken script fails alike.

    def sieve(self, catalog: Catalog) -> Sieve:
        from selffix.hosts.hooks.agents.sieve import TranscriptSieve

        return TranscriptSieve(catalog)

    def finder(self, group: str, catalog: Catalog) -> Callable[[str], EntryPoint | None]:
        files = self._files().skill_of
        return lambda file: EntryPoint(file=file) if file in files else None

    def restate(self, signal: Signal) -> Iterator[Signal]:
        observed = self._observations(signal)
        if observed is None:
            yield self._for_the_rules(signal)
            return
        for item in observed:
            yield from self._restated(item, self._files())

    def _restated(self, item: Observation, files: SkillFiles) -> Iterator[Signal]:
        if not isinstance(item, CommandRun):
            yield from (told(item, it) for it in of_load(item, files))
            return
        output = without_escapes(item.output).replace("\r\n", "\n")
        run = item._replace(output=clip(output, _MAX_OUTPUT).strip("\n"))
        faults, sayings = self._meaning(run._replace(signal=_NOWHERE))
        yield from self._following.failures(run, faults)
        yield from (told(run, *it) for it in sayings)
        yield from self._following.successes(run, files)

    def _meaning_of(self, run: CommandRun) -> tuple[list[Stale], list[Saying]]:
        stale = stale_parts(run, self._files())
        return [it for _, it in stale], [*of_run(run._replace(stale=stale), self._files())]

    def _for_the_rules(self, signal: Signal) -> Signal:
        """An agent's own troubles may quote the conversation. So a line of its log is a failure
        only if a rule says so, or it is an error with a traceback through a skill.
        """
        if "skill" in (signal.fields or ()):
            return signal
        if not signal.level:
            # A screen mixes chat with warnings, so its pain words alone count for little.
            return signal.but(level="INFO")
        words, traceback = tracebacks.split(signal.text)
        frames = (frame for raised in tracebacks.parse(traceback) for frame in raised.frames)
        is_a_skills = any(self._files().at(frame.path) for frame in frames)
        if is_a_skills and signal.level in ("ERROR", "CRITICAL"):
            return signal.but(text=traceback, fields=None)
        return signal.but(text=words, level="DEBUG", fields=None)

    def not_understood(self) -> dict[str, str]:
        return self._transcripts.strangers.signs()

    def _runs_a_skill(self, command: str) -> bool:
        return any(self._files().at(call.path) for call in invocations(command))

    def _observations(self, signal: Signal) -> list[Observation] | None:
        """None for a record that is of none of the kinds known here."""
        if is_transcript(signal):
            return [*self._transcripts.read(signal)]
        if signal.level == "INFO":  # This is where agents log the prompt and the answer.
            return None
        if (runs := runs_in(signal)) is not None:
            return [*runs]
        return [*self._loads.read(self._chat.removed_from(signal))] or None
