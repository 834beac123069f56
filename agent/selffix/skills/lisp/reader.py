"""A reader that refuses what SBCL's does with `*read-eval*` off, and keeps positions.

It knows no packages: which exist, and what they export, only the host can tell.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from selffix.core.regexes import regex

NUMBER = regex(r"[+-]?(?:\d+/\d+|(?:\d++\.?\d*|\.\d+)(?:[edfsl][+-]?\d+)?)")
_ESCAPED = regex(r"\\.|\|(?:[^|\\]|\\.)*\|", re.S)
_QUALIFIED = regex(r"[^:]*::?[^:]+|[^:]*::")
_CHARACTER_NAME = regex(
    r"space|newline|tab|page|return|linefeed|backspace|rubout|delete|escape|altmode|null?|bell?"
    r"|soh|stx|etx|eot|enq|ack|dle|dc[1-4]|nak|syn|etb|can|sub|esc|del"
    r"|bs|ht|lf|nl|vt|ff|np|cr|so|si|em|fs|gs|rs|us|sp|u\+?[0-9a-f]{1,8}"
)


STRING = r'"(?:[^"\\]++|\\.)*+"'
TOKEN = r"""(?:[^ \t\r\n\f()"';`,|\\]++|\\.|\|(?:[^|\\]++|\\.)*+\|)++"""
_NEXT = regex(
    rf"(?:[ \t\r\n\f]++|;[^\n]*+)*+(?:(?P<open>\()|(?P<close>\))|(?P<sharp>#\d*+.?)"
    rf"|(?P<token>{TOKEN})|(?P<string>{STRING})|(?P<prefix>['`]|,[@.]?)|(?P<cut>.)|(?P<end>\Z))",
    re.S,
)
_REST_OF_TOKEN = regex(f"(?:{TOKEN})?", re.S)
_COMMENT_MARK = regex(r"#\||\|#")
_FEATURES = {"sbcl", "common-lisp", "ansi-cl", "unix", "linux", "sb-thread", "sb-unicode", "asdf"}
_RADIX = {"b": 2, "o": 8, "x": 16}
_CUT = {
    '"': ("quote", "this string has no closing quote"),
    "|": ("bar", "this `|` opens a symbol that is never closed"),
    "\\": ("backslash", "a stray backslash ends the code"),
}
# Whatever walks the forms may recurse.
MOST_NESTING = 120


@dataclass(slots=True)
class Form:
    """A Lisp form, with its offsets in the source."""

    kind: Literal["list", "symbol", "string", "literal", "prefix"]
    start: int
    end: int
    text: str = ""
    """A symbol in lower case, a string or literal as written, or a prefix such as `#'`."""
    items: Sequence["Form"] = ()

    @property
    def name(self) -> str:
        """A symbol without its package; a keyword keeps its colon."""
        if self.kind != "symbol":
            return ""
        return self.text if self.is_keyword else self.text.rpartition(":")[2]

    @property
    def head(self) -> str:
        """The name of a list's operator; empty if it has none."""
        return self.items[0].name if self.kind == "list" and self.items else ""

    @property
    def is_keyword(self) -> bool:
        """Whether it is a symbol such as `:name`."""
        return self.kind == "symbol" and self.text.startswith(":")

    @property
    def is_nil(self) -> bool:
        """Whether it is `nil` or `()`."""
        return self.name == "nil" or (self.kind == "list" and not self.items)

    @property
    def is_quoted(self) -> bool:
        """Whether it is data: quoted, backquoted or a vector."""
        return self.kind == "prefix" and self.text in ("'", "`", "#")

    def walk(self) -> Iterator["Form"]:
        """Yield this form and all within it, in the order of the source."""
        waiting = [self]
        while waiting:
            form = waiting.pop()
            yield form
            waiting += reversed(form.items)


def digest(forms: Iterable[Form], *more: str) -> str:
    """Return a digest that ignores layout, comments and the case of symbols."""
    parts = [(it.text.replace("\r\n", "\n"), len(it.items)) for top in forms for it in top.walk()]
    return hashlib.sha256(repr((parts, more)).encode()).hexdigest()[:16]


def token_fault(token: str) -> tuple[str, str] | None:
    """Return the code and message of the problem with a token that SBCL would not read."""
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
    """Whether SBCL knows a character by this name."""
    if len(name) == 1 or _CHARACTER_NAME.fullmatch(name.lower()):
        return True
    try:
        return bool(unicodedata.lookup(name.replace("_", " ")))
    except KeyError:
        return False


def is_rational(token: str, radix: int) -> bool:
    """Whether the token is an integer or a ratio in that radix."""
    try:
        return all(int(part, radix) is not None for part in token.split("/", 1))
    except ValueError:
        return False


class ReadError(Exception):
    """The code cannot be read beyond `offset`."""

    def __init__(self, offset: int, code: str, message: str) -> None:
        super().__init__(message)
        self.offset, self.code, self.message = offset, code, message
        self.inside: set[int] = set()
        """Where the lists start that were open at the time. None of them reads."""


def read(code: str, start: int = 0) -> Iterator[Form]:
    """Yield the top-level forms from `start` on. Raises ReadError at the first broken one."""
    reader = _Reader(code, start)
    try:
        while form := reader.form():
            yield form
    except ReadError as error:
        error.inside = set(reader.opened)
        raise
    if reader.closed:
        raise ReadError(reader.at - 1, "paren", "this `)` closes nothing")


def read_all(code: str) -> list[Form] | None:
    """Return all top-level forms, or None if the code does not read."""
    try:
        return list(read(code))
    except ReadError:
        return None


def comment_end(code: str, start: int) -> int | None:
    """Return where the `#|` at `start` is closed. Such comments nest."""
    depth = 0
    for mark in _COMMENT_MARK.finditer(code, start):
        depth += 1 if mark[0] == "#|" else -1
        if not depth:
            return mark.end()
    return None


class _Reader:
    def __init__(self, code: str, at: int) -> None:
        self.code, self.at = code, at
        self.closed = False
        self.opened: list[int] = []
        self.nesting = self.backquotes = self.skipping = 0

    def form(self, dot_allowed: bool = False) -> Form | None:
        """None at a `)` or the end; `closed` tells which."""
        while found := _NEXT.match(self.code, self.at):
            kind = found.lastgroup or ""
            start, self.at = found.span(kind)
            if kind == "token":
                return self._token(start, found[kind], dot_allowed)
            if kind == "open":
                return self._list(start)
            if kind == "string":
                return Form("string", start, self.at, found[kind])
            if kind == "prefix":
                return self._quotation(start, found[kind])
            if kind == "cut":
                raise ReadError(start, *_CUT[found[kind]])
            if kind != "sharp":
                self.closed = kind == "close"
                break
            if form := self._dispatch(start, found[kind].lower()):
                return form
        return None

    def _refuse(self, offset: int, code: str, message: str) -> None:
        """Raise a ReadError, except in a form that `#+` skips, which need only be balanced."""
        if not self.skipping:
            raise ReadError(offset, code, message)

    def _descend(self, start: int) -> None:
        self.nesting += 1
        if self.nesting > MOST_NESTING:
            raise ReadError(start, "paren", f"forms are nested over {MOST_NESTING} deep, the limit")

    def _token(self, start: int, text: str, dot_allowed: bool) -> Form:
        if text[0] in ".+-0123456789" or ":" in text[1:] or text == ":":
            if (fault := token_fault(text)) and not (dot_allowed and text == "."):
                self._refuse(start, *fault)
            if text == "." or NUMBER.fullmatch(text.lower()):
                return Form("literal", start, self.at, text)
        return Form("symbol", start, self.at, text if "|" in text else text.lower())

    def _list(self, start: int, dotted: bool = True) -> Form:
        self._descend(start)
        self.opened.append(start)
        items: list[Form] = []
        dots = []
        while item := self.form(dotted and bool(items)):
            if item.text == ".":
                dots.append(len(items))
            items.append(item)
        if dots and (dots[0] != len(items) - 2 or len(dots) > 1 or items[-1].text == ",@"):
            self._refuse(items[dots[0]].start, "dot", "a `.` needs one last element after it")
        if not self.closed:
            raise ReadError(start, "paren", "this `(` is never closed")
        self.nesting -= 1
        self.opened.pop()
        return Form("list", start, self.at, items=items)

    def _after(self, start: int, prefix: str) -> Form:
        self._descend(start)
        if not (form := self.form()):
            raise ReadError(start, "prefix", f"nothing follows this {prefix}")
        self.nesting -= 1
        return Form("prefix", start, self.at, prefix, [form])

    def _quotation(self, start: int, prefix: str) -> Form:
        step = {"`": 1, "'": 0}.get(prefix, -1)
        if self.backquotes + step < 0:
            self._refuse(start, "comma", "this comma is not inside a backquote")
        self.backquotes += step
        form = self._after(start, prefix)
        self.backquotes -= step
        if prefix == "`" and form.items[0].text in (",@", ",."):
            self._refuse(start, "comma", "`,@` needs a list to splice into")
        return form

    def _dispatch(self, start: int, mark: str) -> Form | None:
        """None for what the reader passes over."""
        letter = mark[-1]
        if letter == "|":
            if not (end := comment_end(self.code, start)):
                raise ReadError(start, "comment", "this `#|` comment is never closed with `|#`")
            self.at = end
            return None
        if letter in "+-":
            return self._conditional(start, mark)
        if letter == "(":
            vector = self._list(self.at - 1, dotted=False)
            return Form("prefix", start, self.at, "#", [vector])
        if letter in "\\:*boxr":
            return self._literal(start, mark)
        if letter in "'.pcsa=":
            return self._tagged(start, mark)
        if letter in "<) \t\r\n" or not (self.skipping or re.fullmatch(r"#\d+#", mark)):
            raise ReadError(start, "dispatch", f"`{mark.strip()}` is no syntax that Lisp can read")
        return Form("literal", start, self.at, mark) if letter == "#" else None

    def _conditional(self, start: int, mark: str) -> Form | None:
        skipping, self.skipping = self.skipping, 0
        wanted = _holds(self._after(start, mark).items[0]) == mark.endswith("+")
        self.skipping = skipping + (not wanted)
        form = self._after(start, mark).items[0]
        self.skipping = skipping
        return form if wanted else None

    def _tagged(self, start: int, mark: str) -> Form:
        if mark == "#.":
            self._refuse(start, "read-eval", "the host reads with `*read-eval*` off: no `#.`")
        form = self._after(start, mark)
        wanted = {"#p": "string", "#c": "list", "#s": "list", "#a": "list"}.get(mark)
        if mark == "#=" or wanted not in (None, form.items[0].kind):
            self._refuse(start, "dispatch", f"`{mark}` cannot take what follows it")
        return form

    def _literal(self, start: int, mark: str) -> Form:
        letter, first = mark[-1], self.at
        rest = _REST_OF_TOKEN.match(self.code, first - (letter == "\\"))
        self.at = max(rest.end() if rest else first, first)
        text = self.code[first : self.at]
        if letter == "\\":
            sound = is_character(text)
        elif letter in ":*":
            sound = ":" not in text if letter == ":" else not text.strip("01")
        else:
            sound = is_rational(text, _RADIX.get(letter) or int(mark[1:-1][:9] or 1))
        if not sound:
            self._refuse(start, "dispatch", f"`{mark}{text}` is no literal that Lisp can read")
        return Form("literal", start, self.at, mark + text)


def _holds(feature: Form) -> bool:
    if feature.kind == "symbol" or feature.is_nil:
        return feature.name.lstrip(":") in _FEATURES
    operator, parts = feature.head.lstrip(":"), [_holds(item) for item in feature.items[1:]]
    if operator in ("and", "or"):
        return all(parts) if operator == "and" else any(parts)
    if operator == "not" and len(parts) == 1:
        return not parts[0]
    raise ReadError(feature.start, "dispatch", "`#+` and `#-` need a feature expression")
