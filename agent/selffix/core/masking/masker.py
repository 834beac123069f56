"""Swap secrets for placeholders before text leaves the machine, and back in what returns."""

import hashlib
import json
import keyword
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from urllib.parse import quote, quote_plus, unquote

from selffix.core.errors import RefusedError
from selffix.core.masking.assignments import named_secrets
from selffix.core.masking.credentials import own_secrets
from selffix.core.masking.files import secrets_on_disk
from selffix.core.masking.names import Secrecy, is_secret, secrecy_of
from selffix.core.masking.personal import personal_data
from selffix.core.masking.shapes import matches, shaped_secrets, tokens_in
from selffix.core.regexes import regex
from selffix.core.settings import Settings

_SHORTEST_PART = 6
_ALWAYS_MASKED = 7
PLACEHOLDER = regex(r"__MASKED_\d+__")
_MANGLED = regex(r"(?i:_masked[\\_ -]*\d+|__masked)|MASKED[\\_ -]*\d+")
_SECRET_VARIABLE = regex(r"(?i)(?:^|_)(?:KEY|TOKEN)$")
_EVERYDAY = regex(
    r"(?i)true|false|none|null|yes|off|debug|info|warning|error|localhost|utf-8|0\.0|1\.0|\W+"
    r"|pass|password|secret|token|value"
)
_NAME_BEFORE = regex(r"""([\w-]+)[\\'"\]]* ?(?:[:=]+ ?)?[\\'"]*$""")
_ENTRY_BEGINS = regex(r"""(?:\{|,\n)\s*['"]$""")
# What stands around a number that is a line's, part of a time or a decimal, or in a sum.
_PLAIN_BEFORE = regex(r"(?:\b[Ll]ine |\.(?:py|sh|lisp|org|md):|\d[.:-]|:\d\d,| [*/%+]+ )$")
_PLAIN_AFTER = regex(r"\.\d|-\d\d-\d\d| [*/%+]+ ")
_MOST_REMEMBERED = 4096
_found: dict[bytes, frozenset[str]] = {}
"""The secrets of recent texts, by each text's hash."""


class Masker:
    """Gives each secret one placeholder for as long as it lives.

    `texts` are all that will be masked, so that a secret which only one of them gives away is
    hidden in the others too, whichever is masked first. `names` are those that the code uses.
    """

    def __init__(
        self, settings: Settings, texts: Iterable[str] = (), names: Iterable[str] = ()
    ) -> None:
        given = settings.secrets
        self._shapes = list(map(re.compile, given.patterns))
        self._code_names = {*names, *keyword.kwlist}
        self._secrets: set[str] = set()
        self._placeholders: dict[str, str] = {}
        self._taken: set[str] = set()
        self._restored: set[str] = set()
        self._last_number = 0
        self._configured = self._add(configured_secrets(settings))
        self._add([*own_secrets(settings), *given.discovered, *secrets_on_disk(settings)])
        self._add(_secrets_of_environment())
        self._add(part for url in settings.notify.urls for part in (url, *tokens_in(url)))
        self.learn([settings.api_base or "", *settings.notify.urls, *texts])

    def learn(self, texts: Iterable[str]) -> None:
        """From now on, mask what these texts show to be secret."""
        for text in texts:
            self._taken.update(PLACEHOLDER.findall(text))
            self._add(_secrets_in(text))
            self._configured |= self._add(matches(text, self._shapes))
            self._add(list(_cut_parts(text, self._secrets)))

    def mask(self, text: str) -> str:
        """Replace each secret with its placeholder."""
        return self.replace(text, self.placeholder)

    def sendable(self, text: str) -> str:
        """Mask a text for a model, and drop the lone surrogates that JSON logs can hold."""
        return self.mask(text).encode(errors="replace").decode()

    def blank(self, text: str) -> str:
        """Replace each secret with `(masked)`, for people. Each line keeps its number."""
        blanked = self.replace(text, lambda secret: "(masked)" + "\n" * secret.count("\n"))
        return PLACEHOLDER.sub("(masked)", blanked)

    def found(self, text: str) -> set[str]:
        """Return the pieces of `text` that `mask` would replace."""
        return {text[start:end] for start, end in self._spans(text)}

    def replace(self, text: str, stand_in: Callable[[str], str]) -> str:
        """Replace each secret with what `stand_in` returns for it."""
        pieces, at = [], 0
        for start, end in self._spans(text):
            pieces += [text[at:start], stand_in(text[start:end])]
            at = end
        return "".join(pieces) + text[at:]

    def placeholder(self, secret: str) -> str:
        """Return the secret's placeholder, choosing one on first use."""
        while secret not in self._placeholders:
            self._last_number += 1
            if (name := f"__MASKED_{self._last_number}__") not in self._taken:
                self._placeholders[secret] = name
        return self._placeholders[secret]

    def restore(self, text: str) -> str:
        """Put the secrets back in the place of their placeholders."""
        secrets = {placeholder: secret for secret, placeholder in self._placeholders.items()}
        self._restored = set(PLACEHOLDER.findall(text))
        return PLACEHOLDER.sub(lambda found: secrets.get(found[0], found[0]), text)

    def unmask(self, edited: str, original: str) -> str:
        """Restore an edit of a masked text, and refuse it as `check` does."""
        draft = self.restore(edited)
        self.check(draft, original)
        return draft

    def check(self, draft: str, original: str) -> None:
        """Refuse the draft last restored unless it holds the original's secrets and no other."""
        if set(_MANGLED.findall(draft)) - set(_MANGLED.findall(original)):
            message = "it has an unknown or altered placeholder; copy each one exactly"
            raise RefusedError("placeholder", message)
        held = self.found(original)
        for secret, placeholder in self._placeholders.items():
            if placeholder in self._restored and secret in draft and secret not in original:
                message = f"it adds {placeholder}, a secret that does not belong in this file"
                raise RefusedError("placeholder", message)
            if secret in held and secret not in draft:
                message = f"it drops {placeholder}; keep each placeholder where it is"
                raise RefusedError("placeholder", message)
        self._check_still_hidden(draft, original)

    def _check_still_hidden(self, draft: str, original: str) -> None:
        """A short secret that is glued to a word would be masked no longer, and so be read."""
        for secret, placeholder in list(self._placeholders.items()):
            if placeholder in self._restored and len(secret) < _ALWAYS_MASKED:
                now, before = (self.replace(it, lambda _: " ") for it in (draft, original))
                if now.count(secret) > before.count(secret):
                    message = f"it moves {placeholder}; keep each placeholder where it is"
                    raise RefusedError("placeholder", message)

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        self.learn([text])
        present = sorted((it for it in self._secrets if it in text), key=len, reverse=True)
        if not present:
            return
        for found in re.finditer("|".join([PLACEHOLDER.pattern, *map(_pattern_of, present)]), text):
            if not PLACEHOLDER.fullmatch(found[0]) and self._is_meant(found):
                yield found.span()

    def _is_meant(self, found: re.Match[str]) -> bool:
        """Whether this is the secret, and not a line number or a name that is spelt alike."""
        secret, (start, end) = found[0], found.span()
        if secret in self._configured:
            return True
        before, rest = found.string[max(start - 60, 0) : start], found.string[end : end + 60]
        after = rest[:6]
        name = it[1] if (it := _NAME_BEFORE.search(before)) else ""
        if len(secret) < 3 or _EVERYDAY.fullmatch(secret.rstrip(")]},:")):
            return secret.isdigit() and secrecy_of(name) in (Secrecy.PIN, Secrecy.SURE)
        word = re.split(r"\W", before)[-1] + secret + re.split(r"\W", rest)[0]
        if word != secret and word in self._code_names:  # Such as a module's, which must load.
            return False
        quoted = before.endswith(("'", '"')) and after.startswith(("'", '"', "\\"))
        if secret in self._code_names:
            is_key = after[1:2] == ":" and _ENTRY_BEGINS.search(before)
            return quoted and not is_key and not before.endswith(("['", '["', "get('", 'get("'))
        if len(secret) == 3:
            crumb = before.endswith("=") and "cookie" in before.lower()
            return quoted or crumb or secrecy_of(name) > Secrecy.FAINT or name == "code"
        if secret.isdigit() and len(secret) < 7:
            return not (_PLAIN_BEFORE.search(before) or _PLAIN_AFTER.match(after))
        return True

    def _add(self, secrets: Iterable[str]) -> set[str]:
        fit = {it.strip() for it in secrets if it.strip() and not PLACEHOLDER.search(it)}
        spellings = {spelling for it in fit for spelling in _spellings(it) if spelling.strip()}
        self._secrets |= spellings
        return spellings


