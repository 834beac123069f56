"""Read what a program says of its command line: what it objects to, and whether it did any work.

The log and the sandbox are read by the same rules.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from posixpath import basename

from selffix.core.logtext.jsonlines import parse_object
from selffix.core.records.incidents import Objection, is_error_result
from selffix.core.regexes import regex
from selffix.skills.command_lines import Command

HELP = frozenset({"--help", "-h", "--version", "help"})
SUBCOMMAND = regex(r"[a-z][a-z_:-]*")

_IDLE = ("--help", "--version", "--usage", "--dry-run")
_PREVIEW = regex(r"--(?:dry|preview|simulate|pretend|no-?op|what-?if|read-?only)")
_UNKNOWN = r"(?:unrecogni[sz]ed|unknown|invalid|illegal|unexpected|unsupported|bad|no such|wrong)"
_BAD_OPTION = regex(
    rf"(?i){_UNKNOWN} (?:extra )?(?:option|flag|switch|param|arg(?!ument\b.* for ))"
    r"|(?:option|flag) \S+:? (?:is )?(?:not recogni|unknown|no longer|was removed|has been re)"
    r"|ambiguous option|unknown predicate|not defined: -"
    r"|-\S+ (?:is no longer|was (?:removed|renamed)|has been re)"
)
_BAD_WORD = regex(
    rf"(?i){_UNKNOWN} (?:sub-?)?(?:command|cmd|choice|action|mode|operation|format|argument)"
    r"|is not a (?:\w+ )?(?:sub)?command|is not one of"
)
_SUGGESTION = regex(r"(?i)\(choose from|did you mean|is not one of|\b(?:use|try|expected|valid)\b")
_REQUIRED = regex(
    r"(?i)arguments are required|missing (?:\w+ )?(?:option|argument|operand|parameter|flag|-)"
    r"|required (?:option|argument|flag|parameter)|(?:\s|^)\W?-[\w-]+\W? (?:\S+ )?(?:is )?required"
    r"|(?:argument|option) is required|not enough (?:\S+ )?arguments|\d: \$?\d: "
)
_USAGE = regex(r"(?i)(?:^|: )usage:")
_NO_FILE = regex(
    r"(?i)no such file|not found|does(?: not|n't) exist|can(?:not|'t) (?:open|find|read|stat)"
    r"|could not (?:open|find|read)|ENOENT"
)
_SPEAKER = regex(r"(?:\S*/)?([\w.-]+)(?: \[\w+\])?: ")
_OPTION = regex(r"(?<![\w-])--?[A-Za-z][\w-]*")
# As Node's `parseArgs` and yargs have them.
_DECLARED = regex(r"""(?<![\w-])([\w-]+)["']?: *\{\s*type:|\.option\(["'](\w[\w-]*)""")
_MOST_LINES, _MOST_LINE_CHARS = 60, 600


def objection_in(
    output: str, command: Command, source: str, missing: Sequence[str]
) -> Objection | None:
    """Return what the output says is wrong with a command.

    `source` is its script, if it runs one, and `missing` are the skill's files that it lacks.
    """
    lacking, error, usage = _telling_lines(output)
    for line in lacking:
        if path := next((it for it in missing if _names(line, basename(it))), None):
            return Objection(to="file", words=(path,), said=line)
    if error and is_refusal(error):
        found = _refusal(command, error)
        return found if found and (found.words or _is_its_own(command, error)) else None
    if error:
        return _omission(command, error) if _is_its_own(command, error) else None
    is_own = usage and (_names(usage, command.name) or "usage" in source.lower())
    return Objection(to="form", said=usage) if is_own else None


def may_object(output: str) -> bool:
    """Whether the output has any line from which `objection_in` could make an objection."""
    return any(_telling_lines(output))


@lru_cache(maxsize=16)  # One output is held against many documented commands.
def _telling_lines(output: str) -> tuple[list[str], str, str]:
    """The lines that miss a file, the one that objects to an argument, and a lone usage line."""
    lines = output.strip().split("\n")
    lines = lines[:_MOST_LINES] + lines[_MOST_LINES:][-_MOST_LINES:]
    lines = [it.strip()[:_MOST_LINE_CHARS] for it in lines]
    # A usage text has such words too, so the last line that has them is the error.
    errors = (
        it
        for it in reversed(lines)
        if is_refusal(it) or (_REQUIRED.search(it) and not _USAGE.match(it))
    )
    usage = next(filter(_USAGE.search, lines), "")
    is_lone = usage and not any(re.search(r"(?i)error\b", it) for it in lines)
    return [*filter(_NO_FILE.search, lines)], next(errors, ""), usage if is_lone else ""


def idle_words(command: Command) -> set[str]:
    """Return the arguments that ask a program not to do its work."""
    texts = [it.text for it in command.arguments]
    # Elsewhere, `help` may be a value and `-h` a host.
    return {*texts} & {*_IDLE} | {*texts[:1]} & {"help"} | {*texts[-1:]} & {"-h"}


def loses_preview(before: Command, after: Command) -> bool:
    """Whether the first command only shows what it would do, and the second does it."""
    was, now = (any(map(_PREVIEW.match, it.options(optional=False))) for it in (before, after))
    return was and not now


def is_error(output: str) -> bool:
    """Whether the output is an error and nothing else, as one line or as JSON."""
    said = output.strip()
    return is_error_result(parse_object(said) or ("\n" not in said and said))


def declines(output: str) -> bool:
    """Whether a program printed its usage or an error in place of a result, whatever its exit."""
    first = output.strip().partition("\n")[0]
    return first.lower().startswith("usage:") or is_error(first) or is_error(output)


def options_in(text: str) -> list[str]:
    """Return the options that a source or a message spells out."""
    declared = (f"--{first or second}" for first, second in _DECLARED.findall(text))
    return [*dict.fromkeys([*_OPTION.findall(text), *declared])]


def has_lost(source: str, word: str) -> bool:
    """Whether a script spells out this option or subcommand nowhere. False with no script."""
    if word.startswith("--"):
        return bool(source) and word not in options_in(source)
    return bool(source) and not _names(source, word)


def is_refusal(line: str) -> bool:
    """Whether a line of output says that the program does not know an argument."""
    return bool(_BAD_OPTION.search(line) or _BAD_WORD.search(line))


def _is_its_own(command: Command, line: str) -> bool:
    """Not so an exception, or the words of a program that the script has called wrongly."""
    speaker = _SPEAKER.match(line)
    if not speaker or speaker[1].lower() in ("error", "fatal", "usage"):
        return True
    return speaker[1].partition(".")[0] == command.name.partition(".")[0]


def _refusal(command: Command, line: str) -> Objection | None:
    """None if what the program refuses is not among the command's words."""
    said = _SUGGESTION.split(line, maxsplit=1)[0]
    reason = _BAD_OPTION.search(said) or _BAD_WORD.search(said)
    rest = said[reason.end() :] if reason and re.search(r"\w", said[reason.end() + 6 :]) else said
    if _BAD_OPTION.search(said):
        # getopt and yargs leave out the dashes.
        bare = re.findall(r"[\w-]+", said[reason.end() :] if reason else "")
        named = options_in(rest) or options_in(said)
        spelt = named or [dashes + it for it in bare for dashes in ("-", "--")]
        words = [it for it in command.options() if it in spelt]
        if words or named:
            return Objection(to="word", words=(*words,), said=line) if words else None
    quoted = re.findall(r"""['"`\u2018]([^'"`\u2019]+)""", said)[::2]
    after = re.findall(r"[\w:.-]*\w", said[reason.end() :] if reason else "")
    values = (text for it in command.operands() for text in (it.text, *it.word.choices))
    plain = filter(SUBCOMMAND.fullmatch, values)
    if words := [it for it in plain if it in (quoted or after)][:1]:
        return Objection(to="word", words=(*words,), said=line)
    # A value that the program has no place for.
    return Objection(to="form", said=line) if _BAD_OPTION.search(said) else None


def _omission(command: Command, line: str) -> Objection | None:
    """None if the command gives what the program misses."""
    named = options_in(line)
    if set(named) & set(command.options(optional=False)):
        return None
    return Objection(to="omission", words=(*named,), said=line)


def _names(line: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", line))
