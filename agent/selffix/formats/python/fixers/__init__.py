"""Mechanical fixes. Each is made only where there is one clear answer, and changes nothing else.

`syntax` chooses among the `readings` that `pairs`, `grammar` and `indentation` offer for broken
`statements`, less the `oddities`. `undefined_name` weighs `imports` against `spelling`. `missing`
asks whether a member was `renamed` or is `misspelt`.
"""

from collections.abc import Iterator

from selffix.formats.python.fixers.missing import mend_missing_name
from selffix.formats.python.fixers.syntax import mend_syntax
from selffix.formats.python.fixers.undefined_name import mend_undefined_name
from selffix.records.drafts import Case, Draft


def mend(case: Case) -> Iterator[Draft]:
    yield from mend_syntax(case)
    yield from mend_undefined_name(case)
    yield from mend_missing_name(case)
