"""A skill file as the gate and the catalog see it, whatever its language."""

from typing import Literal, NamedTuple

from selffix.core.records.base import Record

Severity = Literal["error", "fault", "warning"]
"""An `error` stops the host from loading the file; a `fault` fails when it is reached."""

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
    "capability",  # The name is a `Capability`; the detail is what uses it.
    "imported-capability",  # The same for an import, which need not be used.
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
Capability = Literal["process", "shell", "network", "eval", "deletion", "write", "environment"]


class Problem(Record):
    """What a parser or linter finds wrong with a file."""

    line: int | None
    code: str
    message: str
    severity: Severity = "error"
    column: int | None = None
    """In characters, from 0."""
    name: str | None = None
    """The name that is at fault, when there is one."""
    by_hand: bool = False
    """No edit of the file would mend it. The message says what to do."""


class Parameter(Record):
    """One parameter of a function."""

    name: str
    position: int | None
    """None when it can only be passed by name."""
    by_name: bool
    required: bool


class Signature(Record):
    """A function's parameters as a caller sees them, without a method's own object."""

    parameters: tuple[Parameter, ...] = ()
    more_positional: bool = False
    more_named: bool = False


class Decorator(Record):
    """A mark that registers a definition with the host, or changes how it is called."""

    name: str
    arguments: str
    """A digest."""
    line: int


class Definition(Record):
    """A function, class or value that a file defines."""

    name: str
    """A method is `Class.method`."""
    kind: Literal["function", "class", "value"]
    first_line: int
    last_line: int
    entry_point: bool = False
    """The host or another skill may call it."""
    public: bool = False
    """An entry point or a constant: code that selffix cannot see may rely on it."""
    exported: bool = False
    """It is offered to other files, in a language where that takes a word."""
    signature: Signature | None = None
    """None when it is no function, or its parameters cannot be told."""
    asynchronous: bool = False
    decorators: tuple[Decorator, ...] = ()
    always_returns: bool = False
    """A function that cannot run off its end."""
    gives_result: bool = False
    """A function that returns a value on some path."""

    @property
    def short_name(self) -> str:
        """Its name without its class."""
        return self.name.rpartition(".")[2]

    @property
    def span(self) -> slice:
        """Its part of the list of the file's lines."""
        return slice(self.first_line - 1, self.last_line)

    @property
    def lines(self) -> range:
        """The numbers of its lines."""
        return range(self.first_line, self.last_line + 1)

    def holds(self, line: int) -> bool:
        """Whether the line lies within it."""
        return self.first_line <= line <= self.last_line


class Statement(Record):
    """A statement that holds no others."""

    line: int
    digest: str


class Outline(Record):
    """What a file defines and uses, as far as can be told even if it does not parse.

    A digest is equal for two pieces of code that differ only in layout and comments.
    """

    identity: tuple[str, ...] = ()
    """Names that the file gives itself, which the host registers it under."""
    definitions: tuple[Definition, ...] = ()
    generated: bool = False
    digest: str = ""
    statements: tuple[Statement, ...] = ()
    """Those that can be read, in order."""
    imported: frozenset[str] = frozenset()
    """Names that the file takes from elsewhere."""
    members_used: frozenset[str] = frozenset()
    """Names that the file expects to find in an object or in another file."""


class Use(NamedTuple):
    """A place where code names a definition, of its own file or another."""

    line: int
    code: str
    """Equal for the same use in two versions of a file."""
    fits: bool | None = None
    """Whether it is a call that suits the signature. None if that cannot be told."""
    binds: tuple[str, ...] = ()
    """The parameters that a call gives its positional arguments to."""
    only_imports: bool = False


class Fact(NamedTuple):
    """Something that a line does or contains. Gate rules compare the facts of two versions."""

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
