"""Tell a secret by its shape: a provider's token, a private key, a password in a URL or command.

Every repeat is bounded or starts at the start of a word, so a search stays linear.
"""

import re
from collections.abc import Iterable, Iterator

from selffix.core.masking.prefixes import PREFIXES
from selffix.core.regexes import regex

_START = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%3[AD]))"
_PREFIXED = regex(
    _START
    + "(?:{})".format(
        "|".join(rf"(?:{'|'.join(it.split())})(?=[\w.+/-]{{{n}}})" for n, it in PREFIXES.items())
    )
    + r"(?P<rest>[\w+/-]*+(?:\.[\w+/-]{6,}+)*+=*+)"
)
_RANDOM = regex(r"\d[A-Za-z]+\d|[a-z][A-Z]{2}|[^\W_]{20}|\d{8}")
_QUOTED = r"""['"]([^'"\n]{4,200})['"]"""
_LONG_WORD = regex(r"(?<!\S)\S{13,}+")
_TOKENS = [
    regex(shape)
    for shape in (
        r"\b(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z\d])[A-Z\d]{16}\b",
        r"\b(?:AC|SK)[a-f\d]{32}\b",  # Twilio
        r"\bAKC[A-Za-z\d]{10,}+|\bAP[\dA-F](?=[A-Za-z]{0,20}\d)[A-Za-z\d]{20,}+",  # Artifactory
        r"\b[a-f\d]{32}-(?:us\d{1,2}|[a-f\d]{8}-[a-f\d]{8})\b",  # Mailchimp and Mailgun
        r"(?<!\d)\d{8,10}:(?:AA[\w-]{30,}|[\w-]{35}(?![\w-]))",  # Telegram
        r"\b[MNO][\w-]{23,27}\.[\w-]{6}\.(?=[a-z_]{0,26}[A-Z\d])[\w-]{27,}+",  # Discord
        r"(?<![\w~.-])[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
        r"\b\d{15,16}\|[\w-]{27,40}",  # Facebook
        r"\b[^\W_]{14}\.atlasv1\.[\w=-]{60,}+|\b[^\W_]{6}_[^\W_]{29}_mmk\b",  # Terraform, MaxMind
        r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
    )
]
_IN_CONTEXT = [
    regex(shape)
    for shape in (
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|/api/webhooks?"
        r"|webhook\.office\.com/webhookb2|softlayer\.com/soap/v[\d.]+)/([\w/@-]{16,})",
        r"://[^\s/:'\"]{0,200}+:(?![{$<]|%[s(])(?!\d*/)([^\s'\"/]{1,200}|[^\s'\"@]{1,99})@",
        r"://([\w-]{20,})@",
        r"\t(?:TRUE|FALSE)\t\d*\t[^\t\n]{1,200}\t(\S{4,})",  # A line of a cookie jar.
        r"<(?:Simple)?Cookie:? [\w.-]{1,99}='?([^\s'>]{6,})",
        r"""(?:cookies|jar)(?:\.set\(|\[)['"][\w.-]{1,99}['"](?:, *|\] *= *)""" + _QUOTED,
        r"""set_cookie\(['"][\w.-]{1,99}['"], *""" + _QUOTED,
        r"\$(?:2[aby]|argon2id?|[156y]|apr1)\$[\w./$=,+]{20,}+",  # A password's hash.
    )
]
# These are slow to search for, so each has the words of which a match holds one, in lower case.
_NEAR_A_WORD = [
    (words.split(), regex(shape))
    for words, shape in (
        ("author", r"(?i)authorization\W{1,6}(?:bearer|basic|token|bot|apikey) +([\w.~+/-]{6,}=*)"),
        ("bearer", r"\b[Bb]earer +((?=[\w.~+/-]*\d)[\w.~+/-]{8,}=*)"),
        (
            "jdbc: @tcp(",
            r"(?:jdbc:oracle:\w+:\w+/|\b\w{1,60}:(?=[^\s@]{1,99}@tcp\())(?![{$%<])([^\s@]{1,99})@",
        ),
        (
            "auth .login(",
            r"""(?:\bauth ?= ?|Auth|\.login)\( *(?:['"][^'"\n]{0,200}['"]|[\w.]+), *""" + _QUOTED,
        ),
        (
            "curl",
            r"""\bcurl\b[^\n]{0,300}? (?:-u ?|--user[ =])['"]?[^\s:]{0,99}:"""
            r"""(?![{$%<])([^\s'"]{4,})""",
        ),
        (
            "mysql sshpass redis-cli mosquitto_",
            r"""\b(?:mysql\w{0,9} [^\n]{0,200}?(?<= )-p|sshpass -p ?"""
            r"""|redis-cli [^\n]{0,99}?(?<= )-a """
            r"""|mosquitto_[ps]ub [^\n]{0,200}?(?<= )-P )['"]?(?![{$%<])([^\s'"]{4,})""",
        ),
        ("login", r"\blogin\s+\S{1,99}\s+password\s+(?=\S*\d|\S+$)(\S{4,})"),  # netrc
        ("cookie(", r"\bCookie\([^()]{0,200}?\bvalue=" + _QUOTED),
    )
]
_PRIVATE_KEY = regex(
    r"(?:-----?\s?BEGIN [A-Z\d ]{0,40}PRIVATE KEY[A-Z ]{0,20}-----?|Private-Lines: \d+)"
    r"(.*?)(?:-----?\s?END|Private-MAC|(?:\r?\n){2}(?![\w+/]{40})|\Z)",
    re.S,
)


def shaped_secrets(text: str) -> Iterator[str]:
    """Yield each piece of the text that has the shape of a secret."""
    words = "\n".join(filter(_RANDOM.search, _LONG_WORD.findall(text)))  # Little is left to search.
    yield from (found[0] for found in _PREFIXED.finditer(words) if _RANDOM.search(found["rest"]))
    yield from matches(words, _TOKENS)
    lower = text.lower()
    likely = (shape for needed, shape in _NEAR_A_WORD if any(it in lower for it in needed))
    yield from matches(text, [*_IN_CONTEXT, *likely])
    yield from private_key_lines(text)


def matches(text: str, shapes: Iterable[re.Pattern[str]]) -> Iterator[str]:
    """Yield what each pattern finds: its first group, or else the whole match."""
    for shape in shapes:
        yield from (found[min(shape.groups, 1)] or found[0] for found in shape.finditer(text))


def tokens_in(url: str) -> list[str]:
    """Return the parts of a URL that look random, as its host and channel do not."""
    parts = re.split(r"[/:@?&=#,]", url)
    random = r"(?=.*\d)(?=.*[A-Za-z])[\w%+~-]{8,}|[\w%+~-]{20,}"
    return [part for part in parts if re.fullmatch(random, part)]


def private_key_lines(text: str) -> Iterator[str]:
    """Yield each line of a private key, so that it is found however it is quoted or cut."""
    for body in _PRIVATE_KEY.findall(text):
        runs = re.findall(r"[A-Za-z\d+/]+=*", re.sub(r"\\+n", " ", body))
        yield from (run for run in runs if len(run) >= 16 or (len(run) > 3 and run[-1] == "="))
