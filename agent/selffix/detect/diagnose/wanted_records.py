"""Say which records the diagnoser needs, so that a reader can pass over the rest."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import PurePosixPath

from selffix.core.settings import Settings
from selffix.core.settings.profiles import Host, host_of
from selffix.detect.diagnose.locate import stem_of
from selffix.detect.diagnose.pain_words import PLAIN_DENIALS, SEVERE
from selffix.detect.logs.prefilter.gaps import Prefilter
from selffix.detect.logs.prefilter.line_search import WantedRecords
from selffix.detect.logs.prefilter.sifting import Sifter
from selffix.hosts.hooks.base import hook_of
from selffix.skills.catalog import Catalog

_MOST_NAMES = 200
"""More would take longer to compile than they save."""


def prefilter_for(
    settings: Settings, catalog: Catalog | None = None, latest: Callable[[], Catalog] | None = None
) -> Prefilter:
    """Return a prefilter for the host's logs. Give a catalog that will not change, or else a way
    to get the `latest`.
    """
    host = host_of(settings)
    hook = hook_of(host)
    if (own := hook.wants) is None:
        sieve = lru_cache(maxsize=1)(hook.sieve)
        if catalog:
            return Sifter(lambda: sieve(catalog))
        return Sifter(lambda: sieve(latest())) if latest else Prefilter()
    patterns = [re.compile(pattern, re.IGNORECASE) for pattern in settings.pain.patterns]
    patterns += [*own, *(rule.pattern for rule in host.pain), *host.started]
    words = [word.casefold() for word in settings.pain.words if word.strip()]
    names = _names(host, catalog) if catalog else set()
    return Prefilter(
        WantedRecords(
            host.framing, SEVERE, words, PLAIN_DENIALS, patterns, host.loaded, host.success, names
        )
    )


def _names(host: Host, catalog: Catalog) -> set[str]:
    """Any way to name a skill has one of these in it. None where that is not sure."""
    files = catalog.code_files
    names = {skill.name for skill in catalog.skills}
    names |= {name for file in files for name in (stem_of(file), PurePosixPath(file).stem)}
    sure = "identity" not in host.names and all(name.isascii() for name in names)
    return names if sure and len(names) <= _MOST_NAMES else set()
