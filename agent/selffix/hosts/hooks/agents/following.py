"""Tell when an agent runs a command that a SKILL.md prescribes, and whether the text misled it."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from selffix.core.latest import keep_latest
from selffix.core.logtext.escapes import without_escapes
from selffix.core.records.incidents import SCRIPT, Call, Followed, Objection, Stale
from selffix.core.records.signals import Signal
from selffix.core.text import shortened
from selffix.hosts.hooks.agents.observations import CommandRun
from selffix.skills.catalog import Catalog
from selffix.skills.command_lines import Command, commands_in
from selffix.skills.instructions import HELP, Instructions, command_of, words_of

_OUTPUT_CHARS = 2000
_MOST_WAITING = 64
_MOST_COMMANDS = 40
_SHELLS = ("bash", "sh", "zsh")


class Following:
    """Matches runs to documented commands, and remembers failures until a command works."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str, str], tuple[Signal, Stale]] = {}
        """By log, SKILL.md and command."""

    def failures(self, run: CommandRun, catalog: Catalog) -> list[Signal]:
        """Return a record for each SKILL.md whose command failed in this run, by its own fault."""
        output = without_escapes(run.output).replace("\r\n", "\n")
        commands, records = _commands(run), []
        for index, ran in enumerate(commands):
            if run.status == 0 and _decides(commands, index):
                continue
            for skill in _skills_naming(ran, catalog):
                if stale := _stale(skill, ran, output, catalog, alone=len(commands) == 1):
                    key = run.signal.log, skill.file, stale.command
                    keep_latest(self._waiting, key, (run.signal, stale), _MOST_WAITING)
                    records.append(_record(run.signal, "stale", stale))
        return records

    def successes(self, run: CommandRun, catalog: Catalog) -> Iterator[Signal]:
        """Yield the documented commands that worked, and the failures that this run got round."""
        commands = _commands(run) if run.status == 0 else []
        for ran in (it for index, it in enumerate(commands) if _decides(commands, index)):
            for skill in _skills_naming(ran, catalog):
                for command in (it for it in skill.commands if skill.is_followed(ran, it)):
                    given = tuple(it for it in words_of(command) if it in words_of(ran))
                    seen = Followed(file=skill.file, command=str(command), words=given)
                    yield _record(run.signal, "followed", seen)
            for key, (signal, stale) in [*self._waiting.items()]:
                skill = _instructions(stale.file, catalog)
                if signal.log == run.signal.log and _gets_round(skill, stale, ran):
                    del self._waiting[key]
                    # At the failure's own position, so that it is not counted again.
                    yield _record(signal, "stale", stale.but(worked=_call(stale.file, ran)))


def _commands(run: CommandRun) -> list[Command]:
    commands = commands_in(run.command or "", folder=run.folder)
    match [word.text for it in commands for word in it.words]:
        case [shell, "-c" | "-lc", inner] if basename(shell) in _SHELLS:
            commands = commands_in(inner, folder=commands[0].folder)
    return commands[:_MOST_COMMANDS]


def _decides(commands: list[Command], index: int) -> bool:
    """Whether the whole exits with 0 only if this one does."""
    joined = all(it.then == "&&" for it in commands[index:-1])
    return joined and commands[index].before != "||" and commands[-1].then != "&"


def _skills_naming(ran: Command, catalog: Catalog) -> Iterator[Instructions]:
    name = basename(ran.program)
    word = re.compile(rf"{re.escape(name)}(?![\w-])")
    for skill in catalog.skills:
        if name and word.search(catalog.text(skill.file) or ""):
            yield _instructions(skill.file, catalog)


def _instructions(file: str, catalog: Catalog) -> Instructions:
    skill, name = catalog.skill_of(file), basename(dirname(file)) or catalog.root.resolve().name
    return Instructions(
        name, file, catalog.text(file) or "", skill.files if skill else (), catalog.text
    )


def _stale(
    skill: Instructions, ran: Command, output: str, catalog: Catalog, *, alone: bool
) -> Stale | None:
    # The nearest command that fits is the one that the agent had before it.
    fitting = (it for it in skill.commands if skill.is_run_of(ran, it))
    for command in sorted(fitting, key=lambda it: _distance(it, ran)):
        objection = skill.fault_of(ran, command, output)
        if objection and _is_about(objection, skill, ran, catalog, alone=alone):
            subcommand = skill.subcommand(command)
            return Stale(
                file=skill.file,
                line=skill.line_of(command),
                command=str(command),
                program=skill.program_of(command),
                subcommand=subcommand.text if subcommand else None,
                objection=objection,
                # What other programs printed is no part of the skill's.
                output=shortened(output.strip(), _OUTPUT_CHARS) if alone else objection.said,
                ran=_call(skill.file, ran),
            )
    return None


def _distance(command: Command, ran: Command) -> int:
    return len(set(words_of(command)) ^ set(words_of(ran)))


def _is_about(
    objection: Objection, skill: Instructions, ran: Command, catalog: Catalog, *, alone: bool
) -> bool:
    if objection.to == "file":  # The catalog does not list hidden files.
        return not (catalog.root / dirname(skill.file) / objection.words[0]).exists()
    if not (objection.words or ran.runs_script):
        return False  # The agent may run such a program for any reason, and in any way.
    return alone or objection.to == "word" or basename(ran.program) in objection.said


def _gets_round(skill: Instructions, stale: Stale, worked: Command) -> bool:
    """Whether a command that worked does the job of the one that failed."""
    ran, objection = command_of(stale.ran), stale.objection
    if not skill.stale_commands(stale) or HELP & set(words_of(worked)):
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
    if (script or basename(worked.program)) != stale.program:
        return False
    if objection.to == "file":
        return any(it not in skill.paths_of_run(ran) for it in skill.paths_of_run(worked))
    if objection.to == "word" and not set(objection.words).isdisjoint(words_of(worked)):
        return False
    # Another command of the text is another job.
    others = (it for it in skill.commands if it not in skill.stale_commands(stale))
    jobs = {
        word.text for it in others if skill.is_run_of(worked, it) if (word := skill.subcommand(it))
    }
    return not jobs - set(words_of(ran)) and words_of(worked) != words_of(ran)


def _call(file: str, ran: Command) -> Call:
    words = tuple(it.text for it in ran.words)
    return Call(file=file, function=SCRIPT, args=words, folder=ran.folder, stdin=ran.stdin)


def _record(signal: Signal, key: str, seen: Stale | Followed) -> Signal:
    return signal.but(text="", level=None, fields={f"selffix_{key}": seen.model_dump(mode="json")})
