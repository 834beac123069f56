"""Recognise error messages that blame the environment, such as the network or credentials."""

import re
from typing import NamedTuple

from selffix.core.regexes import regex


class Cause(NamedTuple):
    """A kind of trouble in the environment, and what a person can do about it."""

    name: str
    """Failures with one name may make one systemic incident."""
    advice: str


NETWORK = Cause("network", "A service could not be reached. Check the network and the service.")
CREDENTIALS = Cause(
    "credentials", "Credentials are missing or were refused. Check the host's keys and tokens."
)
CLOSED_PIPE = (
    "Whatever read this output stopped early. Look at the reader; the skill is not at fault."
)

_STATUS = (
    r"(?:HTTP(?:/[\d.]+| ?Error)?|status(?:[ _]code)?|error code|ResponseError|error occurred"
    r"|(?:api|server|service|upstream) (?:error|returned|responded with))\W{1,3}"
)
_KEY = r"(?:api[ _-]?(?:key|token)|access[ _-]?(?:key|token)|credentials)"
_UNSET = regex(
    rf"(?:{_KEY}|_(?:token|secret|password)|environment variable)\b.{{0,40}}?"
    r"\b(?:not (?:set|found|configured|provided)|must be set|missing|unset)"
    rf"|\b(?:missing|no|locate|did not find) \w*{_KEY}|missing (?:required )?environment variable"
    r"|resolve authentication method",
    re.IGNORECASE,
)
_TOKEN = r"(?:auth\w*|bearer|bot|oauth|refresh|session)[ _-]?token"
_BAD_KEY = regex(
    rf"\b(?:invalid|incorrect|expired|revoked|wrong|no|bad|partial)[ _]?(?:{_KEY}|{_TOKEN})"
    rf"|(?:{_KEY}|{_TOKEN}) (?:is |are )?(?:not |in)valid"
    rf"|(?:{_KEY}|token) (?:(?:has|have|is|are|was|were|been) )*(?:expired|revoked)"
    rf"|(?:{_KEY}|{_TOKEN}) (?:(?:has|have|is|are|was|were|been) )*(?:rejected|refused)"
    r"|(?:^|: )40[13](?::|$| -| unauthori[sz]ed| forbidden)",
    re.IGNORECASE,
)
# A parser says this too, but with its own type of error, or with the token or its place.
_BARE_TOKEN = (
    r"(?:^|(?:\bException|(?:Runtime|API|Client|HTTP)Error): )"
    r"(?:(?:invalid|bad) token|token (?:was )?rejected)[.!]?$"
)

