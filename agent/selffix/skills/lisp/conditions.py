"""Read the messages of SBCL's conditions, as a host logs them."""

import re

_PACKAGE_PREFIX = re.compile(r"[\w.-]+::?(?=[^\s:])")
_MISSING = re.compile(
    r"\b(?:function|variable) (\S+) is (?:undefined|unbound)"
    r'|\bpackage "?([^\s"]+)"? does not exist'
    r'|\bsymbol "([^"]+)" (?:not found|is not external)'
    r"|\bunknown keyword: :([\w-]+)"
)


def missing_names(message: str) -> set[str]:
    """Return the symbols, packages and keywords that the message calls unknown, in lower case."""
    text = " ".join(_PACKAGE_PREFIX.sub("", message).lower().split())
    return {"".join(groups) for groups in _MISSING.findall(text)}
