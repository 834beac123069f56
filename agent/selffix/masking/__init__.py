"""Swap secrets for placeholders before text leaves the machine, and back in what returns."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from urllib.parse import quote, unquote

from selffix.credentials import own_secrets
from selffix.errors import RefusedError
from selffix.masking.signs import secrets_in, tokens_in
from selffix.settings import Settings

_SHORTEST_PART = 6
PLACEHOLDER = re.compile(r"__MASKED_\d+__")
_MANGLED = re.compile(r"(?i:_masked[\\_ -]*\d+|__masked)|MASKED[\\_ -]*\d+")
_SECRET_VARIABLE = re.compile(r"(?i)(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$")


class Masker:
    """Gives each secret one placeholder for as long as it lives.

    `texts` are all that will be masked, so that a secret which only one of them gives away is
    hidden in the others too, whichever is masked first.
    """

    def __init__(self, settings: Settings, texts: Iterable[str] = ()) -> None:
        self._shapes = list(map(re.compile, settings.secrets.patterns))
        self._secrets: set[str] = set()
        self._placeholders: dict[str, str] = {}
        self._taken: set[str] = set()
        self._names = map("__MASKED_{}__".format, count(1))
        self._add([*settings.secrets.values, *own_secrets(settings)])
        self._add(os.environ.get(name, "") for name in settings.secrets.variables)
        self._add(v for n, v in os.environ.items() if _SECRET_VARIABLE.search(n) and len(v) >= 6)
        self._add(part for url in settings.notify.urls for part in (url, *tokens_in(url)))
        for text in (settings.api_base or "", *settings.notify.urls, *texts):
            self._learn(text)

    def mask(self, text: str) -> str:
        return self._pattern_for(text).sub(lambda found: self._placeholder(found[0]), text)

    def blank(self, text: str) -> str:
        """For people: nothing can be restored from it, and each line keeps its number."""
        return self._pattern_for(text).sub(lambda it: "(masked)" + "\n" * it[0].count("\n"), text)

    def found(self, text: str) -> set[str]:
        """The very pieces of `text` that `mask` would replace."""
        pieces = (found[0] for found in self._pattern_for(text).finditer(text))
        return {piece for piece in pieces if not PLACEHOLDER.fullmatch(piece)}

    def restore(self, text: str) -> str:
        secrets = {placeholder: secret for secret, placeholder in self._placeholders.items()}
        return PLACEHOLDER.sub(lambda found: secrets.get(found[0], found[0]), text)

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

    def _pattern_for(self, text: str) -> re.Pattern[str]:
        self._learn(text)
        longest_first = sorted(self._secrets, key=len, reverse=True)
        return re.compile("|".join([PLACEHOLDER.pattern, *map(_pattern_of, longest_first)]))

    def _learn(self, text: str) -> None:
        self._taken.update(PLACEHOLDER.findall(text))
        self._add(secrets_in(text, self._shapes))
        self._add(list(_cut_parts(text, self._secrets)))

    def _add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if secret.strip() and not PLACEHOLDER.search(secret):
                self._secrets |= _spellings(secret.strip())

    def _placeholder(self, secret: str) -> str:
        if PLACEHOLDER.fullmatch(secret):
            return secret
        if secret not in self._placeholders:
            self._placeholders[secret] = next(it for it in self._names if it not in self._taken)
        return self._placeholders[secret]


def _spellings(secret: str) -> set[str]:
    """As it may also stand in a URL, a JSON line or a repr, or outside the one it was found in."""
    in_url = quote(secret, safe="", errors="replace")
    escaped = json.dumps(secret)[1:-1], repr(secret)[1:-1]
    return {secret, in_url, unquote(secret), *escaped, _unescaped(secret)}


def _unescaped(secret: str) -> str:
    try:
        return str(json.loads(f'"{secret}"')).strip() or secret
    except ValueError:  # A repr's, which differs in its quotes.
        return re.sub(r"""\\([\\'"])""", r"\1", secret)


def _pattern_of(secret: str) -> str:
    """A short secret is masked only as a whole word, as it may be part of many a name."""
    if len(secret) >= 7:
        return re.escape(secret)
    return rf"(?:(?<![^\W_])|(?<=\\[nt])){re.escape(secret)}(?![^\W_])"


def _cut_parts(text: str, secrets: Iterable[str]) -> Iterator[str]:
    """What is left of a secret on either side of a `...`, where a long text was shortened."""
    for before, after in pairwise(re.split(r" ?\.\.\. ?", text, maxsplit=100)):
        for secret in secrets:
            sizes = range(min(len(secret), 500), _SHORTEST_PART - 1, -1)
            yield next((secret[:n] for n in sizes if before.endswith(secret[:n])), "")
            yield next((secret[-n:] for n in sizes if after.startswith(secret[-n:])), "")
