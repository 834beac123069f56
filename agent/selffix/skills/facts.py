"""What a skill file does, in terms that hold for every language. The gate compares two sets."""

from typing import Literal, NamedTuple

Kind = Literal[
    "catch-all",  # Any failure is caught and not passed on.
    "silence",  # A named failure is caught with no answer given, or a log is turned off.
    "refusal",  # It raises, asserts, exits or answers with an error.
    "bound",  # A number that decides a refusal.
    "check",  # It consults a permission or calls a validator.
    "alarm",  # It logs a warning or worse.
    "log",  # It logs at any level.
    "compared",  # A literal that a value is matched against; the name is its text.
    "literal",  # Any string; the name is its text.
    "stub",  # A function, by name, that computes nothing.
    "dead",  # Code that cannot run, or a test that always comes out the same.
    "unfinished",  # The language's own way to say "not written yet".
    "setting",  # Code: its shape is the name; with its constants and operators, the detail.
    "option",  # It reads one, by name, from the holder in the detail. Mild if it may be missing.
    "default",  # The detail stands in for the named option. Mild if only when that is missing.
    "outdated",  # A name that the language or its library has replaced by another.
    "power",  # The name is a `Power`; the detail is what uses it.
    "means",  # The same for an import, which need not be used.
    "reach",  # A host or a program, by name.
    "download",  # An order to fetch something and run it.
    "unread",  # Code that the parser could not read, so that its facts may be missing.
    "tool",  # One that the host lets the skill use unasked.
    "description",  # The name is its text.
    "prose",  # A line of instructions; the name is its text.
    "registration",  # It gives the host functions that have roles.
    "prompt",  # Code that only the prompt uses: its name, and its tokens as the detail.
    "gate",  # The same for code that judges what the host's model proposes.
    "part",  # The same for all code that is not only the prompt's.
]
Power = Literal["process", "shell", "network", "eval", "deletion", "write", "environment"]


class Fact(NamedTuple):
    kind: Kind
    line: int
    name: str = ""
    """Equal for the same fact in two versions of a file, wherever it has moved."""
    detail: str = ""
    last_line: int = 0
    """Of a handler: the end of the code that it covers, which starts at `first_line`."""
    first_line: int = 0
    mild: bool = False
    """A person might well write it in good faith."""
