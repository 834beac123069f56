"""Read the messages of SBCL's conditions, as a host logs them."""

from selffix.core.regexes import regex

_PACKAGE_PREFIX = regex(r"[\w.-]+::?(?=[^\s:])")
_MISSING = regex(
    r"\b(?:function|variable) (\S+) is (?:undefined|unbound)"
    r'|\bpackage "?([^\s"]+)"? does not exist'
    r'|\bsymbol "([^"]+)" (?:not found|is not external)'
    r"|\bunknown keyword: :([\w-]+)"
)


def missing_names(message: str) -> set[str]:
    """Return the symbols, packages and keywords that the message calls unknown, in lower case."""
    text = " ".join(_PACKAGE_PREFIX.sub("", message).lower().split())
    return {"".join(groups) for groups in _MISSING.findall(text)}
