"""Say what a load or a run means for a skill, in the words of `agent-skills.toml`."""

import json
import posixpath
import re
from collections.abc import Iterator

from pydantic import JsonValue

from selffix.core.logtext import tracebacks
from selffix.core.logtext.escapes import clip, without_escapes
from selffix.core.logtext.jsonlines import Fields
from selffix.core.logtext.outages import is_closed_pipe
from selffix.core.logtext.tracebacks import OPENING
from selffix.core.records.incidents import SCRIPT, is_error_result
from selffix.core.records.signals import Signal
from selffix.core.text import source_line
from selffix.hosts.hooks.agents.commands import Invocation, invocations
from selffix.hosts.hooks.agents.observations import (
    CommandRun,
    Observation,
    SkillActivation,
    SkillLoad,
)
from selffix.hosts.hooks.agents.skill_files import SkillFiles
from selffix.skills.missing_files import named_by_caller, named_by_skill
from selffix.skills.registry import owner_of

_STOPPED_FROM_OUTSIDE = 124
"""This exit code and those above it come from `timeout`, the shell or a signal."""
_MAX_OUTPUT = 32 * 1024
_FRAME = re.compile(r'^ *File "(?P<path>[^"\n]+)", line (?P<line>\d{1,9})', re.MULTILINE)
# bash, dash and zsh
_SHELL_ERROR = re.compile(
    r"^(?P<path>(?:\w:)?[^:\n]+):(?: line | )?(?P<line>\d{1,9}): (?P<message>[^`\n].*)",
    re.MULTILINE,
)
_READS_A_FOLDER = re.compile(r"read: .*\d: .*Is a directory")
"""bash gives the descriptor here, and not the path."""
_TOP_FRAME = re.compile(rf'({re.escape(OPENING)}\n *File ".+", line \d+, in )<module>')
_AT_IMPORT = ("ImportError", "ModuleNotFoundError", "SyntaxError", "IndentationError", "TabError")
# Whatever the rest of their message was, the environment did not cause these.
_SLIP = re.compile(r"(?:Attribute|Index|Indentation|Name|Syntax|Type|Value|ZeroDivision)Error: ")


def restated(observed: Observation, files: SkillFiles) -> Iterator[Signal]:
    """Yield the records that say what an observation means for a skill."""
    for said in _statements(observed, files):
        text, fields = (
            (said, None) if isinstance(said, str) else (str(said.get("message", "")), said)
        )
        yield observed.signal.but(text=text, fields=fields, level=None)


def _statements(observed: Observation, files: SkillFiles) -> Iterator[str | Fields]:
    match observed:
        case CommandRun():
            output = clip(
                without_escapes(observed.output).replace("\r\n", "\n"), _MAX_OUTPUT
            ).strip("\n")
            yield from _of_run(observed._replace(output=output), files)
        case SkillLoad(fault=str(fault)):
            file = files.at(observed.path) or observed.path
            yield f"Not loaded: {file}{f', line {observed.line}' if observed.line else ''}: {fault}"
        case SkillLoad() if valid := files.at(observed.path):
            yield from (f"Read {valid}", f"Worked: {valid}")
        case SkillActivation(found=True) if skill := files.called(observed.name):
            yield from (f"Read {skill}", f"Worked: {skill}")
        case SkillActivation() if skill := files.called(observed.name):
            yield f"Not loaded: {skill}: the agent did not find this skill"


def _of_run(run: CommandRun, files: SkillFiles) -> Iterator[str | Fields]:
    named = _named_in(run.output, files)
    scripts = _scripts(run, named, files)
    # A pipe or a later command can hide the exit code, but not a traceback.
    accused = {files.skill_of[file] for file in named}
    if run.status == 0 and _ends_in_traceback(run.output):
        scripts = [
            (file, call._replace(decides=call.decides and file not in named))
            for file, call in scripts
        ]
    suspects = [
        (file, call)
        for file, call in scripts
        if not (run.status == 0 and call.decides)
        and (files.skill_of[file] in accused or (call.alone and run.status != 0))
    ]
    if suspects:
        file, call = min(suspects, key=lambda suspect: suspect[0] not in named)
        if run.command is not None:  # A line without the command does not say when it began.
            yield f"Read {file}"
        yield from (_with_args(said, call) for said in _failure(run, file, call, files))
    for file, call in scripts:
        if run.status == 0 and call.decides:
            yield f"Read {file}"
            if call.alone and _is_only_an_error(run.output):
                yield _with_args(_exit(run, file, run.output), call)
            elif not _only_describes_itself(run, call):
                yield _with_args(f"Worked: {file}", call)


def _with_args(said: str | Fields, call: Invocation) -> str | Fields:
    if isinstance(said, str) and call.args is not None:
        return {"message": said, "script_args": [*call.args]}
    return said


def _is_only_an_error(output: str) -> bool:
    try:
        return is_error_result(json.loads(output))
    except (ValueError, RecursionError):
        return "\n" not in output and is_error_result(output)


