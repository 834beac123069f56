"""Read the errors that Node, tsx, Bun and Deno print. Used outside the sandbox too."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

_NAME = r"(?:[A-Z$_][\w$]*)?(?:Error|Exception|Rejection)|NotCapable|NotFound|PermissionDenied"
_HEADING = re.compile(
    rf"(?<![\w$.])(?P<type>{_NAME})(?: \[(?P<tag>[\w$]+)\])?(?::(?: (?P<message>.*))?| ?\{{?$)"
)
_RUNTIMES_WORDS = re.compile(r"error: (?:Uncaught (?:\(in promise\) )?)?")  # Bun's and Deno's.
_FRAME = re.compile(r"\s+at (?:async )?(?:[^(]* \()?(?P<place>.+?)\)?(?: \{|,)?")
_PLACE = re.compile(r"(?P<path>.+?):(?P<line>\d{1,9})(?::\d+)?")
_SCRIPT_PLACE = re.compile(r"node:.*|.*:\d+:\d+|<anonymous>|native|index \d+")
_CAUSE = re.compile(r"\s+\[cause\]: |Caused by: ")
_ESBUILD = re.compile(r"(?m)^(?P<path>.+?):(?P<line>\d{1,9}):\d+: ERROR: (?P<message>.+)")
_IMPORTER = re.compile(r"(?: imported from |Require stack:\n- |' from ')([^'\n]+)")
_VERSION = re.compile(r"(?m)^(?:Node\.js v(\d+)\.(\d+)|Bun v\d)")
_CODE = re.compile(r"""(?m)^\s+code: ['"](\w+)['"]""")
_NOT_FOUND = re.compile(
    r"""(?:Cannot find (?:module|package)|Module not found|^Import|import path) ['"]([^'"]+)"""
)
_NOT_ITS_OWN = re.compile(r"^(?:node|ext|bun|internal|native)\b[:/]|/node_modules/|^[<\[]")
# V8's words for a mistake in the code. No script means to tell its caller these.
_SLIPS = {
    "TypeError": re.compile(
        r"Cannot (?:read|set) properties of (?:undefined|null) \(\w+ '[^']*'\)"
        r"|(?<!\S)(?:\(intermediate value\))?[\w$.()\[\]?]+"
        r" is not (?:a function|a constructor|iterable)\b"
        r"|Cannot destructure property '.+ as it is \w+|Assignment to constant variable"
        r"|Cannot convert undefined or null to object"
    ),
    "ReferenceError": re.compile(
        r"(?:^|(?<=: )|(?<=\"))[a-z_$][\w$]* is not defined\b|Cannot access '[\w$]+' before init\w+"
    ),
}
_OF_THE_SAME = (" ", "Emitted 'error' event")
"""Such a line heads further frames of the error above it."""
_LONGEST_LINE, _MOST_LINES = 1000, 600


class Place(NamedTuple):
    """A line of a file that an error passed through. It is 0 where only the file is named."""

    path: str
    line: int
    source: str | None = None


class Thrown(NamedTuple):
    """An error, or any other value that was thrown."""

    type: str
    """Empty for what is no error."""
    message: str
    places: tuple[Place, ...] = ()
    """Innermost first, without those of the runtime and of packages."""
    start: int = 0
    """The index of the line of output where it begins."""
    code: str = ""
    by_itself: bool = False
    """The first of `places` is where it was made."""
    unread: bool = False
    """It is about that place's text, and no code of the file has run."""
    is_fatal: bool = False
    cause: Thrown | None = None

    @property
    def missing_module(self) -> str | None:
        """What could not be imported, as the message spells it."""
        found = _NOT_FOUND.search(self.message)
        return found[1] if found else None


