"""The hook for OpenVoiceOS."""

from collections import defaultdict

from selffix.core.records.incidents import EntryPoint, Incident
from selffix.core.records.verdicts import Options
from selffix.core.settings.paths import config_home
from selffix.hosts.hooks.base import Hook
from selffix.hosts.hooks.configuration import read_config
from selffix.skills.catalog import Catalog


class Ovos(Hook):
    """Looks up the files and settings behind skill ids.

    An id is `name.author`. Its folder is called either that or `name`, with - or _.
    """

    groups = ("id",)

    def names(self, group: str, catalog: Catalog) -> dict[str, EntryPoint]:
        files: dict[str, list[str]] = defaultdict(list)
        for file in sorted(catalog.code_files, key=_depth):
            path = catalog.root.absolute() / file
            if path.name == "__init__.py":
                name = path.parent.name.partition(".")[0]
                for spelling in {name, name.replace("_", "-"), name.lower()}:
                    files[spelling].append(file)
        return {
            name: EntryPoint(file=first)
            for name, (first, *others) in files.items()
            if _depth(first) not in map(_depth, others)
        }

    def options(self, file: str, incident: Incident | None, catalog: Catalog) -> list[Options]:
        """Read them from the settings.json that is kept for each skill id, if it is this user's."""
        skills = self.names("id", catalog)
        return [
            Options(owner=path.parent.name, holder="settings", names=tuple(settings))
            for path in sorted(config_home().glob("mycroft/skills/*/settings.json"))
            if (skill := skills.get(path.parent.name.partition(".")[0]))
            and file in catalog.family(skill.file)
            and (settings := read_config(path))
        ]


def _depth(file: str) -> int:
    return file.count("/")
