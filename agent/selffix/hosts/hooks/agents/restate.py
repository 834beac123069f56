"""Say what a load or a run means for a skill, in the words of `agent-skills.toml`."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from selffix.core.logtext.jsonlines import Fields
from selffix.core.logtext.outages import is_closed_pipe
from selffix.core.records.incidents import SCRIPT, Call
from selffix.hosts.hooks.agents import slips
from selffix.hosts.hooks.agents.commands import Invocation, invocations
from selffix.hosts.hooks.agents.observations import (
    CommandRun,
    SkillActivation,
    SkillLoad,
)
from selffix.hosts.hooks.agents.own_output import (
    complaints,
    last_words,
    own_output,
    paths_in,
    runs_a_task,
)
from selffix.hosts.hooks.agents.skill_files import SkillFiles
from selffix.skills.objections import declines, idle_words, is_error
from selffix.skills.registry import FORMATS
from selffix.skills.scripts import Stack

_STOPPED_FROM_OUTSIDE = 124
"""This exit code and those above it come from `timeout`, the shell or a signal."""
# Whatever the rest of their message was, the environment did not cause these.
_SLIP = re.compile(r"(?:Attribute|Index|Indentation|Name|Syntax|Type|Value|ZeroDivision)Error: ")

Saying = tuple[str | Fields, Call | None]
"""The text or the fields of a record, and the run of a script that it tells of."""


def of_run(run: CommandRun, files: SkillFiles) -> Iterator[Saying]:
    """Yield what a command shows of the scripts that it ran."""
    scripts = invocations(run.command or "", run.folder)
    may_be_ours = run.command is None or any(files.has_namesake(it.path) for it in scripts)
    if may_be_ours or runs_a_task(run):
        yield from _of_scripts(run._replace(output=own_output(run, files)), files)


def of_load(observed: SkillLoad | SkillActivation, files: SkillFiles) -> Iterator[str]:
    """Yield what a load shows of a SKILL.md."""
    match observed:
        case SkillLoad(fault=str(fault)):
            file = files.at(observed.path) or observed.path
            yield f"Not loaded: {file}{f', line {observed.line}' if observed.line else ''}: {fault}"
        case SkillLoad() if valid := files.at(observed.path):
            yield from (f"Read {valid}", f"Worked: {valid}")
        case SkillActivation(found=True) if skill := files.called(observed.name):
            yield from (f"Read {skill}", f"Worked: {skill}")
        case SkillActivation() if skill := files.called(observed.name):
            yield f"Not loaded: {skill}: the agent did not find this skill"


def _of_scripts(run: CommandRun, files: SkillFiles) -> Iterator[Saying]:
    # A pipe or a later command can hide the exit code, but not a traceback.
    crashed_unseen = run.status == 0 and (stack := _stack_in(run.output)) and stack.is_fatal
    named = _named_in(run.output, files) if crashed_unseen or _is_in_doubt(run, files) else []
    scripts = _scripts(run, named, files)
    if crashed_unseen:
        if not paths_in(run.output):
            named = [file for file, _ in scripts[:1] if len(scripts) == 1]
        scripts = [
            (file, call._replace(decides=call.decides and file not in named))
            for file, call in scripts
        ]
    accused = {files.skill_of[file] for file in named}
    suspects = [
        (file, call)
        for file, call in scripts
        if not (run.status == 0 and call.decides)
        and (files.skill_of[file] in accused or (call.alone and run.status != 0))
    ]
    if suspects:
        file, call = min(suspects, key=lambda suspect: suspect[0] not in named)
        if run.command is not None:  # A line without the command does not say when it began.
            yield f"Read {file}", None
        for said in _failure(run, file, call, files):
            yield said, _call(file, call)
    for file, call in scripts:
        if run.status == 0 and call.decides and call.command:
            yield f"Read {file}", None
            if call.alone and is_error(run.output):
                yield _exit(run, file, run.output, files), _call(file, call)
            elif not (idle_words(call.command) or (call.alone and declines(run.output))):
                yield f"Worked: {file}", _call(file, call)


def _is_in_doubt(run: CommandRun, files: SkillFiles) -> bool:
    """Whether it takes the output to tell which scripts ran, or whether they worked."""
    calls = invocations(run.command or "", run.folder)
    is_plain = calls and all(it.decides and files.at(it.path) for it in calls)
    return run.status != 0 or not is_plain or runs_a_task(run)


def _call(file: str, call: Invocation) -> Call | None:
    if call.args is None or not (ran := call.command):
        return None
    return Call(file=file, function=SCRIPT, args=call.args, folder=ran.folder, stdin=ran.stdin)


def _stack_in(output: str) -> Stack | None:
    """A script may have started one in another language."""
    return next(filter(None, (format.stack_in(output) for format in FORMATS)), None)


def _named_in(output: str, files: SkillFiles) -> list[str]:
    """The skill files that an interpreter names in an error, outermost first."""
    return [file for path in dict.fromkeys(paths_in(output)) if (file := files.at(path))]


def _scripts(run: CommandRun, named: list[str], files: SkillFiles) -> list[tuple[str, Invocation]]:
    if run.command is None or runs_a_task(run):
        return [(file, Invocation(file, None, alone=False, decides=False)) for file in named[:1]]
    scripts, excused = [], [command for command, _ in run.stale]
    for call in (it for it in invocations(run.command, run.folder) if it.command not in excused):
        # Where a variable or an unknown folder hides the path, the error may spell it out.
        name = posixpath.basename(call.path)
        spelt = (file for file in named if name in (Path(file).name, Path(file).stem))
        if file := files.at(call.path) or next(spelt, None):
            scripts.append((file, call))
    return scripts


def _failure(
    run: CommandRun, file: str, call: Invocation, files: SkillFiles
) -> Iterator[str | Fields]:
    output = _whole_lines(run.output) if run.cut else run.output
    if not call.alone and is_closed_pipe(last_words(output)):
        return  # A reader such as `head` had seen enough.
    if slips.was_called_wrongly(output, file, call, files):
        yield _exit(run, file, output, files)
    elif (stack := _stack_in(output)) and files.catalog.owner(file):
        yield _call_record(files.path_of(file), call, stack.text)
    elif slips.lacked_callers_file(output, file, call, files):
        yield _exit(run, file, output, files)
    elif located := _shell_error(run.output, file, files):
        yield located
    elif run.cut:
        yield f"Cut short: {file}\n{_quoted(run.output)}"
    elif crash := _unmeant_error(run, file, files):
        yield f"Crashed: {file}: {crash}\n{_quoted(output)}"
    else:
        yield _exit(run, file, output, files)


def _exit(run: CommandRun, file: str, output: str, files: SkillFiles) -> str:
    status = "" if run.status is None else f" with code {run.status}"
    verb = "Exited" if files.catalog.owner(file) else "Failed"
    return f"{verb}: {file}{status}: {last_words(output)}\n{_quoted(output)}"


def _unmeant_error(run: CommandRun, file: str, files: SkillFiles) -> str | None:
    """The line which shows that a script with no traceback did not choose to stop."""
    if not (format := files.catalog.owner(file)) or (run.status or 0) >= _STOPPED_FROM_OUTSIDE:
        return None
    return format.caught_error(run.output, files.catalog.text(file) or "")


def _call_record(path: str, call: Invocation, error: str) -> Fields:
    """`args` can be replayed. `argv` is only what was typed."""
    return {
        "skill": path,
        "function": SCRIPT,
        "args": None if call.args is None else [*call.args],
        "argv": [*call.words] if call.command else None,
        "error": error,
    }


def _whole_lines(output: str) -> str:
    whole, _, last = output.rpartition("\n")
    return output if _SLIP.match(last) else whole


def _shell_error(output: str, script: str, files: SkillFiles) -> str | None:
    """The first: what goes wrong afterwards usually follows from it."""
    for path, line, message in complaints(output):
        file = script if posixpath.basename(path) == posixpath.basename(script) else files.at(path)
        if file and (format := files.catalog.owner(file)) and format.complaints(output):
            return f"Shell error: {file}, line {line}: {message}\n{_quoted(output)}"
    return None


def _quoted(output: str) -> str:
    return re.sub(r"(?m)^", "> ", output)
