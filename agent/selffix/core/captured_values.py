"""Look into the tagged JSON of a capture, for the rules that go by its values."""

from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from selffix.core.records.captures import Capture
from selffix.core.records.incidents import Incident

DEPTH = 8
_PATH_STEPS = 3


def plain_data(capture: Capture) -> dict[str, Any]:
    """Return those of the innermost frame's variables that are plain JSON throughout."""
    found = {}
    for frame in capture.frames[-1:]:
        for name, node in (frame.locals | frame.arguments).items():
            with suppress(ValueError):
                found[name] = _plain(capture, node, DEPTH)
    return found


def plain_parts(capture: Capture, names: Container[str]) -> dict[str, Any]:
    """Return by dotted path the plain values that the innermost frame's objects hold by `names`."""
    arguments = capture.frames[-1].arguments.items()
    waiting = [(name, resolved(capture, node), False) for name, node in arguments]
    found, seen = {}, set()
    for path, node, in_object in waiting:
        if in_object and path.rpartition(".")[2] in names:
            with suppress(ValueError):
                found[path] = _plain(capture, node, DEPTH)
                continue
        if isinstance(node, dict) and id(node) not in seen and path.count(".") < _PATH_STEPS:
            seen.add(id(node))
            is_object = node.get("$") == "object"
            parts = node.get("fields", {}) if is_object else {} if "$" in node else node
            named = (key for key in parts if key.isidentifier())
            inner = in_object or is_object
            waiting += ((f"{path}.{key}", resolved(capture, parts[key]), inner) for key in named)
    return found


def _plain(capture: Capture, node: Any, depth: int) -> Any:
    node = resolved(capture, node)
    if isinstance(node, dict | list) and (not depth or (isinstance(node, dict) and "$" in node)):
        raise ValueError
    if isinstance(node, dict):
        return {key: _plain(capture, it, depth - 1) for key, it in node.items()}
    return [_plain(capture, it, depth - 1) for it in node] if isinstance(node, list) else node


def texts_in(capture: Capture) -> Iterator[str]:
    """Yield every text that the capture holds."""
    return (it for it in _nodes(capture) if isinstance(it, str))


class Move(NamedTuple):
    """A dict that lacks a key, and its entry that may stand for that key or hold it."""

    outer: dict[str, Any]
    name: str
    inner: Any


def moves_of(incident: Incident) -> Iterator[Move]:
    """Yield where the key of a captured KeyError may have gone: down, or to a name like it."""
    key, is_lookup = incident.message.strip("'"), incident.error_type == "KeyError"
    for capture in incident.captures[-1:] if is_lookup else ():
        for outer in _nodes(capture):
            if isinstance(outer, dict) and "$" not in outer and key not in outer:
                for name, node in outer.items():
                    inner = resolved(capture, node)
                    short, long = sorted((key.lower(), name.lower()), key=len)
                    renamed = len(short) > 3 and long.startswith(short)
                    if renamed or (isinstance(inner, dict) and key in inner):
                        yield Move(outer, name, inner)


def _nodes(capture: Capture) -> Iterator[Any]:
    sections = (
        it for frame in capture.frames for it in (frame.arguments, frame.locals, frame.globals)
    )
    waiting: list[Any] = [*capture.shared, *(node for it in sections for node in it.values())]
    for node in waiting:
        yield node
        if isinstance(node, dict):
            waiting += [*node.get("fields", {}).values()] if node.get("$") == "object" else []
            waiting += (it for key, it in node.items() if key != "fields" or "$" not in node)
        elif isinstance(node, list):
            waiting += node


def resolved(capture: Capture, node: Any) -> Any:
    """Return the node, or the shared value that it stands for."""
    if isinstance(node, dict) and node.get("$") == "shared":
        index = node.get("index")
        known = isinstance(index, int) and 0 <= index < len(capture.shared)
        return capture.shared[index] if known else None  # type: ignore[index]
    return node
