"""Spell a capture's tagged JSON much as Python would, for people and for a model."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from selffix.core.records.captures import Capture, CapturedFrame
from selffix.core.records.incidents import Incident

_BRACKETS = {"tuple": "()", "set": "{}", "frozenset": "{}", "list": "[]", "deque": "[]"}
_DEPTH = 8
_OBJECT_DEPTH = 3
_PATH_STEPS = 3


def variables(capture: Capture, frame: CapturedFrame, chars: int) -> dict[str, str]:
    """Return the text of each variable, in at most `chars`, under a name that a reader knows."""
    arguments = {
        f"{name}, as given" if name in frame.locals else name: node
        for name, node in frame.arguments.items()
    }
    every = arguments | frame.locals | frame.globals
    found = {}
    for name, node in every.items():
        callee, is_result, place = name.partition("() at ")
        # A call's result is shown under its variable, if it has one.
        if not (is_result and any(it == node for key, it in every.items() if "()" not in key)):
            label = f"{callee}() on line {place.partition(':')[0]}" if is_result else name
            found[label] = _Speller(capture, chars).text(node)
    return found


def code_at(incident: Incident, frame: CapturedFrame) -> str:
    """Return the text of the frame's line as the host had it, if its traceback shows that."""
    place = rf'{re.escape(frame.file)}", line {frame.line}, in .*\n    (.*)'
    shown = (re.search(place, call.error or "") for call in incident.inputs if call.capture)
    return next((it[1] for it in shown if it), "")


def plain_data(capture: Capture) -> dict[str, Any]:
    """Return those of the innermost frame's variables that are plain JSON throughout."""
    found = {}
    for frame in capture.frames[-1:]:
        for name, node in (frame.locals | frame.arguments).items():
            with suppress(ValueError):
                found[name] = _plain(capture, node, _DEPTH)
    return found


def plain_parts(capture: Capture, names: Container[str]) -> dict[str, Any]:
    """Return by dotted path the plain values that the innermost frame's objects hold by `names`."""
    arguments = capture.frames[-1].arguments.items()
    waiting = [(name, _resolved(capture, node), False) for name, node in arguments]
    found, seen = {}, set()
    for path, node, in_object in waiting:
        if in_object and path.rpartition(".")[2] in names:
            with suppress(ValueError):
                found[path] = _plain(capture, node, _DEPTH)
                continue
        if isinstance(node, dict) and id(node) not in seen and path.count(".") < _PATH_STEPS:
            seen.add(id(node))
            is_object = node.get("$") == "object"
            parts = node.get("fields", {}) if is_object else {} if "$" in node else node
            named = (key for key in parts if key.isidentifier())
            inner = in_object or is_object
            waiting += ((f"{path}.{key}", _resolved(capture, parts[key]), inner) for key in named)
    return found


def _plain(capture: Capture, node: Any, depth: int) -> Any:
    node = _resolved(capture, node)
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
                    inner = _resolved(capture, node)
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


def _resolved(capture: Capture, node: Any) -> Any:
    if isinstance(node, dict) and node.get("$") == "shared":
        index = node.get("index")
        known = isinstance(index, int) and 0 <= index < len(capture.shared)
        return capture.shared[index] if known else None  # type: ignore[index]
    return node


class _Speller:
    def __init__(self, capture: Capture, chars: int) -> None:
        self._capture, self._chars = capture, chars

    def text(self, node: Any) -> str:
        """The deepest spelling that fits, so that no late field is lost to an early one."""
        for depth in (_DEPTH, 5, 3, 2):
            text = ""
            try:
                for piece in self._pieces(node, depth, ()):
                    if len(text := text + piece) > self._chars:
                        break
                else:
                    return text
            except (AttributeError, LookupError, TypeError, ValueError):
                return "<not readable>"
        # Half a secret would not be recognised.
        return text[: self._chars].rpartition(" ")[0] + " ..."

    def _pieces(self, node: Any, depth: int, within: tuple[int, ...]) -> Iterator[str]:
        node = _resolved(self._capture, node)
        if not isinstance(node, dict | list):
            yield repr(node)
        elif isinstance(node, dict) and "text" in node and "$" in node:
            text = node["text"]
            yield (
                f"b{text!r}" if node["$"] == "bytes" else repr(text) if node["$"] == "str" else text
            )
        else:
            opening, parts, closing = self._parts(node)
            yield opening
            if parts and (depth <= 0 or id(node) in within):
                yield "..."
                parts = []
            step = _OBJECT_DEPTH if within and isinstance(node, dict) and "fields" in node else 1
            for number, (label, part) in enumerate(parts):
                yield ", " * bool(number) + label
                yield from self._pieces(part, depth - step, (*within, id(node)))
            yield closing

    def _parts(self, node: Any) -> tuple[str, list[tuple[str, Any]], str]:
        if isinstance(node, list):
            return "[", [("", it) for it in node], "]"
        if "$" not in node:
            return "{", [(f"{key!r}: ", it) for key, it in node.items()], "}"
        kind, more = node["$"], f", and {node['more']} more" if node.get("more") else ""
        name = str(node.get("class", {}).get("name", kind)).rpartition(".")[2]
        if kind == "dict":
            pairs = [(f"{_Speller(self._capture, 80).text(k)}: ", it) for k, it in node["items"]]
            return "{", pairs, more + "}"
        if kind in _BRACKETS:
            return _BRACKETS[kind][0], [("", it) for it in node["items"]], more + _BRACKETS[kind][1]
        if kind in ("missing", "class", "function"):
            return f"<{name}, not captured>" if kind == "missing" else f"<{kind} {name}>", [], ""
        unnamed = [*node.get("items", ()), *(node[it] for it in ("content", "args") if it in node)]
        named = [(f"{key}=", it) for key, it in node.get("fields", {}).items()]
        return f"{name}(", [*(("", it) for it in unnamed), *named], ")"
