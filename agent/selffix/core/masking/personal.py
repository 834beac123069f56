"""Find e-mail addresses and card numbers, and make up others of the same form."""

import random
import re
import string
from collections.abc import Iterator

from selffix.core.regexes import regex

_ADDRESS = regex(
    r"""(?:(?<![^\W_])(?<!\\)|(?<=\\[nrt]))
    (?P<local>[^\W_](?:[\w.+-]|(?<=[A-Za-z])'(?=[A-Za-z]{2})(?<=\b[OoDd]')|%2[Bb]){0,63}+)
    (?:@|%40)(?P<domain>(?:[^\W_][\w-]{0,62}+\.){1,8}[^\W\d_]{2,24})(?![\w(@-]|\.\w)""",
    re.X,
)
_NOT_A_DOMAIN = regex(
    r"(?:self|cls|np|torch)\..*|.*\.(?:png|jpe?g|gif|svg|webp|js|json|txt|log|service|socket|timer)"
)
_A_LOGIN = regex(
    r"(?:://[^\s/]*|://[^\s/:]*:(?!\d)\S*|\b(?:ssh|scp|sftp|rsync)(?: -\S+(?: \S+)?)* )$"
)
_DIGITS = regex(
    r"""(?=[2-6])(?:(?<![\w.])(?<![\da-f]-)|(?<=\\[nrt]))
    (?=(\d{13,19}|\d{4}([ -])\d{6}\2\d{4,5}|\d{4}([ -])\d{4}\3\d{4}\3\d{1,4})(?!\w|\.\d)
       ((?:\3)\d{3}(?!\w))?)""",
    re.X,
)
_ISSUED = regex(
    r"(?:[46]\d|5[0-8]|2[2-7]|35)\d{14}|3[47]\d{13}|3[0689]\d{12}|(?P<rare>4\d{12}|[46]\d{18})"
)


def personal_data(text: str) -> Iterator[str]:
    """Yield the e-mail addresses and card numbers in a text."""
    if "@" in text or "%40" in text:
        yield from (found[0] for found in _ADDRESS.finditer(text) if _is_mailbox(found))
    for found in _DIGITS.finditer(text):
        before = text[max(found.start() - 30, 0) : found.start()].lower()
        numbers = (found[1] + (found[4] or ""), found[1])
        yield from [number for number in numbers if _is_card(number, before)][:1]


def look_alike(value: str, seed: int, *, keep_domain: bool = False) -> str | None:
    """Make up an address or card number that code treats like `value`. None for other text."""
    if address := _ADDRESS.fullmatch(value):
        dice, domain = random.Random(seed), address["domain"]
        labels = [_scrambled(label, dice) for label in domain.split(".")[:-2]]
        example = "EXAMPLE.NET" if domain.isupper() else "example.net"
        sign = value[address.end("local") : address.start("domain")]
        other = domain if keep_domain else ".".join([*labels, example])
        return _scrambled(address["local"], random.Random(seed)) + sign + other
    if re.fullmatch(r"[\d -]+", value) and _is_card(value, "card"):
        digits = re.sub(r"\D", "", value)
        start = digits[:2] + str(seed).zfill(len(digits) - 3)
        new = iter(next(start + last for last in string.digits if _passes_luhn(start + last)))
        return re.sub(r"\d", lambda _: next(new), value)
    return None


def _is_mailbox(found: re.Match[str]) -> bool:
    """Not a login such as `git@host:path`, a file name or a product of matrices."""
    text = found.string
    before, after = text[max(found.start() - 80, 0) : found.start()], text[found.end() :][:2]
    login = found["local"] == "git" or _A_LOGIN.search(before) or after in (":/", ":~")
    return not (login or _NOT_A_DOMAIN.fullmatch(found["domain"]))


def _is_card(number: str, before: str) -> bool:
    """One id in ten passes Luhn's check, so the issuer, the length and the name count too."""
    digits = re.sub(r"\D", "", number)
    if not ((issued := _ISSUED.fullmatch(digits)) and _passes_luhn(digits)):
        return False
    an_id = issued["rare"] or re.search(r"(?:\b|_)(?:id|ts|ns|timestamp)\W{1,5}$", before)
    return digits != number or "card" in before or not an_id


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(it) * (1 + n % 2), 10)) for n, it in enumerate(reversed(digits)))
    return sum(doubled) % 10 == 0


def _scrambled(text: str, dice: random.Random) -> str:
    def other(found: re.Match[str]) -> str:
        sign = found[0]
        kind = string.digits if sign.isdigit() else string.ascii_lowercase
        new = dice.choice((kind if sign.isascii() else "äéñø").replace(sign.lower(), ""))
        return new.upper() if sign.isupper() else new

    return re.sub(r"(?<!%)(?<!%2)[^\W_]", other, text)
