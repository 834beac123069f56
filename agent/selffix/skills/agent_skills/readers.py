"""How each agent reads a SKILL.md: what it lists the skill as, or why it drops it.

Every agent finds the frontmatter in its own way, and has its own second try at YAML that is not
valid. `tests/e2e/test_what_agents_load.py` holds these readers to the real programs.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import yaml

from selffix.core.regexes import regex
from selffix.core.text import BOM
from selffix.skills.agent_skills.safe_yaml import CONTROL, compose, is_well_formed
from selffix.skills.agent_skills.specification import LONGEST
from selffix.skills.endings import with_lf

Part = Literal["delimiters", "yaml", "name", "description", "metadata"]
Nodes = dict[str, yaml.Node]

_ENTRY = r"(?m)^(?P<key>{key}): *(?P<value>\S(?:.*[^ \t\n])?)[ \t]*$"
_NO_TEXT = regex(
    r"(?i:true|false)|[-+]?[\d.][\d._]*(?:e\d+)?|0x[\da-fA-F]+|\d{4}-\d\d-\d\d(?:[T ].*)?"
)
_STANDARD_TAG = "tag:yaml.org,2002:"


class Listing(NamedTuple):
    """What an agent tells its model of a skill."""

    name: str
    description: str


class DroppedError(Exception):
    """The agent leaves the skill out, because of one part of the file."""

    def __init__(self, part: Part, reason: str) -> None:
        super().__init__(reason)
        self.part, self.reason = part, reason


Reader = Callable[[str, str], Listing]
"""Takes the file's text and its folder's name. Raises DroppedError."""


def codex(text: str, folder: str) -> Listing:
    """Strict about types. Its second try quotes values with a colon or an opening sign."""
    block = _block(r"[^\S\n]*---[^\S\n]*\n(.*?)\n[^\S\n]*---[^\S\n]*(?:\n|\Z)", text)

    def needs_quotes(value: str) -> bool:
        value = re.split(r"(?:^|\s)#", value)[0].strip()
        opens = value.startswith(("[", "{", "@", "`")) and not is_well_formed(value)
        return opens or (bool(re.search(r":\s", value)) and value[0] not in "\"'|>")

    def read(block: str) -> Listing:
        root = _root(block)
        _refuse_repeats(key for key in _keys(root) if key in ("name", "description", "metadata"))
        fields = _fields(root)
        if (metadata := fields.get("metadata")) and not _is_null(metadata):
            if not isinstance(metadata, yaml.MappingNode):
                raise DroppedError("metadata", "`metadata` must be a mapping")
            _single(_fields(metadata), "short-description", "metadata")
        name = _single(fields, "name", "name") or folder
        if len(name) > LONGEST["name"]:
            raise DroppedError("name", "the name is too long")
        return _described(name, _single(fields, "description", "description"))

    return _first(read, block, _quoted(block, r"[^:\n]+", needs_quotes))


def gemini(text: str, folder: str) -> Listing:
    """Needs both fields, but if YAML does not give them, takes any lines that look like them."""
    block = _block(r"\ufeff{0,2}---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", text)
    with suppress(DroppedError):
        fields = _fields(_root(block))
        return Listing(_string(fields, "name"), _string(fields, "description"))
    names = re.findall(r"(?im)^[ \t]*name[ \t]*:(.*)", block)
    further = r"(?:\n(?![ \t]*(?:#|name *:|description *:)|[\w-]+ *:).+)*"
    descriptions = re.findall(rf"(?im)^[ \t]*description[ \t]*:(.*{further})", block)
    if not names:
        raise DroppedError("name", "the host finds no `name`")
    if not descriptions:
        raise DroppedError("description", "the host finds no `description`")
    return Listing(names[-1].strip().strip("\"'"), descriptions[-1])


def openclaw(text: str, folder: str) -> Listing:
    """Strict about YAML, but for the first line of a description. Any type of value will do."""
    block = _block(r"\ufeff?---[^\S\n]*\n(.*?)^---[^\S\n]*$", with_lf(text))
    block = CONTROL.sub("?", block)
    written = dict(re.findall(r"(?m)^(name|description):[ \t]*(.*)", block))

    def read(block: str) -> Listing:
        root = _strict_root(block)
        _refuse_repeats_within(root)
        fields = _fields(root)
        name, description = (
            _text(node) if (node := fields.get(key)) and not _is_null(node) else written.get(key)
            for key in ("name", "description")
        )
        return Listing(name or folder, description or "")

    prose = _quoted(block, "summary|read_when", lambda value: ": " in value and _is_bare(value))
    listing = _first(read, block, prose, _quoted(prose, "description", _is_no_block_header))
    return _described(*listing)


def opencode(text: str, folder: str) -> Listing:
    """Needs both fields as strings. Its second try sets apart the values that hold a colon."""
    block = _block(r"\ufeff?---[ \t]*+(?i:ya?ml|json)?[ \t]*(\n.*?)(?:\n---|\Z)", text)
    block = re.sub(r"(?m)^\t+", "", block)

    def read(block: str) -> Listing:
        root = _root(block)
        _refuse_repeats_within(root)
        if any(not node.tag.startswith(_STANDARD_TAG) for node in _within(root)):
            raise DroppedError("yaml", "a value starts with `!`; put it in quotes")
        fields = _fields(root)
        return Listing(_string(fields, "name"), _string(fields, "description"))

    def set_apart(entry: re.Match[str]) -> str:
        has_colon = ":" in entry["value"] and _is_bare(entry["value"])
        return f"{entry['key']}: |-\n  {entry['value']}" if has_colon else entry[0]

    if not re.match(r"---\r?\n(?s:.*)\n---", text):
        return read(block)
    try:
        return read(block)
    except DroppedError as error:
        if error.part != "yaml":
            raise
    return read(re.sub(_ENTRY.format(key=r"[A-Za-z_]\w*"), set_apart, block))


def hermes(text: str, folder: str) -> Listing:
    """Drops nothing. It splits invalid YAML at the colons, and may be left with no description."""
    try:
        block = _block(r"\ufeff?---(.*?)\n---\s*\n", with_lf(text))
    except DroppedError:
        return Listing(folder, "")
    try:
        root = _root(block)
        fields = {key: _text(node) for key, node in _fields(root).items()}
    except DroppedError:
        fields = dict(re.findall(r"(?m)^[ \t]*(name|description)[ \t]*:[ \t]*(.*)", block))
    return Listing(fields.get("name", folder), fields.get("description", ""))


def claude_code(text: str, folder: str) -> Listing:
    """Drops nothing, and goes by the folder. For want of a description it takes the first line."""
    body = text.removeprefix(BOM)

    def needs_quotes(value: str) -> bool:
        is_quoted = value[0] == value[-1] and not _is_bare(value)
        signs = re.search(r"[][{}*&#!|>%@`]|: ", value)
        return bool(signs) and not is_quoted and _is_no_block_header(value)

    def read(block: str) -> Listing:
        node = _fields(_strict_root(block)).get("description")
        return Listing(folder, _text(node) if isinstance(node, yaml.ScalarNode) else "")

    with suppress(DroppedError):
        block = _block(r"---(?>\s*\n)(.*?)---", body)
        body = body[3:].partition("---")[2]
        block = re.sub(r"(?m)^\t+", "  ", CONTROL.sub("?", block))
        again = _quoted(block, r"[\w-]+", needs_quotes)
        if (listing := _first(read, block, again)).description:
            return listing
    return Listing(folder, body.strip().partition("\n")[0].lstrip("# ").strip())


def _block(pattern: str, text: str) -> str:
    if found := re.match(pattern, text.replace("\r\n", "\n"), re.DOTALL | re.MULTILINE):
        return found[1]
    raise DroppedError("delimiters", "the host finds no frontmatter between two `---` lines")


def _first(read: Callable[[str], Listing], block: str, *tries: str) -> Listing:
    """Read the block, or else the first of its rewritings that can be read."""
    try:
        return read(block)
    except DroppedError:
        for rewritten in tries:
            with suppress(DroppedError):
                return read(rewritten)
        raise


def _quoted(block: str, key: str, needs_quotes: Callable[[str], bool]) -> str:
    def quote(entry: re.Match[str]) -> str:
        value = entry["value"].replace("'", "''")
        is_entry = entry[0][len(entry["key"]) + 1] == " "
        return (
            f"{entry['key']}: '{value}'" if is_entry and needs_quotes(entry["value"]) else entry[0]
        )

    return re.sub(_ENTRY.format(key=key), quote, block)


def _is_bare(value: str) -> bool:
    return value[0] not in "\"'"


def _is_no_block_header(value: str) -> bool:
    return not re.fullmatch(r"[|>][\d+-]*", value)


def _root(block: str) -> yaml.MappingNode:
    try:
        root = compose(block) or yaml.MappingNode(_STANDARD_TAG + "map", [])
    except yaml.YAMLError as error:
        raise DroppedError("yaml", "the host cannot read the frontmatter as YAML") from error
    if not isinstance(root, yaml.MappingNode):
        raise DroppedError("yaml", "the frontmatter must be `key: value` lines")
    return root


def _strict_root(block: str) -> yaml.MappingNode:
    """YAML 1.2 wants the further lines of a value indented, also between quotes or brackets."""
    block = re.sub("[\x85\u2028\u2029]", " ", block)  # Only YAML 1.1 breaks lines at these.
    root, lines = _root(block), block.split("\n")
    for _, value in () if root.flow_style else root.value:
        if getattr(value, "flow_style", False) or getattr(value, "style", None) in ("'", '"'):
            further = lines[value.start_mark.line + 1 : value.end_mark.line + 1]
            if any(re.match(r"[^\s\]}]", line) for line in further):
                raise DroppedError("yaml", "the further lines of a value must be indented")
    return root


def _keys(mapping: yaml.MappingNode) -> list[str]:
    return [key.value for key, _ in mapping.value if isinstance(key, yaml.ScalarNode)]


def _fields(mapping: yaml.MappingNode) -> Nodes:
    return {key.value: value for key, value in mapping.value if isinstance(key, yaml.ScalarNode)}


def _within(node: yaml.Node) -> Iterator[yaml.Node]:
    yield node
    if not isinstance(node, yaml.ScalarNode):
        for item in node.value:
            yield from _within(item[1] if isinstance(node, yaml.MappingNode) else item)


def _refuse_repeats(keys: Iterable[str]) -> None:
    if len(listed := list(keys)) > len(set(listed)):
        raise DroppedError("yaml", "a key is given twice")


def _refuse_repeats_within(root: yaml.Node) -> None:
    for node in _within(root):
        if isinstance(node, yaml.MappingNode):
            _refuse_repeats(_keys(node))


def _is_null(node: yaml.Node) -> bool:
    return node.tag == _STANDARD_TAG + "null"


def _text(node: yaml.Node) -> str:
    """A list or mapping, too, as some text."""
    if isinstance(node, yaml.ScalarNode):
        return "" if _is_null(node) else str(node.value).strip()
    return " ".join(yaml.serialize(node).split())


def _single(fields: Nodes, key: str, part: Part) -> str:
    if key in fields and not isinstance(fields[key], yaml.ScalarNode):
        raise DroppedError(part, f"`{key}` must be text")
    return _text(fields[key]) if key in fields else ""


def _string(fields: Nodes, key: Literal["name", "description"]) -> str:
    """As JavaScript sees it: a number, a date or `true` is none, but `yes` is one."""
    node = fields.get(key)
    if not isinstance(node, yaml.ScalarNode) or _is_null(node):
        raise DroppedError(key, f"the host finds no `{key}`")
    if not (node.style or node.tag.endswith(":str")) and _NO_TEXT.fullmatch(node.value):
        raise DroppedError(key, f"`{key}` must be text; put it in quotes")
    return _text(node)


def _described(name: str, description: str) -> Listing:
    if not description:
        raise DroppedError("description", "the host finds no `description`")
    return Listing(name, description)
