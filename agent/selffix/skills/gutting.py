"""Tell an edit that guts a file from one that rewrites or shortens it.

Agents edit their own skills, and sometimes write a note or a stub over one. It still loads, and
nothing fails.
"""

import re

from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.skills.format import SkillFormat
from selffix.skills.registry import format_of

_STANDS_IN = regex(
    r"(?i)\b(?:todo|tbd|placeholder|stub|coming soon|not (?:yet )?implemented|omitted|truncated"
    r"|(?:rest|remainder|everything else|content|code)\b.{0,40}\b(?:unchanged|same|as before|here)"
    r"|changes? planned|planned changes?|will (?:be )?(?:re)?writ(?:e|ten))\b"
)
_LEAVES_OUT = regex(
    r"(?im)^[ \t]*(?:#|//|/\*|<!--)[ \t]*(?:\.\.\.|…)[ \t]*\(?(?:existing|previous|rest|other)\b"
)
_POINTS_TO_WORK = regex(r"`|\w/\w|\]\(")
_SENTENCE = regex(
    r"\s*(?:[-*\[(<] ?)?(?:[A-Z][a-z']*:?(?: [\w'-]+[,:]?){2}|\.\.\.\s*$|TODO\b)|\w+\W?$"
)
_IMPORT = regex(r"(?m)^(?:import |from \S+ import |set -|.*= require\().*")
_DOES_NOTHING = """def function async pass if then fi __name__ print printf echo console log error
exit sys process return raise throw new Error NotImplementedError true None"""
_INERT = regex(r"Token\.(?:Comment|Literal\.String)")
_STUB_WORDS, _NOTE_WORDS = 25, 50


def is_gutted(file: str, before: str, after: str, settings: Settings) -> bool:
    """Whether `after` has lost all that `before` said or did."""
    format = format_of(file, before)
    if _LEAVES_OUT.search(after) and not _LEAVES_OUT.search(before):
        had, has = (set(re.findall(r"\w+", text)) for text in (before, after))
        if 3 * len(had - has) > len(had):
            return True
    if _prose(format, file, before):
        return _lost_its_instructions(format, file, before, after)
    if not (work := _work(format, file, before)):
        return False
    if not (left := _work(format, file, after)):
        return True
    lines = [line for line in after.splitlines() if line.strip() and not line.startswith("#")]
    if len(lines) <= len(before.splitlines()) and all(map(_SENTENCE.match, lines)):
        return True
    if 2 * len(left) > len(work):
        return False
    if len(left) > _NOTE_WORDS:
        return bool(format.parse(file, after, settings))
    says_so = _STANDS_IN.search(after) and not _STANDS_IN.search(before)
    stubs = {fact.name for fact in format.facts(file, after) if fact.kind == "stub"}
    only_stubs = bool(stubs) and len(stubs) == len(_functions(format, file, after))
    return bool(says_so or only_stubs or format.parse(file, after, settings))


def _lost_its_instructions(format: SkillFormat, file: str, before: str, after: str) -> bool:
    old, new = _prose(format, file, before), _prose(format, file, after)
    had, has = len(old.split()), len(new.split())
    if not has:
        return True
    if _is_described(format, file, before) and not _is_described(format, file, after):
        kept = set(old.split()) & set(new.split())
        return has <= max(had // 2, _STUB_WORDS) and 2 * len(kept) < len(set(old.split()))
    if _STANDS_IN.search(new) and not _STANDS_IN.search(old):
        return has <= _NOTE_WORDS and (2 * has <= had or not _POINTS_TO_WORK.search(new))
    return has <= min(had // 10, _STUB_WORDS) and not _POINTS_TO_WORK.search(new)


def _prose(format: SkillFormat, file: str, text: str) -> str:
    """Without the headings, which instruct nobody."""
    lines = (fact.name for fact in format.facts(file, text) if fact.kind == "prose")
    return " ".join(line for line in lines if not line.startswith("#")).strip()


def _is_described(format: SkillFormat, file: str, text: str) -> bool:
    return any(fact.kind == "description" for fact in format.facts(file, text))


def _functions(format: SkillFormat, file: str, text: str) -> set[str]:
    return {it.short_name for it in format.outline(file, text).definitions if it.kind == "function"}


def _work(format: SkillFormat, file: str, text: str) -> list[str]:
    """The words of the code, but for imports, its functions' own names and what a stub says."""
    tokens = format.lexer(file).get_tokens(_IMPORT.sub("", text))
    code = "".join(" " if _INERT.match(str(kind)) else word for kind, word in tokens)
    idle = {*_DOES_NOTHING.split(), *_functions(format, file, text)}
    return [word for word in re.findall(r"[^\W\d]\w*", code) if word not in idle]
