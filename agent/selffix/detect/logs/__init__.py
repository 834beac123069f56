"""Read logs, and give a `Signal` for each record in them.

`read_excerpts` reads whole logs once, and `Tail` follows them as they grow. Both pass the bytes
through `lines`, `envelopes` and `framer`, in that order. A SQLite database goes through `rows`.
"""

from selffix.core.records.signals import Reading
from selffix.detect.logs.excerpts import read_excerpts
from selffix.detect.logs.framer import signals_of
from selffix.detect.logs.tail import Tail, end_positions

__all__ = ["Reading", "Tail", "end_positions", "read_excerpts", "signals_of"]
