"""A skill file as the gate and the catalog see it, whatever its language."""

from typing import Literal

from selffix.core.records.base import Record

Severity = Literal["error", "fault", "warning"]
"""An `error` stops the host from loading the file; a `fault` fails when it is reached."""


class Problem(Record):
    line: int | None
    code: str
    message: str
    severity: Severity = "error"
    column: int | None = None
    """In characters, from 0."""
    name: str | None = None
    """The name that is at fault, when there is one."""


class Parameter(Record):
    name: str
    position: int | None
    """None when it can only be passed by name."""
    by_name: bool
    required: bool


class Signature(Record):
    """As a caller sees it: a method's own object is left out."""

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
    name: str
    """A method is `Class.method`."""
    kind: Literal["function", "class", "value"]
    first_line: int
    last_line: int
    entry_point: bool = False
    """The host or another skill may call it."""
    public: bool = False
    """An entry point or a constant: code that selffix cannot see may rely on it."""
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
        return self.name.rpartition(".")[2]

    @property
    def span(self) -> slice:
        """Its part of the list of the file's lines."""
        return slice(self.first_line - 1, self.last_line)

    @property
    def lines(self) -> range:
        return range(self.first_line, self.last_line + 1)

    def holds(self, line: int) -> bool:
        return self.first_line <= line <= self.last_line


class Statement(Record):
    """One step that holds no others."""

    line: int
    digest: str


class Outline(Record):
    """The best that can be told, also of a file that does not parse.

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