def configured_secrets(settings: Settings) -> list[str]:
    """Return the secrets that the settings name. They are masked however short."""
    variables = (os.environ.get(name, "") for name in settings.secrets.variables)
    return [*settings.secrets.values, *variables]


def _secrets_in(text: str) -> frozenset[str]:
    """A skill's files are read for each text that tells of it, and may be too many to keep."""
    key = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
    if (found := _found.get(key)) is None:
        if len(_found) >= _MOST_REMEMBERED:
            _found.clear()
        found = frozenset([*shaped_secrets(text), *named_secrets(text), *personal_data(text)])
        _found[key] = found
    return found


def _secrets_of_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        secrecy = Secrecy.SURE if _SECRET_VARIABLE.search(name) else secrecy_of(name)
        if len(value) >= 6 and secrecy > Secrecy.FAINT and is_secret(value, name, secrecy):
            yield from () if name in ("PWD", "OLDPWD") else (value,)


def _spellings(secret: str) -> set[str]:
    """As it may also stand in a URL, a JSON line or a repr, or outside the one it was found in."""
    in_url = (encode(secret, safe="", errors="replace") for encode in (quote, quote_plus))
    escaped = json.dumps(secret)[1:-1], repr(secret)[1:-1]
    return {secret, *in_url, unquote(secret), *escaped, _unescaped(secret)}


def _unescaped(secret: str) -> str:
    try:
        return str(json.loads(f'"{secret}"')).strip() or secret
    except ValueError:  # A repr's, which differs in its quotes.
        return re.sub(r"""\\([\\'"])""", r"\1", secret)


def _pattern_of(secret: str) -> str:
    """A short secret is masked only as a whole word, as it may be part of many a name."""
    if len(secret) >= _ALWAYS_MASKED:
        return re.escape(secret)
    return rf"(?:(?<![^\W_])|(?<=\\[nt])){re.escape(secret)}(?![^\W_])"


def _cut_parts(text: str, secrets: Iterable[str]) -> Iterator[str]:
    """What is left of a secret on either side of a `...`, where a long text was shortened."""
    for before, after in pairwise(re.split(r" ?\.\.\. ?", text, maxsplit=100)):
        near = before[-500:] + after[:500]
        for secret in secrets:
            if secret[:_SHORTEST_PART] not in near and secret[-_SHORTEST_PART:] not in near:
                continue
            sizes = range(min(len(secret), 500), _SHORTEST_PART - 1, -1)
            yield next((secret[:n] for n in sizes if before.endswith(secret[:n])), "")
            yield next((secret[-n:] for n in sizes if after.startswith(secret[-n:])), "")
