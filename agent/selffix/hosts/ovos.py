"""The skill files behind OpenVoiceOS's skill ids."""

from collections import defaultdict

from selffix.catalog import Catalog
from selffix.hosts.profile import Hook
from selffix.records.incidents import Entry


class Ovos(Hook):
    """An id is `name.author`. Its folder is called either that or `name`, with - or _."""

    groups = ("id",)

    def names(self, group: str, catalog: Catalog) -> dict[str, Entry]:
        files: dict[str, list[str]] = defaultdict(list)
        for file in sorted(catalog.files, key=_depth):
            path = catalog.root.absolute() / file
            if path.name == "__init__.py":
                name = path.parent.name.partition(".")[0]
                for spelling in {name, name.replace("_", "-"), name.lower()}:
                    files[spelling].append(file)
        return {
            name: Entry(file=first)
            for name, (first, *others) in files.items()
            if _depth(first) not in map(_depth, others)
        }


def _depth(file: str) -> int:
    return file.count("/")
