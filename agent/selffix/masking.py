"""Swap secrets for placeholders before text leaves the machine, and back in what returns."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from urllib.parse import quote, unquote

from selffix.errors import RefusedError
from selffix.settings import Settings

_SHORTEST_PART = 6
_LONGEST_WORD = 1000
_PLACEHOLDER = re.compile(r"__MASKED_\d+__")
_MANGLED = re.compile(r"(?i:_masked[\\_ -]*\d+|__masked)|MASKED[\\_ -]*\d+")
_SECRET_VARIABLE = re.compile(r"(?i)(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$")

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


class Masker:
    """Gives each secret one placeholder for as long as it lives.

    `texts` are all that will be masked, so that a secret which only one of them gives away is
    hidden in the others too, whichever is masked first.
    """

    def __init__(self, settings: Settings, texts: Iterable[str] = ()) -> None:
        self._shapes = [*map(re.compile, settings.secrets.patterns), *_SHAPES]
        self._secrets: set[str] = set()
        self._placeholders: dict[str, str] = {}
        self._taken: set[str] = set()
        self._names = map("__MASKED_{}__".format, count(1))
        self._add(settings.secrets.values)
        self._add(os.environ.get(name, "") for name in settings.secrets.variables)
        self._add(v for n, v in os.environ.items() if _SECRET_VARIABLE.search(n) and len(v) >= 6)
        self._add(part for url in settings.notify.urls for part in (url, *_tokens_in(url)))
        for text in (settings.api_base or "", *settings.notify.urls, *texts):
            self._learn(text)

    def mask(self, text: str) -> str:
        self._learn(text)
        longest_first = sorted(self._secrets, key=len, reverse=True)
        anything = "|".join([_PLACEHOLDER.pattern, *map(_pattern_of, longest_first)])
        return re.sub(anything, lambda found: self._placeholder(found[0]), text)

    def restore(self, text: str) -> str:
        secrets = {placeholder: secret for secret, placeholder in self._placeholders.items()}
        return _PLACEHOLDER.sub(lambda found: secrets.get(found[0], found[0]), text)

    def check(self, draft: str, original: str) -> None:
        """Refuse a restored draft unless it holds the original's secrets and no other."""
        if set(_MANGLED.findall(draft)) - set(_MANGLED.findall(original)):
            message = "it has an unknown or altered placeholder; copy each one exactly"
            raise RefusedError("placeholder", message)
        for secret, placeholder in self._placeholders.items():
            if secret in draft and secret not in original:
                message = f"it adds {placeholder}, a secret that does not belong in this file"
                raise RefusedError("placeholder", message)
            if secret not in draft and re.search(_pattern_of(secret), original):
                message = f"it drops {placeholder}; keep each placeholder where it is"
                raise RefusedError("placeholder", message)

    def _learn(self, text: str) -> None:
        self._taken.update(_PLACEHOLDER.findall(text))
        for shape in self._shapes:
            self._add(found[min(shape.groups, 1)] or found[0] for found in shape.finditer(text))
        self._add(_private_key_lines(text))
        self._add(_assigned_secrets(text))
        self._add(list(_cut_parts(text, self._secrets)))

    def _add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if secret.strip() and not _PLACEHOLDER.search(secret):
                self._secrets |= _spellings(secret.strip())

    def _placeholder(self, secret: str) -> str:
        if _PLACEHOLDER.fullmatch(secret):
            return secret
        if secret not in self._placeholders:
            self._placeholders[secret] = next(it for it in self._names if it not in self._taken)
        return self._placeholders[secret]


def _spellings(secret: str) -> set[str]:
    """As it may also stand in a URL, a JSON line or a repr."""
    in_url = quote(secret, safe="", errors="replace")
    return {secret, in_url, unquote(secret), json.dumps(secret)[1:-1], repr(secret)[1:-1]}


def _tokens_in(url: str) -> list[str]:
    """The parts of a notification URL that look random, as its host and channel do not."""
    parts = re.split(r"[/:@?&=#,]", url)
    random = r"(?=.*\d)(?=.*[A-Za-z])[\w%+~-]{8,}|[\w%+~-]{20,}"
    return [part for part in parts if re.fullmatch(random, part)]


def _pattern_of(secret: str) -> str:
    """A short secret is masked only as a whole word, as it may be part of many a name."""
    if len(secret) >= 7:
        return re.escape(secret)
    return rf"(?:(?<![^\W_])|(?<=\\[nt])){re.escape(secret)}(?![^\W_])"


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


def _cut_parts(text: str, secrets: Iterable[str]) -> Iterator[str]:
    """What is left of a secret on either side of a `...`, where a long text was shortened."""
    for before, after in pairwise(re.split(r" ?\.\.\. ?", text, maxsplit=100)):
        for secret in secrets:
            sizes = range(min(len(secret), 500), _SHORTEST_PART - 1, -1)
            yield next((secret[:n] for n in sizes if before.endswith(secret[:n])), "")
            yield next((secret[-n:] for n in sizes if after.startswith(secret[-n:])), "")
