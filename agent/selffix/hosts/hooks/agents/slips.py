"""Tell an agent's own slip in running a script from a fault of the script."""

import re
from posixpath import basename

from selffix.core.text import source_line
from selffix.hosts.hooks.agents.commands import Invocation
from selffix.hosts.hooks.agents.own_output import complaints, last_words
from selffix.hosts.hooks.agents.skill_files import SkillFiles
from selffix.skills.command_lines import Command
from selffix.skills.missing_files import named_by_caller
from selffix.skills.objections import is_refusal, options_in
from selffix.skills.registry import run_by

_READS_A_FOLDER = re.compile(r"read: .*\d: .*Is a directory")
"""bash gives the descriptor here, and not the path."""
_NOTHING_THERE = re.compile(
    r"index out of range|pop from empty|not enough values|missing \d+ required|is not in list"
    r"|\bundefined\b"
)
_BOUND_TO_ARGV = re.compile(r"(?m)^(?:[ \t]*(?:const|let|var) )?([^=\n]*)=.*\bargv\b")


def was_called_wrongly(output: str, file: str, call: Invocation, files: SkillFiles) -> bool:
    """Whether a script failed over its interpreter or arguments, which were not as documented."""
    if not (ran := call.command):
        return False
    skill = files.instructions(files.skill_of[file])
    documented = [it for it in skill.commands if it.name == basename(file)]
    source, interpreter = files.catalog.text(file) or "", _interpreter(ran)
    if run_by(interpreter) not in (None, files.catalog.owner(file)):
        return files.catalog.owner(file) is not None
    # Where `sh` is not Bash, it gives a line's number without the word "line".
    if re.match(r"#!.*bash", source) and re.search(rf"{re.escape(basename(file))}: \d+: ", output):
        return interpreter not in map(_interpreter, documented)
    if skill.gives_more(ran, documented) and _missed_an_argument(output, file, source):
        return True
    return _was_given_nonsense(output, file, call, files)


def lacked_callers_file(output: str, file: str, call: Invocation, files: SkillFiles) -> bool:
    """Whether it could not open a file of the caller's, before any error of its own."""
    source = files.catalog.text(file) or ""
    for line in output.split("\n"):
        located = next(iter(complaints(line)), None)
        code = source_line(source, located.line) if located else ""
        if named_by_caller(line, call.words, source, code, files.catalog.files):
            return True
        if located and files.at(located.path):
            return bool(call.words and "$" in code and _READS_A_FOLDER.search(line))
    return False


def _interpreter(command: Command) -> str:
    return basename(command.launched[0].text)


def _missed_an_argument(output: str, file: str, source: str) -> bool:
    """Whether it found nothing there, in or below a line that takes from `argv`."""
    if "argv" not in source or not _NOTHING_THERE.search(output):
        return False
    names = {"argv", *re.findall(r"\w+", " ".join(_BOUND_TO_ARGV.findall(source)))}
    numbers = re.findall(rf'{re.escape(basename(file))}(?:", line |:)(\d{{1,9}})', output)
    code = " ".join(source_line(source, int(it)) for it in {*numbers})
    return not numbers or not names.isdisjoint(re.findall(r"\w+", code))


def _was_given_nonsense(output: str, file: str, call: Invocation, files: SkillFiles) -> bool:
    """Whether its error is about an option or subcommand that nothing in the skill spells out."""
    said = last_words(output)
    named = set(re.findall(r"[\w-]+", said)) & {word.partition("=")[0] for word in call.words}
    words = named if is_refusal(said) else named & set(options_in(said))
    texts = (files.catalog.text(it) or "" for it in (file, files.skill_of[file]) if words)
    return bool(words - {word for text in texts for word in re.findall(r"[\w-]+", text)})
