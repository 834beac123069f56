"""Read the command that starts a Python script, and the traceback that it prints."""

import re
from collections.abc import Sequence

from selffix.core.logtext import tracebacks
from selffix.core.logtext.tracebacks import CAUSE, CONTEXT, OPENING
from selffix.core.records.incidents import SCRIPT
from selffix.core.regexes import regex
from selffix.skills.scripts import Stack, split_options

_TRACEBACK = (
    rf'(?:{re.escape(OPENING)}\n)?^  File ".*(?:\n  .*)*+'
    r"(?:\n(?:[A-Z]\w*|[\w.]+\.\w+)(?::.*)?$)?"
)
CHAIN = rf"{_TRACEBACK}(?:\n\n(?:{re.escape(CAUSE)}|{re.escape(CONTEXT)})\n\n{_TRACEBACK})*"
_FRAME = regex(r'^ *File "([^"\n]+)", line \d', re.MULTILINE)
_TOP_FRAME = regex(rf'({re.escape(OPENING)}\n *File ".+", line \d+, in )<module>')
_AT_IMPORT = ("ImportError", "ModuleNotFoundError", "SyntaxError", "IndentationError", "TabError")


def script_in(words: Sequence[str]) -> list[str]:
    """Return the script and its arguments, from the words after `python`."""
    options, rest = split_options(words, ("-W", "-X"))
    if "-m" in options and rest:
        rest[0] = rest[0].replace(".", "/") + ".py"
    return [] if {"-c", "-"} & set(options) else rest


def paths_in(output: str) -> list[str]:
    """Return the path of each frame, outermost first."""
    return _FRAME.findall(output)


def stack_in(output: str) -> Stack | None:
    """Return the output from its first traceback on, if it has one."""
    traceback = tracebacks.split(output)[1]
    if not (raised := tracebacks.parse(traceback)):
        return None
    if raised[-1].name not in _AT_IMPORT:  # A script's top level is its work, not its loading.
        traceback = _TOP_FRAME.sub(rf"\1{SCRIPT}", traceback)
    return Stack(traceback, is_fatal="\n" not in raised[-1].message)
