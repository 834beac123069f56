"""Read YAML as nodes, so that nothing is constructed and no alias is expanded."""

import yaml

CONTROL = yaml.reader.Reader.NON_PRINTABLE
_MOST_NODES = 50_000
_DEEPEST = 50


class TooComplexError(yaml.YAMLError):
    """The YAML is so large or deep that reading it would exhaust the memory or the stack."""


def compose(text: str) -> yaml.Node | None:
    """Return the root node of a YAML text. Raises YAMLError."""
    _measure(text)
    node: yaml.Node | None = yaml.compose(text, yaml.CSafeLoader)
    return node


def is_well_formed(text: str) -> bool:
    """Whether the text parses as YAML. An alias need not have its anchor in it."""
    try:
        _measure(text)
    except yaml.YAMLError as error:
        return isinstance(error, TooComplexError)
    return True


def _measure(text: str) -> None:
    nodes = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        nodes += 1
        if isinstance(event, yaml.AliasEvent):
            nodes += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            sizes[event.anchor] = _MOST_NODES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = nodes - before
        if nodes > _MOST_NODES:
            raise TooComplexError(f"with its aliases expanded it has over {_MOST_NODES} values")
        if len(opened) > _DEEPEST:
            raise TooComplexError(f"it is nested more than {_DEEPEST} deep")
