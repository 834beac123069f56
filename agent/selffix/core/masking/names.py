"""Tell a secret by its name: how much a name gives away, and which values it then makes secret."""

import re
from enum import IntEnum
from functools import lru_cache


class Secrecy(IntEnum):
    """How strongly a name says that its value is a secret."""

    NONE = 0
    FAINT = 1
    """`key`, `password_file`: only a value that looks random is one."""
    PIN = 2
    """`pin`, `alarm_code`: so is a row of digits."""
    LIKELY = 3
    """`token`, `cookie`: so is any longer word."""
    SURE = 4
    """`password`, `api_key`: so is anything."""


_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
# Each is searched for as whole words, in a name's words joined by spaces.
_TELLING = {
    Secrecy.SURE: r"""\w*pass[ ]?(?:wor[dt]|wd|phrase|code)\w* | \w*secret(?:key)? | psk | pwd | pw
        | \w*(?:api|access|auth|private|secret|shared|account|encryption|signing|master|license)
          [ ]?key
        | \w*(?:api|app|access|auth|bot|client|private|refresh|secret|bearer)[ ]?token
        | (?:app|client|wifi)[ ]?key | (?:db|smtp|mail|mqtt|ftp|wifi|user|admin)[ ]?pass""",
    Secrecy.LIKELY: r"""\w*token | pass | credential | cred | cookie(?:jar)? | authorization | jwt
        | bearer | \w*sess(?:ion)?[ ]?id | app[ ]?id""",
    Secrecy.PIN: r"""pin(?:[ ]?code)? | [th]?otp | cv[vc]
        | (?:alarm|door|lock|unlock|arm|disarm|access|security|verification|auth)[ ]code""",
    Secrecy.FAINT: r"""\w*key | o?auth | api | access | sig | signature | salt | session | sid
        | hmac | webhook""",
}
_TELLS = {secrecy: re.compile(rf"\b(?:{words})s?\b", re.X) for secrecy, words in _TELLING.items()}
_QUANTITY = re.compile(r"\b(?:max|min|num|n|total|has|is|use|eos|bos|pad|unk|sep|cls|gpio|led) ")
_DESCRIPTION = re.compile(
    r"""\b(?:file|filename|path|dir|url|uri|endpoint|host|port|domain|count|len|length|size|limit
    |max|min|name|type|kind|field|header|param|arg|attr|prefix|suffix|env|var|label|prompt|title
    |text|description|help|message|msg|error|format|pattern|regex|re|ttl|timeout|expiry|expires
    |lifetime|age|id|index|mode|method|scheme|scope|policy|required|enabled|class|usage|used|budget
    |version|algorithm|encoding|provider|manager|source|location|region|template|char|flag|option
    |parser|processor|handler|callback|cost|ref|arn|changed|reset|created|updated|issued
    |same[ ]?site)s?\b""",
    re.X,
)
_NOT_A_VALUE = re.compile(
    r"""(?i:none|null|nil|true|false|bytes|str|string|int|bool|float|any|optional|required|bearer
    |object|list|dict|basic|default|undefined|unknown|missing|invalid|expired|\[?redacted\]?|\(masked\)|[*x.]+
    |!secret.*|!env.*)|\$\{?[A-Za-z_]+\}?|\$[({].*|\D*\{[\w.\[\]'"()!: ]*\}\D*|\D*%(?:\(\w+\))?s\D*
    |\{[\w.]+\(.*|<.*>|\W+|.*:[ ]?""",
    re.X,
)
_PLACE = re.compile(r"[a-z+]+://|(?:~|\.\.?)?/[\w.-]+/|/[a-z_]+$|[\w./-]+\.[a-z]{2,4}$")
_SURE_PLACE = re.compile(
    r"""[a-z+]+:// | (?:~|\.\.?)/ | .*/.*\.[a-z]{2,4}$ | .*/(?:secret|password|token|key)s?\b
    | /(?:etc|run|var|home|root|usr|opt|srv|mnt|tmp|config|data|app|api|Users)/""",
    re.X,
)
_PREFERENCE = re.compile(r"(?i)theme|lang|locale|currency|timezone|consent")
_DECIMAL = re.compile(r"-?\d+\.?\d*e[+-]?\d+|-?\d+\.\d+|[\d_,]+")
_CODE_NAME = re.compile(r"[a-z_]+(?:[.:][a-z_]+\d{0,3})+|(?:[A-Z][a-z]+){2,}|[A-Z]+(?:_[A-Z]+)+")


