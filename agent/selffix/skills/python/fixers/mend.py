"""Mechanical fixes. Each is made only where there is one clear answer, and changes nothing else.

`syntax` chooses among the `corrections` that `pairs`, `grammar` and `indentation` offer for broken
`statements`, less those that `plausibility` rules out. `undefined_name` weighs an import against
`spelling`. `missing` asks whether a member was `renamed` or is `misspelt`. `moved_key`
follows a reply that has changed its shape.
"""

from collections.abc import Iterator
from itertools import chain

from selffix.core.records.drafts import Case, Draft
from selffix.core.settings import Settings
from selffix.skills.python.fixers.availability import is_available
from selffix.skills.python.fixers.missing import mend_missing_name
from selffix.skills.python.fixers.moved_key import mend_moved_key
from selffix.skills.python.fixers.syntax import mend_syntax
from selffix.skills.python.fixers.undefined_name import mend_undefined_name
from selffix.skills.python.version import host_version


def mend(case: Case, settings: Settings) -> Iterator[Draft]:
    """Yield the drafts of each fixer that the host's Python can run."""
    version = host_version(settings)
    drafts = chain(
        mend_syntax(case, version),
        mend_undefined_name(case, version, settings.host_python),
        mend_missing_name(case, version),
        # Only its name says that the key means the same there, which a model can judge better.
        () if settings.model else mend_moved_key(case),
    )
    return (it for it in drafts if is_available(case.original, it.content, version))