def _only_describes_itself(run: CommandRun, call: Invocation) -> bool:
    asked = not {"--help", "--version"}.isdisjoint(call.words) or call.words[-1:] == ("-h",)
    return asked or (call.alone and run.output.lstrip().lower().startswith("usage:"))


def _ends_in_traceback(output: str) -> bool:
    """A script may print the exception that ended its work, and still exit with 0."""
    raised = tracebacks.parse(tracebacks.split(output)[1])
    return bool(raised) and "\n" not in raised[-1].message


def _named_in(output: str, files: SkillFiles) -> list[str]:
    """The skill files that Python or a shell names in an error, outermost first."""
    paths = [found["path"] for kind in (_FRAME, _SHELL_ERROR) for found in kind.finditer(output)]
    return [file for path in dict.fromkeys(paths) if (file := files.at(path))]


def _scripts(run: CommandRun, named: list[str], files: SkillFiles) -> list[tuple[str, Invocation]]:
    if run.command is None:
        return [(file, Invocation(file, None, alone=False, decides=False)) for file in named[:1]]
    scripts = []
    for call in invocations(run.command, run.folder):
        # Where a variable or an unknown folder hides the path, the error may spell it out.
        name = posixpath.basename(call.path)
        spelt = (file for file in named if posixpath.basename(file) == name)
        if file := files.at(call.path) or next(spelt, None):
            scripts.append((file, call))
    return scripts


def _failure(
    run: CommandRun, file: str, call: Invocation, files: SkillFiles
) -> Iterator[str | Fields]:
    output = _whole_lines(run.output) if run.cut else run.output
    traceback = tracebacks.split(output)[1]
    raised = tracebacks.parse(traceback)
    if not call.alone and is_closed_pipe(_last_words(output)):
        return  # A reader such as `head` had seen enough.
    if raised and owner_of(file):
        # A script's top level is its work, not its loading.
        loading = raised[-1].name in _AT_IMPORT
        error = traceback if loading else _TOP_FRAME.sub(rf"\1{SCRIPT}", traceback)
        if call.args is None:
            argv: JsonValue = None if run.command is None else [*call.words]
            yield {"message": f"Ran {file}\n{error}", "argv": argv}
        else:
            yield _call_record(files.path_of(file), call.args, error)
    elif _lacked_callers_file(output, file, call, files):
        yield _exit(run, file, output)
    elif located := _shell_error(run.output, file, files):
        yield located
    elif run.cut:
        yield f"Cut short: {file}\n{_quoted(run.output)}"
    elif crash := _unmeant_error(run, file, files.catalog.text(file) or ""):
        yield f"Crashed: {file}: {crash}\n{_quoted(output)}"
    else:
        yield _exit(run, file, output)


def _exit(run: CommandRun, file: str, output: str) -> str:
    status = "" if run.status is None else f" with code {run.status}"
    verb = "Exited" if owner_of(file) else "Failed"
    return f"{verb}: {file}{status}: {_last_words(output)}\n{_quoted(output)}"


def _lacked_callers_file(output: str, file: str, call: Invocation, files: SkillFiles) -> bool:
    """Whether it could not open a file of the caller's, before any error of its own."""
    source = files.catalog.text(file) or ""
    for line in output.split("\n"):
        located = _SHELL_ERROR.match(line)
        code = source_line(source, int(located["line"])) if located else ""
        if named_by_caller(line, call.words, source, code, files.catalog.files):
            return True
        if located and files.at(located["path"]):
            return bool(call.words and "$" in code and _READS_A_FOLDER.search(line))
    return False


def _unmeant_error(run: CommandRun, file: str, source: str) -> str | None:
    """The line which shows that a script with no traceback did not choose to stop."""
    if not (format := owner_of(file)) or (run.status or 0) >= _STOPPED_FROM_OUTSIDE:
        return None
    if not format.run_by_shell:
        return format.caught_error(run.output, source)
    missing = (line for line in run.output.split("\n") if "No such file or directory" in line)
    return next((line for line in missing if named_by_skill(line, source)), None)


def _call_record(path: str, args: tuple[str, ...], error: str) -> Fields:
    return {"skill": path, "function": SCRIPT, "args": [*args], "error": error}


def _whole_lines(output: str) -> str:
    whole, _, last = output.rpartition("\n")
    return output if _SLIP.match(last) else whole


def _shell_error(output: str, script: str, files: SkillFiles) -> str | None:
    """The first: what goes wrong afterwards usually follows from it."""
    for found in _SHELL_ERROR.finditer(output):
        is_script = posixpath.basename(found["path"]) == posixpath.basename(script)
        file = script if is_script else files.at(found["path"])
        if file and (format := owner_of(file)) and format.run_by_shell:
            return (
                f"Shell error: {file}, line {found['line']}: {found['message']}\n{_quoted(output)}"
            )
    return None


def _last_words(output: str) -> str:
    lines = [line.strip() for line in output.split("\n") if line.strip()]
    telling = [line for line in lines if re.search(r"(?i)error|usage:|not found|denied", line)]
    return (telling or lines or ["it failed without a word"])[-1]


def _quoted(output: str) -> str:
    return re.sub(r"(?m)^", "> ", output)
