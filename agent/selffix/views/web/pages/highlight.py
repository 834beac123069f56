"""Source as HTML: coloured, with changed words marked, and with nothing in it left unseen."""

from collections.abc import Container
from itertools import groupby
from pathlib import PurePath

from markupsafe import Markup, escape
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from selffix.core.regexes import regex
from selffix.skills.registry import owner_of

_LARGEST_COLOURED = 100_000
_LONGEST_COLOURED_LINE = 2_000  # Some lexers take quadratic time over a line.
_BLANK_YET_PRINTABLE = regex(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
# For files in no skill format.
# Asked by file name, Pygments loads every plugin, and Mako's alone weighs several MB.
_LANGUAGES = {
    **dict.fromkeys((".lsp", ".cl", ".asd"), "common-lisp"),
    **{f".{it}": it for it in ("md", "js", "ts", "json", "toml", "yaml")},
    ".yml": "yaml",
}
_NICKNAMES = {"\r": "CR", "\ufeff": "BOM"}
_CLASSES = {
    token.Comment: "comment",
    token.Keyword: "keyword",
    token.Operator.Word: "keyword",
    token.String: "string",
    token.Number: "constant",
    token.String.Symbol: "constant",
    token.Name.Builtin: "constant",
    token.Name.Tag: "constant",
    token.Name.Function: "name",
    token.Name.Class: "name",
    token.Name.Decorator: "name",
    token.Generic.Heading: "name",
    token.Generic.Subheading: "name",
}


def visible(text: str) -> str:
    """Return a text with each character that hides or reorders others spelt out."""
    lines = text.replace("\r\n", "\n")
    return "".join(f"[{_name(char)}]" if _is_hidden(char) else char for char in lines)


def colours(file: str, text: str) -> list[str]:
    """Return a CSS class for each character, so that a lexer has no say in what is shown."""
    found: list[str] = []
    longest = max(map(len, text.split("\n")))
    lexer = _lexer(file, text)
    if lexer and len(text) <= _LARGEST_COLOURED and longest <= _LONGEST_COLOURED_LINE:
        for _, kind, value in lexer.get_tokens_unprocessed(text.replace("\r", " ") + "\n"):
            name = next((_CLASSES[it] for it in reversed(kind.split()) if it in _CLASSES), "")
            found += [name] * len(value)
    return (found + [""] * len(text))[: len(text)]


def painted(line: str, classes: list[str], changed: Container[int] = ()) -> Markup:
    """Return a line as HTML, with its colours, and the `changed` positions marked."""
    html = []
    for marked, places in groupby(range(len(line)), changed.__contains__):
        runs = groupby(places, lambda at: "unseen" if _is_hidden(line[at]) else classes[at])
        spans = Markup().join(_span(name, "".join(line[at] for at in run)) for name, run in runs)
        html.append(Markup("<mark>{}</mark>").format(spans) if marked else spans)
    return Markup().join(html)


def _span(name: str, text: str) -> Markup:
    shown = " ".join(map(_name, text)) if name == "unseen" else text
    return Markup('<span class="{}">{}</span>').format(name, shown) if name else escape(text)


def _lexer(file: str, text: str) -> Lexer | None:
    if format := owner_of(file, text):
        return format.lexer(file)
    language = _LANGUAGES.get(PurePath(file).suffix)
    return get_lexer_by_name(language) if language else None


def _is_hidden(char: str) -> bool:
    return not (char.isprintable() or char in "\t\n") or bool(_BLANK_YET_PRINTABLE.match(char))


def _name(char: str) -> str:
    return _NICKNAMES.get(char, f"U+{ord(char):04X}")
