"""Regular expressions that are compiled when they are first used.

A command uses few of the hundreds that it imports, and to compile them all slows its start.
"""

import re
from functools import cached_property
from typing import Any, AnyStr, cast


class _Later:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    @cached_property
    def _compiled(self) -> re.Pattern[Any]:
        return re.compile(self.pattern, self._flags)

    def __getattr__(self, name: str) -> object:
        vars(self)[name] = found = getattr(self._compiled, name)
        return found


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Stand in for `re.compile` in a constant. Use the result's methods, not `re`'s functions."""
    return cast(re.Pattern[AnyStr], _Later(pattern, flags))
