"""Read logs, and give a `Signal` for each record in them.

`read_excerpts` reads whole logs once, and `tail` follows them as they grow. Both pass the bytes
through `lines`, `envelopes` and `framer`, in that order. A SQLite database goes through `rows`.
"""

from selffix.detect.logs.excerpts import read_excerpts
from selffix.detect.logs.framer import signals_of

__all__ = ["read_excerpts", "signals_of"]
