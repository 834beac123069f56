"""Keep only a skill's own part of what a command printed.

A command may run other programs too, such as `cat` on a private file. Their output is mixed with
the script's, so all that is surely the script's is an error that names one of its files.
"""

import re

from selffix.hosts.hooks.agents.commands import Invocation, invocations
from selffix.hosts.hooks.agents.observations import CommandRun
from selffix.hosts.hooks.agents.skill_files import SkillFiles
from selffix.skills.registry import FORMATS

_ERRORS = re.compile("|".join([*(it.error_pattern for it in FORMATS), "^.+"]), re.MULTILINE)
_NO_FILE = re.compile(r"[\w./-]+: (?P<path>.+): (?:No such file or directory|Is a directory)")


def own_output(run: CommandRun, files: SkillFiles) -> str:
    """Return the output of a run, less what other programs than a skill's may have printed."""
    calls = invocations(run.command or "", run.folder)
    if run.command is not None and all(call.alone for call in calls):
        return run.output
    own = [it for it in _ERRORS.finditer(run.output) if _is_own(it[0], calls, files)]
    went_on = own and run.output[own[-1].end() :].strip()
    if went_on and run.status == 0 and calls and all(call.decides for call in calls):
        return ""  # Every script succeeded, so the error is one that was only shown.
    return "\n".join(found[0] for found in own)


def _is_own(error: str, calls: list[Invocation], files: SkillFiles) -> bool:
    if any(files.at(path) for format in FORMATS for path in format.paths_in(error)):
        return True
    formats = (files.catalog.owner(file) for call in calls if (file := files.at(call.path)))
    if "\n" not in error and any(format and format.stack_in(error) for format in formats):
        return True  # The interpreter's own words for a mistake that the script caught.
    lacking = _NO_FILE.fullmatch(error)
    given = (word for call in calls if files.at(call.path) for word in call.words)
    return bool(lacking and lacking["path"] in given)