def words_of(name: str) -> list[str]:
    """Split a name into its words, in lower case: `apiKey` gives `api` and `key`."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def secrecy_of(name: str) -> Secrecy:
    """Rate a name by its words. One that only describes a secret, such as its length, rates low."""
    words = " ".join(words_of(name))
    for secrecy, telling in _TELLS.items():
        if found := telling.search(words):
            before, after = words[: found.start()], words[found.end() :]
            about = _QUANTITY.search(before) or _DESCRIPTION.search(after)
            owner = "." in name and not secrecy_of(name.rpartition(".")[2])
            return Secrecy.FAINT if about or owner else secrecy
    return Secrecy.NONE


def secrecy_inside(outer: Secrecy, key: str) -> Secrecy:
    """Rate the entry `key` of a collection whose own name is rated `outer`."""
    return Secrecy.FAINT if _DESCRIPTION.search(" ".join(words_of(key))) else outer


def secrecy_of_cookie(outer: Secrecy, name: str) -> Secrecy:
    """Rate a cookie: a secret however short, unless it is an attribute or a preference."""
    if outer < Secrecy.LIKELY or _PREFERENCE.search(name):
        return min(outer, Secrecy.FAINT)
    return Secrecy.SURE if secrecy_of(name) else secrecy_inside(Secrecy.SURE, name)


def is_secret(value: str, name: str, secrecy: Secrecy) -> bool:
    """Whether a value is a secret, given its name and that name's rating."""
    if len(value) > 1000:
        return " " not in value
    if len(value) < 3 or _NOT_A_VALUE.fullmatch(value) or _only_names_one(value, name):
        return False
    if value.isdigit():
        return _is_secret_number(value, name, secrecy)
    if secrecy == Secrecy.SURE:
        place = _PLACE if name.lower() == "pwd" else _SURE_PLACE  # Also the working folder.
        a_path = place.match(value) and "/" in value and not looks_random(value)
        return not (a_path or _is_message(value))
    if re.search(r"[\s\\()\[\]|]", value) or _PLACE.match(value) or _DECIMAL.fullmatch(value):
        return False
    if name == "tokens" and not re.search(r"\d.*\d", value):  # A lexer's, most likely.
        return False
    return looks_random(value) or (secrecy >= Secrecy.PIN and _is_odd_word(value, secrecy))


def looks_random(value: str) -> bool:
    """Whether a value looks generated, as a key or a UUID does."""
    runs = re.findall(r"[^\W_]{10,}", value)
    mixed = (len(re.findall(r"\d+|[a-z](?=[A-Z]{2})", run)) >= 2 for run in runs)
    long = (len(run) >= 16 and not (run.isalpha() or run.isdigit()) for run in runs)
    uuid = re.fullmatch(r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){4}[\da-fA-F]{8}", value)
    return any(mixed) or any(long) or bool(uuid) or any(_is_long_jumble(run) for run in runs)


def _is_long_jumble(run: str) -> bool:
    return len(run) >= 20 and run.isalpha() and not re.search(r"(?:[A-Z][a-z]{2,}){3}", run)


def _is_odd_word(value: str, secrecy: Secrecy) -> bool:
    if re.search(r"\d{4}|\d[A-Za-z]+\d|^\d\d(?:-\d\d){2}$", value):
        return True
    if secrecy == Secrecy.PIN or _CODE_NAME.fullmatch(value):
        return False
    return len(value) >= (6 if re.search(r"\d", value) else 8)


def _is_secret_number(value: str, name: str, secrecy: Secrecy) -> bool:
    """Not a count of tokens, nor the pin of a circuit board."""
    if secrecy == Secrecy.FAINT or (secrecy == Secrecy.LIKELY and "tokens" in words_of(name)):
        return False
    return len(value) >= (
        3 if re.search("(?i)cv[vc]", name) else 6 if secrecy == Secrecy.LIKELY else 4
    )


def _only_names_one(value: str, name: str) -> bool:
    """As in `CONF_TOKEN = "token"`, or where the value is that of an environment variable."""
    if not re.fullmatch(r"[A-Za-z_-]+", value):
        return False
    words, own = words_of(value), words_of(name)
    variable = value.isupper() and "_" in value and own[-1].removesuffix("s") in words
    telling = any(it.fullmatch(" ".join(words)) for it in _TELLS.values()) and not _glued(words)
    return bool(variable or telling or set(words) <= set(own))


def _glued(words: list[str]) -> bool:
    """`supersecret` is a password, where `secret` and `api_key` are names."""
    return len(words) == 1 and bool(re.search(r".{4}(?:secret|pass|token|key)|^my", words[0]))


def _is_message(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Z]\D* \D*", value)) and any(map(secrecy_of, value.split()))