def thrown_in(output: str) -> Thrown | None:
    """Return the last error that the output tells of, with its causes."""
    every = output.rstrip().split("\n")
    lines = [line.rstrip()[:_LONGEST_LINE] for line in every[-_MOST_LINES:]]
    ended = any(map(_VERSION.match, lines))
    chain: list[Thrown] = []
    start = end = 0
    for first, last in _stacks(lines):
        thrown = _with_stack(lines, end, first, last)
        if chain and any(map(_CAUSE.match, lines[end:first])):
            chain.append(thrown)
        elif thrown.type or not (chain and lines[first - 1].startswith(_OF_THE_SAME)):
            is_member = chain and any(it.strip() == "[errors]: [" for it in lines[start:first])
            chain, start = ([*chain, thrown], start) if is_member else ([thrown], first)
        end = last
    if bare := _without_stack(lines, end, ended):
        chain = [bare]
    while len(chain) > 1:
        chain[-2:] = [chain[-2]._replace(cause=chain[-1])]
    if not chain or "Warning: " in chain[0].message[:80]:
        return _slip_in(every)
    rest = lines[end:]
    is_last = all(re.match(r"$|[\s}\]]", line) for line in rest)
    code = _CODE.search("\n".join(lines[chain[0].start :]))
    return chain[0]._replace(
        start=chain[0].start + len(every) - len(lines),
        code=chain[0].code or (code[1] if code else ""),
        is_fatal=ended or is_last,
    )


def node_version(output: str) -> tuple[int, int] | None:
    """Return the version that Node prints below an error which ended it."""
    found = _VERSION.search(output)
    return (int(found[1]), int(found[2])) if found and found[1] else None


def _stacks(lines: list[str]) -> list[tuple[int, int]]:
    """The start and end of each run of frames."""
    runs: list[tuple[int, int]] = []
    for index, line in enumerate(lines):
        goes_on = bool(runs) and runs[-1][1] == index
        frame = _FRAME.fullmatch(line)
        if goes_on and (frame or re.match(r"\s+\.\.\. \d+ lines", line)):
            runs[-1] = (runs[-1][0], index + 1)
        elif frame and _SCRIPT_PLACE.fullmatch(frame["place"]):
            runs.append((index, index + 1))
    return runs


def _with_stack(lines: list[str], floor: int, first: int, last: int) -> Thrown:
    frames = filter(None, map(_FRAME.fullmatch, lines[first:last]))
    places = [_place(frame["place"]) for frame in frames]
    thrown = _above(lines, floor, first)
    own = [it for it in places if it]
    if found := _ESBUILD.search(thrown.message):
        place = Place(found["path"], int(found["line"]))
        return Thrown("SyntaxError", found["message"], (place,), thrown.start, unread=True)
    is_marked = any(re.fullmatch(r"[\s|]*[\^~]+", it) for it in lines[floor:first])
    is_unrun = any(re.match(r"error: (?!Uncaught)", it) for it in lines[thrown.start : first])
    if is_marked and is_unrun and re.fullmatch(r" {4}at [^(]+", lines[first]):  # By Bun or Deno.
        return thrown._replace(type="SyntaxError", places=tuple(own), unread=True)
    shown = next(iter(thrown.places), None)
    if shown and shown.line and not any(shown[:2] == it[:2] for it in own):
        # Node shows where it was thrown, which need not be where the error was made.
        unread = thrown.type == "SyntaxError"
        listed = (shown, *own) if unread or not own else (*own, shown)
        return thrown._replace(places=listed, unread=unread)
    marked = [shown if shown and shown[:2] == it[:2] else it for it in own]
    made_by = next((it for it, line in zip(places, lines[first:]) if "at new " not in line), None)
    return thrown._replace(places=tuple(marked or thrown.places), by_itself=bool(made_by))


