"""Tell when an agent runs a command that a SKILL.md prescribes, and whether the text misled it."""

from collections.abc import Iterable, Iterator
from posixpath import dirname

from selffix.core.latest import keep_latest
from selffix.core.records.incidents import SCRIPT, Call, Objection, Stale
from selffix.core.records.signals import Signal
from selffix.core.text import without_middle
from selffix.hosts.hooks.agents.commands import programs
from selffix.hosts.hooks.agents.observations import CommandRun, told
from selffix.hosts.hooks.agents.own_output import prints_alone, said_by
from selffix.hosts.hooks.agents.skill_files import SkillFiles
from selffix.skills.catalog import Catalog
from selffix.skills.command_lines import Command
from selffix.skills.instructions import Instructions, command_of, words_of
from selffix.skills.objections import declines, idle_words, loses_preview, may_object

_OUTPUT_CHARS = 2000
_MOST_WAITING = 64
_MOST_COMMANDS = 40


class Following:
    """Matches runs to documented commands, and remembers failures until a command works."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str, str], tuple[CommandRun, Stale]] = {}
        """By log, SKILL.md and command."""

    def failures(self, run: CommandRun, faults: Iterable[Stale]) -> Iterator[Signal]:
        """Yield the faults of a SKILL.md that a run met, which a later one may get round."""
        for stale in faults:
            key = run.signal.log, stale.file, stale.command
            keep_latest(self._waiting, key, (run._replace(output=""), stale), _MOST_WAITING)
            yield told(run, run=stale)

    def successes(self, run: CommandRun, files: SkillFiles) -> Iterator[Signal]:
        """Yield the documented commands that worked, and the failures that this run got round."""
        for ran in _commands(run)[:_MOST_COMMANDS]:
            if not ((files.naming(ran.name) or self._waiting) and _has_worked(ran, run)):
                continue
            yield from (told(run, run=it) for it in files.followed_by(ran))
            for key, (failed, stale) in [*self._waiting.items()]:
                skill = files.instructions(stale.file)
                if failed.signal.log == run.signal.log and _gets_round(skill, stale, ran):
                    del self._waiting[key]
                    # At the failure's own position, so that it is not counted again.
                    yield told(failed, run=stale.but(worked=_call(stale.file, ran)))


def stale_parts(run: CommandRun, files: SkillFiles) -> tuple[tuple[Command, Stale], ...]:
    """Return each part of a run that failed by the fault of a SKILL.md, with that fault."""
    return tuple(
        (ran, stale)
        for ran in _commands(run)[:_MOST_COMMANDS]
        if not (run.status == 0 and ran.decides)
        for skill, commands in files.naming(ran.name)
        if (stale := _stale(skill, commands, ran, run, files.catalog))
    )


def _commands(run: CommandRun) -> tuple[Command, ...]:
    return programs(run.command or "", run.folder)


def _has_worked(ran: Command, run: CommandRun) -> bool:
    if run.status != 0 or not ran.decides or declines(run.output):
        return False
    # Its own output may begin on any line.
    return prints_alone(ran, _commands(run)) or not any(map(declines, run.output.split("\n")))


def _stale(
    skill: Instructions, commands: list[Command], ran: Command, run: CommandRun, catalog: Catalog
) -> Stale | None:
    # The nearest command that fits is the one that the agent had before it.
    fitting = (it for it in commands if skill.is_run_of(ran, it))
    if not (first := next(fitting, None)):
        return None
    output = said_by(ran, _commands(run), run.output, skill.source_of(first))
    if not may_object(output):
        return None
    alone = len(_commands(run)) == 1
    for command in sorted([first, *fitting], key=lambda it: _distance(it, ran)):
        objection = skill.fault_of(ran, command, output)
        if objection and _is_about(objection, skill, ran, catalog):
            subcommand = skill.subcommand(command)
            return Stale(
                file=skill.file,
                line=skill.line_of(command),
                command=str(command),
                program=skill.program_of(command),
                subcommand=subcommand.text if subcommand else None,
                objection=objection,
                output=without_middle(output.strip(), _OUTPUT_CHARS) if alone else objection.said,
                ran=_call(skill.file, ran),
            )
    return None


def _distance(command: Command, ran: Command) -> int:
    return len(set(words_of(command)) ^ set(words_of(ran)))


def _is_about(objection: Objection, skill: Instructions, ran: Command, catalog: Catalog) -> bool:
    if objection.to == "file":  # The catalog does not list hidden files.
        return not (catalog.root / dirname(skill.file) / objection.words[0]).exists()
    # The agent may run an ordinary program for any reason, and in any way.
    return bool(objection.words or ran.runs_script)


def _gets_round(skill: Instructions, stale: Stale, worked: Command) -> bool:
    """Whether a command that worked does the job of the one that failed."""
    ran, objection = command_of(stale.ran), stale.objection
    places = set(skill.stale_commands(stale))
    if not places or idle_words(worked) - idle_words(ran) or loses_preview(ran, worked):
        return False
    script = skill.path_in(worked, worked.program) if worked.runs_script else None
    wanted = [
        it for it in words_of(ran) if it not in objection.words and not skill.path_in(ran, it)
    ]
    kept = [it for it in wanted if it in words_of(worked)]
    # Its values may differ, unless only they can show that another subcommand does the same job.
    same_shape = stale.subcommand not in objection.words and len(words_of(ran)) == len(
        words_of(worked)
    )
    enough = same_shape or 2 * len(kept) >= len(wanted) if script else kept == wanted
    if not enough:
        return False
    if objection.words == (stale.program,):
        documented = any(skill.program_of(it) == script for it in skill.commands)
        moved = script in skill.namesakes(stale.program)
        return script in skill.files and (moved or not documented)
    if (script or worked.name) != stale.program:
        return False
    if objection.to == "file":
        return any(it not in skill.paths_of_run(ran) for it in skill.paths_of_run(worked))
    if objection.to == "word" and not set(objection.words).isdisjoint(words_of(worked)):
        return False
    # Another command of the text is another job.
    others = (it for it in skill.commands if it not in places)
    jobs = {
        word.text for it in others if skill.is_run_of(worked, it) if (word := skill.subcommand(it))
    }
    return not jobs - set(words_of(ran)) and words_of(worked) != words_of(ran)


def _call(file: str, ran: Command) -> Call:
    words = tuple(it.text for it in ran.words)
    return Call(file=file, function=SCRIPT, args=words, folder=ran.folder, stdin=ran.stdin)
