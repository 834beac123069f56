"""Recognise the failures that no change to a skill would mend, and say what would."""

import builtins
import re
import sys
from collections.abc import Iterable

from selffix.core.logtext.outages import (
    CREDENTIALS,
    NETWORK,
    Cause,
    blames_credentials,
    cause_in,
    is_closed_pipe,
)
from selffix.core.logtext.tracebacks import Raised
from selffix.core.records.incidents import Missing
from selffix.core.regexes import regex
from selffix.detect.diagnose.locate import PathResolver, SkillFrame, stem_of
from selffix.skills.closure import closure

NO_SKILL = "No skill file is to blame. Look at the host, or check that --skills names its folder."
REFUSAL = (
    "The skill refused this input on purpose. Mend the caller, or if the check is wrong,"
    " send it for repair with `selffix retry`."
)
NOT_YET = "This is normal now and then. The skill is repaired once it has happened {} times."

_NETWORK_CODE = regex(
    r"(?:-packages|[/\\][Ll]ib|python[\d.]+|asyncio)[/\\]"
    r"(?:socket|ssl|http|urllib3?|requests|httpx|httpcore|aiohttp|websockets?|redis|asyncpg"
    r"|(?:smtp|imap|ftp|pop)lib|selector_events)(?:[/\\]|\.py)"
)
# The type says what failed, and the message quotes data, which may say anything.
_CODE_ERRORS = regex(
    r"(?:Arithmetic|Assertion|Attribute|FileExists|FileNotFound|Import|Index|Integrity|IsADirectory"
    r"|\w*Decode|Key|Lookup|ModuleNotFound|Name|NotADirectory|NotImplemented|Overflow|Parser?"
    r"|Pattern|Recursion|Scanner|\w*Syntax|Type|UnboundLocal|Undefined|Unicode\w*|Validation|Value"
    r"|ZeroDivision)Error|Stop(?:Async)?Iteration|InvalidOperation|TemplateNotFound"
)
_TELLING_MODULES = ("httpx.", "socket.")
"""Their exceptions have plain names. Any other module's name is no sign of a cause."""
_TEXT_IN_CODE = regex(r"""'[^']*'|"[^"]*"|#.*""")
_PLAIN_REFUSALS = regex(r"(?:Value|Type|Key|Lookup|Permission)Error")
_REFUSALS = regex(
    rf"{_PLAIN_REFUSALS.pattern}|\w*(?:Invalid|Validation|Input|Unknown|Unsupported|NotAllowed"
    r"|Denied|Refus|Reject|Bad|Usage|Argument|OutOfRange|Too(?:Long|Large)|NoSuch"
    r"|(?<!File)(?<!Module)NotFound)\w*"
)
_DECLINES = regex(r"refus(?:e|es|ing) to |(?:will not|won't) ", re.IGNORECASE)
_SOCKET_CALL = regex(r"\b(?:recv\w*|sendall|connect|create_connection|urlopen|getresponse)\(")
_PARSER = regex(r"pars(?:e|ing)|lex|tokeni[sz]|scan|eval")
_NEEDS_PACKAGE = regex(r"pip install|optional dependency|cannot open shared object file")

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
_LOOKALIKES = regex(r"\w?(?:json|xml)|\w+\d|bson|emails|grpc|httpx|jsons|parse|path|typer")
# Their parts are installed separately.
_NAMESPACES = ("azure", "google", "opentelemetry", "ruamel", "zope")
# A neighbour that spells one of these otherwise is the one that is wrong, or means another package.
_WELL_KNOWN = regex(
    r"aiohttp|attrs?|boto|click|dateutil|dotenv|flask|jwt|numpy|openai|pandas|psycopg|pydantic"
    r"|pytz|redis|requests|scipy|serial|tomli?|yaml|yarl"
)
_IMPORTED = regex(r"^[ \t\ufeff]*(?:import|from) +(\w+)", re.MULTILINE)


def environmental(raised: Raised, place: SkillFrame | None, paths: PathResolver) -> Cause | None:
    """Return what in the environment caused this exception, or one that it passes on.

    The earliest knows best: a client's "connection error" may wrap a failure of DNS.
    """
    cause, link = None, raised
    while True:
        cause = _cause_of(link, place, paths) or cause
        if not link.earlier or not (link.explicit or link.wraps):
            return cause
        link = link.earlier


def is_refusal(raised: Raised, place: SkillFrame | None, paths: PathResolver) -> bool:
    """Whether the skill itself raised an exception that means "bad input"."""
    if not place or not _is_raised_at(raised, place):
        return False
    lineage = _lineage(raised.name, place.file, paths)
    return any(map(_REFUSALS.fullmatch, lineage)) or bool(_DECLINES.match(raised.message))


def broke_pipe(raised: Raised) -> bool:
    """Whether the exception says that the other end of a pipe was closed."""
    return not _CODE_ERRORS.fullmatch(raised.name) and is_closed_pipe(_said_by(raised))


def missing_module(raised: Raised) -> str | None:
    """Return the module that the exception says was not found, if it says so."""
    missing = re.match(r"No module named '([\w.]+)'$", raised.message, re.MULTILINE)
    return missing[1] if missing else None


def _is_raised_at(raised: Raised, place: SkillFrame | None) -> bool:
    source = place.frame.source if place and _is_last(place, raised) else None
    if not source or "raise " not in source:
        return False
    return bool(re.search(rf"\braise [\w.]*\b{re.escape(raised.name)}\b", source))


