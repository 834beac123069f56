"""Keep only a skill's own part of what a command printed.

A command may run other programs too, such as `cat` on a private file. Their output is mixed with
the script's, so all that is surely the script's is an error that names one of its files.
"""

import re
from collections.abc import Sequence
from posixpath import basename

from selffix.hosts.hooks.agents.commands import Invocation, invocations, programs
from selffix.hosts.hooks.agents.observations import CommandRun
from selffix.hosts.hooks.agents.skill_files import SkillFiles
from selffix.skills.command_lines import Command
from selffix.skills.registry import FORMATS
from selffix.skills.scripts import Complaint

TASK_RUNNERS, TASK_VERBS = ("npm", "pnpm", "yarn"), ("run", "start")

_ERRORS = re.compile("|".join([*(it.error_pattern for it in FORMATS), "^.+"]), re.MULTILINE)
_NO_FILE = re.compile(r"[\w./-]+: (?P<path>.+): (?:No such file or directory|Is a directory)")
_PASSES_ON = re.compile(r"(?:head|tail)(?: -\w+| \d+)*|cat|tee .*")
_TASK = re.compile(rf"(?:{'|'.join(TASK_RUNNERS)}) .*\b(?:{'|'.join(TASK_VERBS)})\b.*")
_SHORTEST_PHRASE = 8


def own_output(run: CommandRun, files: SkillFiles) -> str:
    """Return the output of a run, less what other programs than a skill's may have printed."""
    calls = invocations(run.command or "", run.folder)
    if calls and all(call.alone for call in calls):
        return run.output
    own = [it for it in _ERRORS.finditer(run.output) if _is_own(it[0], calls, files)]
    own = [it for it in own if not any(stale.objection.said in it[0] for _, stale in run.stale)]
    went_on = own and run.output[own[-1].end() :].strip()
    if went_on and run.status == 0 and calls and all(call.decides for call in calls):
        return ""  # Every script succeeded, so the error is one that was only shown.
    return "\n".join(found[0] for found in own)


def prints_alone(ran: Command, commands: Sequence[Command]) -> bool:
    """Whether the other commands only feed its pipe, or pass on what they are fed."""
    others = [it for it in commands if it != ran]
    feeding = commands[: commands.index(ran)] if ran.before == "|" else ()
    return all((it in feeding and it.then == "|") or _PASSES_ON.fullmatch(str(it)) for it in others)


def runs_a_task(run: CommandRun) -> bool:
    """Whether the command is such as `npm run x`, so that only an error can name its script."""
    commands = programs(run.command or "", run.folder)
    tasks = (it for it in commands if not it.interpreted and _TASK.fullmatch(str(it)))
    return any(prints_alone(it, commands) for it in tasks)


def said_by(ran: Command, commands: Sequence[Command], output: str, source: str) -> str:
    """Return the part of the output that one of the commands printed. `source` is its script."""
    if prints_alone(ran, commands):
        return output
    name = ran.name
    names = (name, name.partition(".")[0], basename(ran.launched[0].text))
    speaker = "|".join(map(re.escape, names))
    signed = re.compile(
        rf"^(?:\S*/)?(?:{speaker}|(?:ba|z)?sh)(?: \w+)?:(?:\d+:)? .*"
        # A usage text may end in the error, and a runtime names the script that it lacks.
        rf"|^(?i:usage): (?:\S+ )?(?:\S*/)?(?:{speaker})\b.*(?:(?:\n.*){{0,3}}?\nError: .*)?"
        rf"|^Error: .*/{re.escape(name)}'",
        re.MULTILINE,
    )
    raised = (it[0] for it in _ERRORS.finditer(output) if _comes_from(it[0], name, source))
    return "\n".join([*signed.findall(output), *raised])


def complaints(output: str) -> list[Complaint]:
    """Return the errors that any interpreter tells of in one line."""
    return [complaint for format in FORMATS for complaint in format.complaints(output)]


def paths_in(output: str) -> list[str]:
    """Return the paths that any interpreter's errors name."""
    return [path for format in FORMATS for path in format.paths_in(output)]


def last_words(output: str) -> str:
    """Return the line that best tells why a script stopped."""
    lines = [line.strip() for line in output.split("\n") if line.strip()]
    telling = [line for line in lines if re.search(r"(?i)error|usage:|not found|denied", line)]
    return (telling or lines or ["it failed without a word"])[-1]


def _comes_from(error: str, script: str, source: str) -> bool:
    """Whether it rose through the script, or the script spells out all of it but the last word."""
    phrase = error.rpartition(" ")[0]
    is_spelt = len(phrase) >= _SHORTEST_PHRASE and phrase in source
    return is_spelt or script in map(basename, paths_in(error))


def _is_own(error: str, calls: list[Invocation], files: SkillFiles) -> bool:
    if any(map(files.at, paths_in(error))):
        return True
    formats = (files.catalog.owner(file) for call in calls if (file := files.at(call.path)))
    if "\n" not in error and any(format and format.stack_in(error) for format in formats):
        return True  # The interpreter's own words for a mistake that the script caught.
    lacking = _NO_FILE.fullmatch(error)
    given = (word for call in calls if files.at(call.path) for word in call.words)
    return bool(lacking and lacking["path"] in given)
