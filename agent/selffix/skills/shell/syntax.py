"""Have the shell read a script without running any of it."""

import os
import shutil
import subprocess
from functools import lru_cache

from selffix.core.regexes import regex
from selffix.core.text import BOM, line_at

# mypy knows this package only by its folder's name, `sandbox`.
from selffix.runners.shell_script import COMPLAINT, check_command  # type: ignore[import-not-found]
from selffix.skills.endings import LONE_CR, is_cr_ended, with_lf
from selffix.skills.outline import Problem

_TIME_S = 10
_UNENDED = regex(r"here-document at line (\d+) delimited by end-of-file.*")


def errors(text: str) -> list[Problem]:
    """Return why the shell could not read the script."""
    status, said = _checked(as_unix(text))
    return [*_saving_errors(text), *([_syntax_error(said, text)] if status else [])]


def faults(text: str) -> list[Problem]:
    """Return the here-documents that never end. The shell takes all that follows for their text."""
    return [
        Problem(line=int(found[1]), code="unended-heredoc", message=found[0], severity="fault")
        for found in _UNENDED.finditer(_checked(as_unix(text))[1])
    ]


def as_unix(text: str) -> str:
    """Return the text with LF line endings and no BOM."""
    text = text.removeprefix(BOM)
    return with_lf(text) if is_cr_ended(text) else text.replace("\r\n", "\n")


def _saving_errors(text: str) -> list[Problem]:
    problems = []
    if text.startswith(BOM):
        message = "a byte order mark (BOM) spoils the first line; save the script without one"
        problems.append(Problem(line=1, code="bom", message=message))
    if is_cr_ended(text):
        problems.append(LONE_CR)
    elif "\r\n" in text:
        line = line_at(text, text.index("\r\n"))
        message = "CRLF line endings break a shell script; save it with LF"
        problems.append(Problem(line=line, code="crlf", message=message))
    return problems


def _syntax_error(said: str, text: str) -> Problem:
    complaints = [it for it in COMPLAINT.finditer(said) if not it["message"].startswith("warning")]
    if not complaints:
        return Problem(line=None, code="syntax", message=said.strip() or "the shell cannot read it")
    last = text.rstrip("\n").count("\n") + 1
    line = max(1, min(int(complaints[0]["line"]), last))
    return Problem(line=line, code="syntax", message=complaints[0]["message"])


@lru_cache(maxsize=2048)
def _checked(text: str) -> tuple[int, str]:
    """A script for a shell that is not installed here passes unread."""
    command = check_command(text)
    if not (command and (shell := shutil.which(command[0]))):
        return 0, ""
    try:
        # Variables such as BASH_ENV name files that the shell would run first.
        done = subprocess.run(
            [shell, *command[1:]],
            input=text.encode(),
            capture_output=True,
            env={"PATH": os.defpath, "LC_ALL": "C"},
            timeout=_TIME_S,
        )
    except subprocess.TimeoutExpired:
        return 1, f"the shell could not read it in {_TIME_S} s"
    return done.returncode, done.stderr.decode(errors="replace")