def _lineage(name: str, file: str, paths: PathResolver) -> set[str]:
    """An exception's class and its bases, as far as the skills folder defines them."""

    def bases(name: str) -> list[str]:
        if hasattr(builtins, name):
            return []
        definition = re.compile(rf"^[ \t\ufeff]*class {re.escape(name)}\(([^)]*)\)", re.MULTILINE)
        matches = (definition.search(paths.text(it) or "") for it in (file, *paths.files))
        match = next(filter(None, matches), None)
        return re.findall(r"\w+\b(?!\.)", match[1]) if match else []

    return closure([name], bases)


def _cause_of(raised: Raised, place: SkillFrame | None, paths: PathResolver) -> Cause | None:
    if module := missing_module(raised):
        return _not_installed(module, raised, place, paths)
    if raised.name == "ImportError" and _NEEDS_PACKAGE.search(raised.message):
        said = raised.message.partition("\n")[0]
        return Cause(Missing("package", said).cause, "Install what is missing where the host runs.")
    if raised.name == "KeyError" and any(_reads_environment(f.path) for f in raised.frames[-1:]):
        name = raised.message
        return Cause(
            Missing("variable", name).cause, f"Set the environment variable {name} for the host."
        )
    if "timeout" in raised.name.lower() and _waited_for_network(raised, place):
        return NETWORK
    if broke_pipe(raised) and _is_on_a_socket(raised, place):
        return NETWORK
    refuses = _PLAIN_REFUSALS.fullmatch(raised.name) and _is_raised_at(raised, place)
    if refuses or _CODE_ERRORS.fullmatch(raised.name):
        return CREDENTIALS if raised.explicit and blames_credentials(raised.message) else None
    cause = cause_in(_said_by(raised))
    return None if cause == CREDENTIALS and _is_parsers_token(raised) else cause


def _said_by(raised: Raised) -> str:
    """Libraries explain over several lines. Below a built-in error, a line is the host's."""
    first = raised.message.partition("\n")[0]
    is_whole = hasattr(builtins, raised.type) and not first.endswith(":")
    name = raised.type if raised.type.startswith(_TELLING_MODULES) else raised.name
    return f"{name}: {first if is_whole else raised.message}"


def _is_on_a_socket(raised: Raised, place: SkillFrame | None) -> bool:
    frames = raised.frames
    if place and place.frame in frames:
        frames = frames[frames.index(place.frame) + 1 :]
    if any(_NETWORK_CODE.search(frame.path) for frame in frames):
        return True
    return bool(place and _SOCKET_CALL.search(_TEXT_IN_CODE.sub("", place.frame.source or "")))


def _waited_for_network(raised: Raised, place: SkillFrame | None) -> bool:
    """Not so when the host's own time limit ends a skill that is busy."""
    if _is_on_a_socket(raised, place):
        return True
    # A socket waits in C, so it leaves no frame, only these words.
    return raised.message == "timed out" and (not raised.explicit or _is_last(place, raised))


def _is_last(place: SkillFrame | None, raised: Raised) -> bool:
    return place is not None and (place.frame,) == raised.frames[-1:]


def _is_parsers_token(raised: Raised) -> bool:
    parses = any(_PARSER.search(frame.function or "") for frame in raised.frames[-1:])
    return parses and raised.message.lower().startswith(("invalid token", "bad token"))


def _reads_environment(path: str) -> bool:
    return path.endswith(("<frozen os>", "/os.py", "\\os.py"))


def _not_installed(
    module: str, raised: Raised, place: SkillFrame | None, paths: PathResolver
) -> Cause | None:
    frames = [frame for frame in raised.frames if "importlib" not in frame.path]
    in_library = place is not None and place.frame in frames[:-1]
    files = paths.files
    others = [file for file in files if not place or file != place.file]
    siblings = {*map(stem_of, others), *(part for file in files for part in file.split("/")[:-1])}
    own = (paths.text(place.file) or "") if place else ""
    texts = (paths.text(file) or "" for file in others)
    if not in_library and (
        is_mistaken(module, siblings) or is_misspelt_package(module, own, texts)
    ):
        return None
    advice = (
        f"Install the package that provides {module!r} where the host runs, or check the spelling."
    )
    return Cause(Missing("package", module).cause, advice)


def is_mistaken(module: str, siblings: Iterable[str]) -> bool:
    """Whether the importing code is at fault for a module that was not found."""
    package, dot, _ = module.partition(".")
    if dot:  # Python names the first missing part, so the package itself is there.
        return package not in _NAMESPACES
    if module in _STANDARD or module.lower() in _STANDARD or module.startswith("_"):
        return True
    if any(_is_typo(module, sibling) for sibling in siblings):
        return True
    return not _LOOKALIKES.fullmatch(module) and any(_is_typo(module, name) for name in _STANDARD)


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
    return any(_is_typo(module, name) for name in names)


def _is_typo(typed: str, meant: str) -> bool:
    """Equal, but for two swapped neighbours or, in a longer name, one letter."""
    same = next(
        (i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b),
        min(len(typed), len(meant)),
    )
    a, b = typed[same:], meant[same:]
    if a[:2][::-1] + a[2:] == b:
        return True
    return len(meant) > 3 and (a[1:] in (b, b[1:]) or a == b[1:])
