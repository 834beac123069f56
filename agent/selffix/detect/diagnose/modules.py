"""Tell an import that is wrong from a package that is not installed."""

import re
import sys
from collections.abc import Iterable

_REMOVED = """
    aifc asynchat asyncore audioop binhex cgi cgitb chunk crypt distutils dummy_threading formatter
    imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev parser pipes smtpd sndhdr spwd sunau
    symbol telnetlib uu xdrlib
    BaseHTTPServer ConfigParser Cookie HTMLParser Queue SimpleHTTPServer SocketServer StringIO
    Tkinter __builtin__ cPickle cStringIO commands cookielib httplib md5 sets thread urllib2
    urlparse xmlrpclib
"""
_STANDARD = {*sys.stdlib_module_names, *_REMOVED.split()}
# Real packages, one letter away from a standard module.
_LOOKALIKES = re.compile(r"\w?(?:json|xml)|\w+\d|bson|emails|grpc|httpx|jsons|parse|path|typer")
# Their parts are installed separately.
_NAMESPACES = ("azure", "google", "opentelemetry", "ruamel", "zope")
# A neighbour that spells one of these otherwise is the one that is wrong, or means another package.
_WELL_KNOWN = re.compile(
    r"aiohttp|attrs?|boto|click|dateutil|dotenv|flask|jwt|numpy|openai|pandas|psycopg|pydantic"
    r"|pytz|redis|requests|scipy|serial|tomli?|yaml|yarl"
)
_IMPORTED = re.compile(r"^[ \t\ufeff]*(?:import|from) +(\w+)", re.MULTILINE)


def is_mistaken(module: str, siblings: Iterable[str]) -> bool:
    """Whether the importing code is at fault for a module that was not found."""
    package, dot, _ = module.partition(".")
    if dot:  # Python names the first missing part, so the package itself is there.
        return package not in _NAMESPACES
    if module in _STANDARD or module.lower() in _STANDARD or module.startswith("_"):
        return True
    if any(_is_slip(module, sibling) for sibling in siblings):
        return True
    return not _LOOKALIKES.fullmatch(module) and any(_is_slip(module, name) for name in _STANDARD)


def is_misspelt_package(module: str, own: str, others: Iterable[str]) -> bool:
    """Whether the importing text, or the other files, spell nearly the same name otherwise."""
    if _WELL_KNOWN.fullmatch(module) or _LOOKALIKES.fullmatch(module):
        return False
    names = {name for text in others for name in _IMPORTED.findall(text)}
    if module in names:
        return False
    if re.search(rf"\bimport {re.escape(module)}\s*$", own, re.MULTILINE):
        used = set(re.findall(r"(?<![\w.])(\w+)\.\w", own))
        names |= set() if module in used else used
    return any(_is_slip(module, name) for name in names)


def _is_slip(typed: str, meant: str) -> bool:
    """Equal, but for two swapped neighbours or, in a longer name, one letter."""
    same = next(
        (i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b),
        min(len(typed), len(meant)),
    )
    a, b = typed[same:], meant[same:]
    if a[:2][::-1] + a[2:] == b:
        return True
    return len(meant) > 3 and (a[1:] in (b, b[1:]) or a == b[1:])
