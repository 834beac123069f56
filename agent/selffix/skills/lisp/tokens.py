"""Which tokens SBCL's reader refuses."""

import re
import unicodedata

NUMBER = re.compile(r"[+-]?(?:\d+/\d+|(?:\d++\.?\d*|\.\d+)(?:[edfsl][+-]?\d+)?)")
_ESCAPED = re.compile(r"\\.|\|(?:[^|\\]|\\.)*\|", re.S)
_QUALIFIED = re.compile(r"[^:]*::?[^:]+|[^:]*::")
_CHARACTER_NAME = re.compile(
    r"space|newline|tab|page|return|linefeed|backspace|rubout|delete|escape|altmode|null?|bell?"
    r"|soh|stx|etx|eot|enq|ack|dle|dc[1-4]|nak|syn|etb|can|sub|esc|del"
    r"|bs|ht|lf|nl|vt|ff|np|cr|so|si|em|fs|gs|rs|us|sp|u\+?[0-9a-f]{1,8}"
)


def token_fault(token: str) -> tuple[str, str] | None:
    """A problem's code and message."""
    plain = _ESCAPED.sub("x", token)
    if not plain.strip("."):
        return "dot", f"`{token}` is not Lisp; write the code that it stands for"
    if ":" in plain and not _QUALIFIED.fullmatch(plain):
        where = "ends in a colon" if plain.endswith(":") else "has too many colons"
        return "colon", f"`{token}` {where}; a symbol takes one package prefix"
    if re.fullmatch(r"[+-]?\d+/0+", plain):
        return "number", f"`{token}` divides by zero"
    return None


def is_character(name: str) -> bool:
    if len(name) == 1 or _CHARACTER_NAME.fullmatch(name.lower()):
        return True
    try:
        return bool(unicodedata.lookup(name.replace("_", " ")))
    except KeyError:
        return False


def is_rational(token: str, radix: int) -> bool:
    try:
        return all(int(part, radix) is not None for part in token.split("/", 1))
    except ValueError:
        return False
