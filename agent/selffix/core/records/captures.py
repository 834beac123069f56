"""The values that `selffix run` took down in the host, at a failure or in a call that worked."""

from pydantic import Field, JsonValue

from selffix.core.records.base import Record


class CapturedFrame(Record):
    """One of the skill's functions, with its variables as tagged JSON."""

    file: str
    function: str
    line: int
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """As they were given. With them come the variables of an enclosing function."""
    locals: dict[str, JsonValue] = Field(default_factory=dict)
    globals: dict[str, JsonValue] = Field(default_factory=dict)


class Capture(Record):
    """What the host's own process saw of one call."""

    frames: tuple[CapturedFrame, ...] = ()
    """Outermost first. Empty once a few captures of the same thing have been written."""
    shared: tuple[JsonValue, ...] = ()
    """The values that occur more than once."""
    sha256: str = ""
    """Of the text of the innermost frame's file, as the host had loaded it."""
    is_mild: bool = False
    """The skill caught the error, and told of it without calling it one."""
    callee: str | None = None
    """With `raised`, the function outside the skill from which the error came."""
    raised: JsonValue = None
    ran: tuple[int, ...] = ()
    """For a success, the first line of each statement that began."""
    filled: tuple[int, ...] = ()
    """Those that handed on a value."""
    empty: tuple[int, ...] = ()
    """Those that handed on nothing, or a constant that they fall back on."""
    gave: bool = False
    """The call's result was something."""
