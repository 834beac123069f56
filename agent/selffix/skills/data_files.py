"""Tell the data that comes with a skill, such as its templates, from the data of its user."""

import re
from posixpath import basename

from selffix.core.masking.files import dummy_of, holds_credentials
from selffix.skills.registry import FORMATS, owner_of

_SHIPPED = re.compile(
    r"""(?:.*/)?(?:
      (?:templates?|themes?|static|assets|locales?|translations|dialog|vocab|regex|schemas?
        |references|tests?)/.*
    | (?:manifest|strings|icons|services|skill|plugin|package|pyproject|settingsmeta|[^/]*schema)
      \.(?:json|ya?ml|toml)
    | [^/]*\.(?:j2|jinja2?|tmpl|tpl|mako|html|css|js|xsd|xslt?|graphql|pyi|po|dialog|intent|voc)
    | requirements[\w-]*\.txt | version(?:\.txt)? | readme(?:\.\w+)? | theme\.(?:conf|toml)
    )""",
    re.X | re.I,
)
_SETTINGS = re.compile(r"(?i).*(?:conf|settings|defaults|options).*\.(?:ya?ml|toml|json|ini)")


def is_shipped(file: str) -> bool:
    """Whether the file is code, or by its name data that the skill's author wrote."""
    known = owner_of(file) or any(format.is_companion(file) for format in FORMATS)
    return bool(known or _SHIPPED.fullmatch(file))


def emptied(file: str, text: str) -> str:
    """Return a file that loads as this one does, without its data. Settings keep their keys."""
    name = basename(file)
    if _SETTINGS.fullmatch(name) or holds_credentials(name, text, is_code=False):
        return dummy_of(name, text)
    if name.endswith((".json", ".yaml", ".yml")):
        return "[]\n" if text.lstrip().startswith(("[", "- ")) else "{}\n"
    return ""
