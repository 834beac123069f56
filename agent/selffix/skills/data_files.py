"""Tell the data that comes with a skill, such as its templates, from the data of its user."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate
from posixpath import basename

from selffix.core.files import MAX_FILE_BYTES
from selffix.core.masking.files import dummy_of, holds_credentials
from selffix.core.regexes import regex
from selffix.skills.format import TEST_FOLDERS, by_folder
from selffix.skills.registry import FORMATS, owner_of

MOST_FILES, MOST_BYTES = 1000, 8 * 1024 * 1024
"""Of one skill's data. What is beyond them is neither read nor hashed."""
SPARE_BYTES = 1024 * 1024
"""The room for data that no check is known to need."""

_SHIPPED = regex(
    r"""(?:.*/)?(?:
      (?:[^/]*[_-])?(?:templates?|themes?)/.*\.(?:html?|xml|svg|md|rst|tex)
    | (?:[^/]*[_-])?templates?/.*\.txt
    | (?:locales?|translations|i18n|dialog|vocab|regex)
      /.*\.(?:json|ya?ml|pot|ftl|properties|rx|entity|list|value|word|template)
    | schemas?/.*\.(?:json|ya?ml) | references/.*\.md
    | (?:manifest|strings|icons|services|skill|plugin|package|pyproject|settingsmeta|[^/]*schema)
      \.(?:json|ya?ml|toml)
    | [^/]*\.(?:j2|jinja2?|tmpl|tpl|mako|css|js|xsd|xslt?|graphql|pyi|po|dialog|intent|voc)
    | requirements[\w-]*\.txt | version(?:\.txt)? | readme(?:\.\w+)? | theme\.(?:conf|toml)
    )""",
    re.X | re.I,
)
_WRITTEN_TO = regex(
    r"(?i)(?:^|/)[._]*(?:uploads?|downloads?|(?:user[_-]?)?data|caches?|outputs?|logs|te?mp)/"
)
_SETTINGS = regex(r"(?i).*(?:conf|settings|defaults|options).*\.(?:ya?ml|toml|json|ini)")


def is_shipped(file: str, text: str | None = None) -> bool:
    """Whether the file is code, or by its name data that the skill's author wrote."""
    known = owner_of(file, text) or any(format.is_companion(file) for format in FORMATS)
    return bool(known or (_SHIPPED.fullmatch(file) and not _WRITTEN_TO.search(file)))


def is_fixture(file: str) -> bool:
    """Whether the skill's own tests may need the file. It may still hold real records."""
    return not TEST_FOLDERS.isdisjoint(file.lower().split("/")[:-1])


def fitting(
    files: Iterable[str], home: str, size_of: Callable[[str], int], room: int = MOST_BYTES
) -> set[str]:
    """Return those of a skill's data files that there is room for. `home` is the skill's folder.

    The files of one kind under one of its folders go together or not at all, as code that found
    only some of them would give other answers. The smallest such group goes first.
    """
    groups = defaultdict[tuple[str, str], list[str]](list)
    for folder, held in by_folder(files).items():
        top = f"{folder}/".removeprefix(f"{home}/").partition("/")[0]
        for file in held:
            _, dot, kind = file[len(folder) :].rpartition(".")
            groups[top, dot and kind].append(file)
    few = (group for group in groups.values() if len(group) <= MOST_FILES)
    sizes = [{it: n for it in group if (n := size_of(it)) <= MAX_FILE_BYTES} for group in few]
    kept: set[str] = set()
    for group in sorted(sizes, key=lambda group: (sum(group.values()), sorted(group))):
        if sum(group.values()) <= room and len(kept) + len(group) <= MOST_FILES:
            room -= sum(group.values())
            kept.update(group)
    return kept


def smallest(files: Iterable[str], size_of: Callable[[str], int]) -> set[str]:
    """Return the data files, of those that are named one by one, that there is room for.

    If they cannot all go, the list is an index of bulk data, and only the small ones are worth it.
    """
    sizes = sorted((n, it) for it in files if (n := size_of(it)) <= MAX_FILE_BYTES)
    totals = list(accumulate(n for n, _ in sizes))
    fits = len(sizes) <= MOST_FILES and sum(totals[-1:]) <= MOST_BYTES
    count = len(sizes) if fits else min(bisect_right(totals, SPARE_BYTES), MOST_FILES)
    return {file for _, file in sizes[:count]}


def emptied(file: str, text: str) -> str:
    """Return a file that loads as this one does, without its data. Settings keep their keys."""
    name = basename(file)
    if _SETTINGS.fullmatch(name) or holds_credentials(name, text, is_code=False):
        return dummy_of(name, text)
    if name.endswith((".json", ".yaml", ".yml")):
        return "[]\n" if text.lstrip().startswith(("[", "- ")) else "{}\n"
    return ""
