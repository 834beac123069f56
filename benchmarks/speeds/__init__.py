"""Measurements of speed. Each public module here has `measure(scratch) -> Iterator[Row]`.

`scratch` is an empty folder that is deleted afterwards. A module's docstring gives its method.
"""

from typing import NamedTuple


class Row(NamedTuple):
    work: str
    measured: str
    baseline: str
    target: str = ""
    met: bool | None = None
    """None where there is no target."""
