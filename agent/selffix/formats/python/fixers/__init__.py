"""Mechanical fixes. A fixer is a module with a function that yields a draft only where there is
one clear answer, and changes nothing else in the file."""

from collections.abc import Callable, Iterator

from selffix.formats.python.fixers.missing import mend_missing_name
from selffix.formats.python.fixers.syntax import mend_syntax
from selffix.formats.python.fixers.undefined_name import mend_undefined_name
from selffix.records.drafts import Case, Draft

FIXERS: tuple[Callable[[Case], Iterator[Draft]], ...] = (
    mend_syntax,
    mend_undefined_name,
    mend_missing_name,
)
