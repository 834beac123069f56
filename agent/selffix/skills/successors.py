"""Find what has taken the place of a file, an option or a subcommand, if only one can have."""

import re
from difflib import SequenceMatcher
from posixpath import basename

from selffix.core.records.incidents import Stale
from selffix.core.regexes import regex
from selffix.skills.instructions import Instructions, words_of
from selffix.skills.near_names import means_something_else
from selffix.skills.objections import HELP, has_lost, options_in

_NEAR = 0.8
_NEGATION = regex(r"(?:^|-)(?:no|not|non|without|skip|disable)-|^(?:un|de|dis)")
_CHOICES = regex(r"(?i)(?:choose from|did you mean|one of|similar command|usage:)(.*\n?.*)")
_DEFINED = regex(
    r"""(?m)(?:add_parser|command)\(\s*["']([\w-]+)|^[ \t]*([\w-]+)\)|case ["']([\w-]+)"""
)


def successors_of(skill: Instructions, stale: Stale) -> dict[str, str]:
    """Return the successor of each word that the program objects to. Empty unless all have one."""
    objection, commands = stale.objection, skill.stale_commands(stale)
    if not commands:
        return {}
    if objection.to == "file":
        path = objection.words[0]
        respelt = [it for it in skill.files if _letters(basename(it)) == _letters(basename(path))]
        files = skill.namesakes(path) or respelt
        return {path: files[0]} if len(files) == 1 else {}
    command = next((it for it in commands if str(it) == stale.command), commands[0])
    source = skill.source_of(command)
    refused = [*objection.words] if objection.to == "word" else []
    if source and not refused:  # A script may miss the new name before it minds the old.
        unknown = (it for it in words_of(command) if has_lost(source, it))
        first = [it.text for it in command.operands()[:1] if not it.after and it.text.isalpha()]
        refused = [it for it in unknown if it.startswith("-") or it in first]
    known = {*options_in(f"{source}\n{stale.output}")}
    known |= {it for said in _CHOICES.findall(stale.output) for it in re.findall(r"[\w-]+", said)}
    known |= {"".join(it) for it in _DEFINED.findall(source)}
    known -= {*words_of(command), *HELP}
    near = {old: [it for it in known if _is_near(old, it)] for old in refused}
    if objection.to == "word" and any(len(it) != 1 for it in near.values()):
        return {}
    return {old: found[0] for old, found in near.items() if len(found) == 1}


def _is_near(old: str, new: str) -> bool:
    """One is a short form or a respelling of the other, and not its opposite."""
    if old.startswith("-") != new.startswith("-"):
        return False
    short, long = sorted((old.lstrip("-"), new.lstrip("-")), key=len)
    if len(short.removesuffix("s")) < 2 or bool(_NEGATION.search(short)) != bool(
        _NEGATION.search(long)
    ):
        return False
    if (
        _letters(short) == _letters(long)
        or long.startswith(short.removesuffix("s"))
        or short in long.split("-")
    ):
        return True
    if re.fullmatch("[aeiou]*r?".join(map(re.escape, short)) + "[aeiou]*", long):
        return True  # As `fmt` is for `format`.
    alike = SequenceMatcher(None, short, long).ratio() >= _NEAR
    return alike and not means_something_else(short, long)


def _letters(name: str) -> str:
    """The same for `a_b.js` and `A-B.mjs`."""
    return re.sub(r"[_-]|(?<=\.)[cm](?=[jt]s$)", "", name).lower()
