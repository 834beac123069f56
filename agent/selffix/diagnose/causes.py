"""Recognise the failures that no change to a skill would mend, and say what would."""

import re
from collections.abc import Sequence

from selffix.diagnose.modules import is_mistaken
from selffix.diagnose.names import stem_of
from selffix.diagnose.paths import Place
from selffix.diagnose.signs import CREDENTIALS, NETWORK, UNSET, Cause, cause_in
from selffix.diagnose.tracebacks import Raised

NO_SKILL = "No skill file is to blame. Look at the host, or check that --skills names its folder."
REFUSAL = "The skill refused this input on purpose. Mend the caller, or relax the check yourself."
NOT_YET = "This is normal now and then. The skill is repaired once it has happened {} times."

_NETWORK_CODE = re.compile(
    r"[/\\](?:socket|ssl|http|urllib3?|requests|httpx|httpcore|aiohttp|websockets?|redis|asyncpg"
    r"|(?:smtp|imap|ftp|pop)lib|selector_events)(?:[/\\]|\.py)"
)
# Their messages quote data, which may say anything.
_SLIPS = re.compile(
    r"(?:Assertion|Attribute|FileNotFound|Import|Index|Integrity|JSONDecode|Key|Lookup|Name"
    r"|NotImplemented|Syntax|Type|UnboundLocal|Unicode\w*|Validation|Value)Error"
)
_PLAIN_REFUSALS = re.compile(r"(?:Value|Type|Key|Lookup|Permission)Error")
_REFUSALS = re.compile(
    rf"{_PLAIN_REFUSALS.pattern}|\w*(?:Invalid|Validation|Input|Unknown|Unsupported|NotAllowed"
    r"|Denied|Refus|Reject|Bad|Usage|Argument|OutOfRange|Too(?:Long|Large)|NoSuch"
    r"|(?<!File)(?<!Module)NotFound)\w*"
)
_NEEDS_PACKAGE = re.compile(r"pip install|optional dependency|cannot open shared object file")


def environmental(raised: Raised, place: Place | None, files: Sequence[str]) -> Cause | None:
    """What in the environment caused this exception, or one that it passes on.

    The earliest knows best: a client's "connection error" may wrap a failure of DNS.
    """
    cause, link = None, raised
    while True:
        cause = _cause_of(link, place, files) or cause
        if not link.earlier or not (link.explicit or link.wraps):
            return cause
        link = link.earlier


def is_refusal(raised: Raised, place: Place | None) -> bool:
    """Whether the skill itself raised an exception that means "bad input"."""
    if not place or (place.frame,) != raised.frames[-1:] or not _REFUSALS.fullmatch(raised.name):
        return False
    return bool(re.search(rf"\braise [\w.]*\b{raised.name}\b", place.frame.source or ""))


def _cause_of(raised: Raised, place: Place | None, files: Sequence[str]) -> Cause | None:
    if missing := re.match(r"No module named '([\w.]+)'$", raised.message, re.MULTILINE):
        return _not_installed(missing[1], raised, place, files)
    if raised.name == "ImportError" and _NEEDS_PACKAGE.search(raised.message):
        said = raised.message.partition("\n")[0]
        return Cause(f"package {said}", "Install what is missing where the host runs.")
    if raised.name == "KeyError" and any(_reads_environment(f.path) for f in raised.frames[-1:]):
        name = raised.message
        return Cause(f"variable {name}", f"Set the environment variable {name} for the host.")
    if "Timeout" in raised.name and any(_NETWORK_CODE.search(f.path) for f in raised.frames):
        return NETWORK
    refuses = _PLAIN_REFUSALS.fullmatch(raised.name) and is_refusal(raised, place)
    if refuses or _SLIPS.fullmatch(raised.name):
        return CREDENTIALS if raised.explicit and UNSET.search(raised.message) else None
    return cause_in(f"{raised.type}: {raised.message}")


def _reads_environment(path: str) -> bool:
    return path.endswith(("<frozen os>", "/os.py", "\\os.py"))


def _not_installed(
    module: str, raised: Raised, place: Place | None, files: Sequence[str]
) -> Cause | None:
    frames = [frame for frame in raised.frames if "importlib" not in frame.path]
    in_library = place is not None and place.frame in frames[:-1]
    others = [file for file in files if not place or file != place.file]
    siblings = {*map(stem_of, others), *(part for file in files for part in file.split("/")[:-1])}
    if not in_library and is_mistaken(module, siblings):
        return None
    advice = f"Install the package that provides {module!r} where the host runs."
    return Cause(f"package {module}", advice)
