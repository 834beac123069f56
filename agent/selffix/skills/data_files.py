"""Tell the data that comes with a skill, such as its templates, from the data of its user."""

import re
from posixpath import basename

from selffix.core.masking.files import dummy_of, holds_credentials
from selffix.skills.registry import FORMATS, owner_of

_SHIPPED = re.compile(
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
_WRITTEN_TO = re.compile(
    r"(?i)(?:^|/)[._]*(?:uploads?|downloads?|(?:user[_-]?)?data|caches?|outputs?|logs|te?mp)/"
)
_FIXTURE = re.compile(r"(?i)(?:^|/)tests?/")
_SETTINGS = re.compile(r"(?i).*(?:conf|settings|defaults|options).*\.(?:ya?ml|toml|json|ini)")


def is_shipped(file: str, text: str | None = None) -> bool:
    """Whether the file is code, or by its name data that the skill's author wrote."""
    known = owner_of(file, text) or any(format.is_companion(file) for format in FORMATS)
    return bool(known or (_SHIPPED.fullmatch(file) and not _WRITTEN_TO.search(file)))


def is_fixture(file: str) -> bool:
    """Whether the skill's own tests may need the file. It may still hold real records."""
    return bool(_FIXTURE.search(file))


def emptied(file: str, text: str) -> str:
    """Return a file that loads as this one does, without its data. Settings keep their keys."""
    name = basename(file)
    if _SETTINGS.fullmatch(name) or holds_credentials(name, text, is_code=False):
        return dummy_of(name, text)
    if name.endswith((".json", ".yaml", ".yml")):
        return "[]\n" if text.lstrip().startswith(("[", "- ")) else "{}\n"
    return ""