def _above(lines: list[str], floor: int, end: int) -> Thrown:
    """What these lines say of an error: the line of code that Node shows, and the message."""
    marks = [n for n in range(floor, end) if re.fullmatch(r"\s*[\^~]+", lines[n])]
    heads = [n for n in range(floor, end) if _is_heading(lines[n])]
    below = [n for n in heads if marks and n > marks[-1]]
    caused = [n for n in range(floor, end) if _CAUSE.match(lines[n])]
    head = next(iter(caused or below or heads[-1:]), max(end - 1, 0))
    # A failed command's own errors follow in the message.
    head = next((n for n in heads if "Error: Command failed" in lines[n]), head)
    text = _RUNTIMES_WORDS.sub("", "\n".join(lines[head:end]), count=1).strip()
    first, _, rest = text.partition("\n")
    heading = _HEADING.search(first) or re.match(r"(?P<type>\w+)(?P<tag>): (?P<message>.*)", first)
    kind, tag, said = heading.group("type", "tag", "message") if heading else ("", "", first)
    if not kind and lines[head].startswith("error: "):
        kind = "Error"
    message = "\n".join([said or "", rest]).strip()
    start, shown = _shown(lines, floor, head)
    importer = _IMPORTER.search(message)
    place = shown or (importer and _place(f"{importer[1].rstrip(']')}:0"))
    code = tag if tag and tag.isupper() else ""
    return Thrown(kind, message, (place,) if place else (), start, code)


def _is_heading(line: str) -> bool:
    is_code = re.match(r"\s*(?:\d+ \||at |throw |const )", line)
    return not is_code and bool(_HEADING.search(line) or _RUNTIMES_WORDS.match(line))


def _shown(lines: list[str], floor: int, head: int) -> tuple[int, Place | None]:
    """Node begins with `PATH:LINE`, that line's code, and a mark below it."""
    for index in range(head - 2, max(floor, head - 12) - 1, -1):
        if re.fullmatch(r"(?:/|file:|node:|[A-Z]:\\).*:\d{1,9}", lines[index]):
            place = _place(lines[index])
            is_plain = re.fullmatch(r"[\s^]*", lines[index + 2])  # Not TypeScript's longer excerpt.
            return index, place and place._replace(source=is_plain and lines[index + 1].strip())
    quoted = (n for n in range(max(floor, head - 8), head) if re.match(r" *\d+ \|", lines[n]))
    return next(quoted, head), None  # Bun numbers the lines that it shows.


def _place(text: str) -> Place | None:
    found = _PLACE.fullmatch(text.rpartition(" (")[2] if text.startswith("eval at ") else text)
    if not found or _NOT_ITS_OWN.search(path := found["path"].replace("\\", "/")):
        return None
    if path.startswith("file://"):
        path = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(re.sub(r"^file://|[?#].*", "", path)))
    return Place(path, int(found["line"]))


def _without_stack(lines: list[str], floor: int, ended: bool) -> Thrown | None:
    """What ended the program below the last frames: a plain value, or an error with no frames."""
    end = next((n for n in range(floor, len(lines)) if _VERSION.match(lines[n])), None)
    if not ended or end is None:
        return None
    marks = [n for n in range(floor + 2, end) if re.fullmatch(r"\s*\^+", lines[n])]
    below = range(marks[-1] + 1 if marks else floor, end)
    said = [n for n in below if lines[n] and not lines[n].startswith("(Use `node")]
    if not said or not (marks or any(_RUNTIMES_WORDS.match(lines[n]) for n in said)):
        return None
    if any(_is_heading(lines[n]) for n in said[: 1 if marks else None]):
        thrown = _above(lines, floor, said[-1] + 1)
        message = re.sub(r"(?s)\](?: \{\n.*)?$", "", thrown.message)
        return thrown._replace(message=message)
    start, shown = _shown(lines, floor, said[0])
    value = " ".join(lines[n].strip() for n in said)
    return Thrown("", value, (shown,) if shown else (), start, by_itself=bool(shown))


def _slip_in(lines: list[str]) -> Thrown | None:
    """A mistake that the script caught, and of which it printed only the message."""
    for index in range(len(lines) - 1, max(len(lines) - 6, -1), -1):
        line = lines[index][:_LONGEST_LINE]
        for kind, wording in _SLIPS.items():
            if found := wording.search(line):
                told = not found.start() or re.search(
                    r"(?i)error|fail|fatal", line[: found.start()]
                )
                is_last = all(it.strip() in ("", "}") for it in lines[index + 1 :])
                return Thrown(kind, found[0], start=index, is_fatal=bool(told) and is_last)
    return None
