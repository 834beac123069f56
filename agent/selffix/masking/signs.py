"""Tell a secret by its shape, or by the name that it is given."""

import re
from collections.abc import Iterable, Iterator

_LONGEST_WORD = 1000
_SHAPES = [
    re.compile(shape)
    for shape in (
        r"\b(?:sk|xox[a-z]|xapp|glpat)-(?=[\w-]{0,40}[\dA-Z])[\w-]{16,}",
        r"\b(?:[sr]k_(?:live|test)|gh[pousr]|github_pat|hf|gsk|npm|whsec)_[^\W_]{16}\w*",
        r"\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\bAIza[\w-]{30,}|\bSG\.[\w-]{16,}\.[\w-]{16,}",
        r"(?<!\d)\d{8,10}:AA[\w-]{30,}",  # A Telegram bot's token.
        r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})",
        r"(?i)\bauthorization\W{1,6}(?:bearer|basic|token) +([\w.~+/-]{6,}=*)",
        r"\b[Bb]earer +((?=[\w.~+/-]*\d)[\w.~+/-]{8,}=*)",
        r"://[^\s/:@'\"]*:(?![{$%<])([^\s/'\"]+)@",
        r"://([\w-]{20,})@",
        r"(?:\bauth ?= ?|Auth)\( *['\"][^'\"\n]*['\"], *['\"]([^'\"\n]{4,})['\"]",
        r"--(?:password|token|api-key)['\", ]+((?=[\w.~+/-]*\d)[\w.~+/-]{6,})",
    )
]
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|(?:\r?\n){2}(?![\w+/]{40})|\Z)",
    re.S,
)
_SURE = (
    r"pass(?:word|wd|phrase)|secret"
    r"|(?:api|app|access|auth|bot|client|private|refresh|secret)[_-]?(?:key|token)"
)
_MAYBE = r"token|key|pwd|_pass|appid|credentials?"
_NAME = re.compile(f"{_SURE}|{_MAYBE}", re.I)
_ASSIGNMENT = re.compile(
    rf"""(?:(?P<sure>{_SURE})|(?P<maybe>{_MAYBE})) (?:\\?['"]\]?)?
    (?P<sign>(?::[ ]*+[\w.\[\] |]{{1,30}}?)??[ \t]*+[=!]?=[ \t]*+ | [ \t]*+:[ \t]*+
            | (?<=['"]),[ ]*(?=['"][^'"\n]*['"]\)))
    (?=(?:\(\s*)?[bru]?(?P<quote>\\?(?:"{{3}}|'{{3}}|['"]))
         (?P<quoted>(?:\\.|[^\\\r\n])*?)(?:(?P=quote)|\r?$)
      | (?P<bare>[^\s'"`,;&()\[\]{{}}<>\\]+)(?P<after>[^\r\n]?))""",
    re.I | re.X | re.M,
)
_NOT_A_VALUE = re.compile(
    r"(?i:none|null|true|false|bytes|string|float|\*+|!secret|!env\w*)|[A-Z]+(?:_[A-Z]+)+"
    r"|\$\{?[A-Z_]+\}?|.*\{[\w.]*\}.*|%\(\w+\)s|<.*>"
)


def secrets_in(text: str, more_shapes: Iterable[re.Pattern[str]]) -> Iterator[str]:
    """Of a shape, its first group counts, or else the whole match."""
    for shape in (*more_shapes, *_SHAPES):
        yield from (found[min(shape.groups, 1)] or found[0] for found in shape.finditer(text))
    yield from _private_key_lines(text)
    yield from _assigned_secrets(text)


def tokens_in(url: str) -> list[str]:
    """The parts of a notification URL that look random, as its host and channel do not."""
    parts = re.split(r"[/:@?&=#,]", url)
    random = r"(?=.*\d)(?=.*[A-Za-z])[\w%+~-]{8,}|[\w%+~-]{20,}"
    return [part for part in parts if re.fullmatch(random, part)]


def _private_key_lines(text: str) -> Iterator[str]:
    """Line by line, so that the key is found however it is quoted, indented or cut."""
    for body in _PRIVATE_KEY.findall(text):
        yield from re.findall(r"[A-Za-z\d+/]{16,}=*|[A-Za-z\d+/]{2,}=+", re.sub(r"\\+n", " ", body))


def _assigned_secrets(text: str) -> Iterator[str]:
    at = 0
    while found := _ASSIGNMENT.search(text, at):
        # A word this long is no code. Taking it whole spares a pass for each name inside it.
        whole = len(found["bare"] or "") > _LONGEST_WORD
        yield found["bare"] if whole else _assigned_secret(found) or ""
        at = found.end("bare") if whole else found.end()


def _assigned_secret(found: re.Match[str]) -> str | None:
    value = found["quoted"] or found["bare"] or ""
    if len(value) < 4 or _NOT_A_VALUE.fullmatch(value) or _NAME.fullmatch(value):
        return None
    if _is_code(found) if found["bare"] else _closes_a_string(found):
        return None
    if found["sure"] and "," not in found["sign"]:
        return None if value.endswith((": ", ":")) else value
    run = 16 if (found["maybe"] or "").lower() == "key" else 6
    words = re.findall(rf"[^\W_]{{{run},}}", value)
    random = any(not word.isalpha() or len(word) >= 20 for word in words)
    long = run == 6 and len(value) >= 12 and re.search(r"\d|-.*-", value)
    return value if (random or long) and " " not in value else None


def _closes_a_string(found: re.Match[str]) -> bool:
    """As the second quote does in `input("Password: ")`, so that code follows it."""
    return bool(re.match(r"[),]| [+%]| if ", found["quoted"])) and found["quote"] in _before(found)


def _before(found: re.Match[str]) -> str:
    return found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.start()]


def _is_code(found: re.Match[str]) -> bool:
    """Whether an unquoted value is an expression or prose rather than the secret itself."""
    value, sign, after = found["bare"], found["sign"], found["after"]
    if after in ("(", "[") or value.endswith(":"):
        return True
    if re.fullmatch(r"[A-Za-z_]+(?:\.[A-Za-z_]\w*)+", value):
        return True
    if not value.isidentifier() or re.search(r"\d.*\d|\d[A-Za-z]", value):
        return False
    if _NAME.search(value) and not value[-1].isdigit():
        return True
    if sign == "=":
        return after in (",", ")") and not value[-1].isdigit()
    if sign.strip() == ":":
        entry = re.fullmatch(r"[ \t-]*[\w.-]*", _before(found)) and after in ("", " ")
        return not (entry or value[-1].isdigit())
    # An INI entry, unless the value is a name that the text defines elsewhere.
    return not re.fullmatch(r"[\w.-]*", _before(found)) or found.string.count(value) > 1
