"""Recognise the failures that no change to a skill would mend, and say what would."""

import re
from collections.abc import Sequence

from selffix.diagnose.modules import is_mistaken
from selffix.diagnose.names import stem_of
from selffix.diagnose.paths import Place
from selffix.diagnose.tracebacks import Raised

NO_SKILL = "No skill file is to blame. Look at the host, or check that --skills names its folder."
REFUSAL = "The skill refused this input on purpose. Mend the caller, or relax the check yourself."
NOT_YET = "This is normal now and then. The skill is repaired once it has happened {} times."
_NETWORK = "A service could not be reached. Check the network and the service."
_STATUS = r"(?:HTTP(?: ?Error)?|status(?:[ _]code)?|error code|ResponseError)\W{1,3}"

_SIGNS = {
    "A host name did not resolve. Check DNS and the address.": (
        r"gaierror|name resolution|name or service not known|getaddrinfo|nodename nor servname"
    ),
    "A service is limiting requests. Call it less often, or raise the quota.": (
        rf"rate[ _-]?limit|too many requests|quota exceeded|exceeded .{{0,20}}quota|{_STATUS}429\b"
    ),
    "Credentials are missing or were refused. Check the host's keys and tokens.": (
        rf"authentication ?(?:error|failed)|unauthori[sz]ed|{_STATUS}40[137]\b"
        r"|\b40[13] (?:client error|forbidden)"
        r"|\b(?:invalid|incorrect|missing|expired|no|bad) ?(?:api[ _-]?key|credentials)"
        r"|token (?:has |is )?expired|api[ _-]?key (?:is )?(?:not set|missing|invalid)"
    ),
    "The disk is full or cannot be written. Free some space, or check the mount.": (
        r"no space left|disk (?:is )?full|read-only file system|not enough space on the disk"
    ),
    "The system refused a resource. Check the host's permissions and limits.": (
        r"\[Errno (?:1|12|13|24)\]|too many open files|database is locked"
    ),
    _NETWORK: (
        r"connect(?:ion|or)? ?(?:error|refused|reset|aborted|timeout|timed out)|broken ?pipe"
        r"|(?:read|write|pool)timeout|read timed out|urlopen error|max retries exceeded"
        r"|\bunreachable|no route to host|(?:remote|server) ?disconnected"
        r"|(?:could|can) ?not connect"
        r"|ssl\w*error|certificate.verify.failed|proxyerror|service ?unavailable|bad gateway"
        rf"|socket\.timeout|{_STATUS}5\d\d\b|\b5\d\d (?:internal )?server error"
    ),
}
_ADVICE = {re.compile(sign, re.IGNORECASE): advice for advice, sign in _SIGNS.items()}
_NETWORK_CODE = re.compile(r"[/\\](?:socket|ssl|https?|urllib3?|requests|httpx|httpcore|smtplib)\b")
# Their messages quote data, which may say anything.
_SLIPS = re.compile(r"(?:Attribute|Index|Key|Name|Syntax|Type|UnboundLocal|Value|Import)Error")
_REFUSALS = re.compile(
    r"(?:Value|Type|Key|Lookup|Permission)Error"
    r"|\w*(?:Invalid|Validation|Input|Unknown|Unsupported|NotAllowed|Denied|Refus|Bad)\w*"
)


def advice_for(text: str) -> str | None:
    """What to do, if the text tells of trouble in the environment."""
    return next((advice for sign, advice in _ADVICE.items() if sign.search(text)), None)


def environmental(raised: Raised, place: Place | None, files: Sequence[str]) -> str | None:
    """What to do, if the environment caused this exception or one that it passes on."""
    link: Raised | None = raised
    while link:
        if advice := _environmental(link, place, files):
            return advice
        link = link.earlier if link.explicit or link.wraps else None
    return None


def is_refusal(raised: Raised, place: Place | None) -> bool:
    """Whether the skill itself raised an exception that means "bad input"."""
    if not place or place.frame != raised.frames[-1] or not _REFUSALS.fullmatch(raised.name):
        return False
    return bool(re.search(rf"\braise [\w.]*\b{raised.name}\b", place.frame.source or ""))


def _environmental(raised: Raised, place: Place | None, files: Sequence[str]) -> str | None:
    if missing := re.match(r"No module named '([\w.]+)'$", raised.message, re.MULTILINE):
        return _not_installed(missing[1], raised, place, files)
    if raised.name == "KeyError" and any(_reads_environment(f.path) for f in raised.frames[-1:]):
        return f"Set the environment variable {raised.message} for the host."
    if raised.name == "TimeoutError" and any(_NETWORK_CODE.search(f.path) for f in raised.frames):
        return _NETWORK
    if _SLIPS.fullmatch(raised.name):
        return None
    return advice_for(f"{raised.type}: {raised.message}")


def _reads_environment(path: str) -> bool:
    return path.endswith(("<frozen os>", "/os.py", "\\os.py"))


def _not_installed(
    module: str, raised: Raised, place: Place | None, files: Sequence[str]
) -> str | None:
    frames = [frame for frame in raised.frames if "importlib" not in frame.path]
    in_library = place is not None and place.frame in frames[:-1]
    others = [file for file in files if not place or file != place.file]
    siblings = {*map(stem_of, others), *(part for file in files for part in file.split("/")[:-1])}
    if not in_library and is_mistaken(module, siblings):
        return None
    return f"Install the package that provides {module!r} where the host runs."