# The first that fits wins, so the particular stand before the general.
_SIGNS = {
    Cause(NETWORK.name, "A host name did not resolve. Check DNS and the address."): (
        r"gaierror|name ?resolution|name or service not known|getaddrinfo|nodename nor servname"
        r"|no address associated|(?:not|failed to) (?:resolve|translate) host|\bnxdomain\b"
        r"|dns ?(?:error|(?:lookup|resolution) fail)|name service error|\benotfound\b|\bEAI_AGAIN\b"
    ),
    Cause(
        "rate limit", "A service is limiting requests. Call it less often, or raise the quota."
    ): (
        r"rate[ -]?limit(?:s|ed|ing|error|exception)?\b|rate[_ ]?limit_?(?:exceeded|error|reached)"
        r"|too ?many ?requests|(?<!dis[ck] )quota ?exceeded|exceeded .{0,20}quota"
        r"|insufficient_quota"
        r"|throttl(?:ed|ing)|resource_?exhausted|\(SlowDown\)|(?:request|throughput)\w*exceeded"
        rf"|{_STATUS}429\b"
    ),
    CREDENTIALS: (
        r"authentication ?(?:error|failed|failure|required)|unauthori[sz]ed(?!_)|unauthenticated"
        rf"|{_STATUS}40[137]\b|\b40[13] (?:client error|forbidden)|{_UNSET.pattern}"
        rf"|{_BAD_KEY.pattern}|{_BARE_TOKEN}|auth(?:ori[sz]ation)?(?:error|exception|failed)\b"
        r"|expired ?token|invalid_(?:auth|grant)|InvalidClientTokenId"
        r"|SignatureDoesNotMatch|\(AccessDenied\w*\)|access denied for user|LoginFailure"
    ),
    Cause("disk", "The disk is full or cannot be written. Free some space, or check the mount."): (
        r"no space left|disk ?(?:is )?full|read-only file system|not enough space on the disk"
        r"|dis[ck] quota|disk I/O error|\bENOSPC\b"
    ),
    Cause("permissions", "The system refused access. Check the host's permissions."): (
        r"\[Errno (?:1|13)\]|\[WinError 5\]|readonly database|\bE(?:ACCES|PERM):"
    ),
    Cause("resources", "The system ran out of memory or handles. Check the host's limits."): (
        r"\[Errno (?:12|23|24)\]|too many open files|can't start new thread"
    ),
    Cause("lock", "A database is locked. Find what else is writing to it."): r"database is locked",
    NETWORK: (
        r"connect(?:ion|or)?[ -]?(?:error|refused|reset|aborted|time ?out|timed out|failed|lost)"
        r"|(?:read|write|pool|api|server|socket|selection)\.?timeout|read timed out"
        r"|timed? ?out (?:while |when )?(?:connecting|trying to connect)"
        r"|(?:read|write|handshake) operation timed out"
        r"|urlopen error (?!unknown url|no host)|max retries exceeded|network ?(?:error|is down)"
        r"|(?:network|host|server|service|is) ?unreachable(?! code)|no route to host"
        r"|(?:remote|server) ?disconnected"
        r"|(?:could ?not|can ?not|can't|failed to|unable to) connect"
        r"|connection to server .*failed|server closed the connection|server has gone away"
        r"|httpx\.(?:Read|Write|RemoteProtocol)Error|IncompleteRead|ChunkedEncodingError"
        r"|ssl\w*error|certificate.verify.failed|proxyerror|\bECONN(?:REFUSED|RESET)|\[Errno 110\]"
        r"|\bE(?:TIMEDOUT|NETUNREACH|HOSTUNREACH)\b|\bfetch failed|socket hang up"
        r"|\[Errno 60\] Operation timed out"
        r"|service ?unavailable|bad ?gateway|gateway ?time-?out"
        rf"|{_STATUS}5\d\d\b|\b5\d\d (?:internal )?server error"
    ),
}
_QUOTE = r"""(?:'(?![45]\d\d )[^'\n]*'|"[^"\n]*")"""
# What a message only names may say anything.
_DATA = regex(
    "|".join(
        (
            r"\bhttps?://\S+|(?<!\S)(?:[.~]*/|[A-Za-z]:\\)\S+",
            r"\b[\w/-]+\.(?:py|sh|txt|jsonl?|ya?ml|toml|ini|csv|db|log|md|html)\b",
            rf"(?<=\w ){_QUOTE}|^{_QUOTE}$|{_QUOTE}(?= (?:is|object) )",
            rf"(?:(?<=failed: )|(?<=denied: )|(?<=directory: )){_QUOTE}$",
            r"\b(?:Key|Name|Attribute|Index|Type)Error\(.*",
            r"\b(?:column|table|field|option|section|setting|attribute|variable)(?::| named) \S+",
            r"(?<=constraint failed: )\S+|\w+(?=: (?:unbound variable|parameter not set))",
        )
    )
)
_BROKEN_PIPE = regex(r"\bbroken ?pipe|\bEPIPE\b", re.IGNORECASE)


def cause_in(text: str) -> Cause | None:
    """Return the trouble in the environment that a message tells of, if any."""
    said = without_data(text)
    return next((cause for cause, sign in _SIGNS.items() if re.search(sign, said, re.I)), None)


def is_closed_pipe(text: str) -> bool:
    """Whether a message says that the other end of a pipe or socket has gone."""
    return bool(_BROKEN_PIPE.search(without_data(text)))


def without_data(text: str) -> str:
    """Return a message less the addresses, paths, names and quotations in it."""
    return _DATA.sub("", text)


def blames_credentials(message: str) -> bool:
    """Whether a message blames a missing or bad key, whatever the exception's type."""
    return bool(_UNSET.search(message) or _BAD_KEY.search(without_data(message)))
