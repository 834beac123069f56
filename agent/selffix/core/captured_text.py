"""Spell a capture's tagged JSON much as Python would, for people and for a model."""

import re
from collections.abc import Iterator
from typing import Any

from selffix.core.captured_values import DEPTH, resolved
from selffix.core.records.captures import Capture, CapturedFrame
from selffix.core.records.incidents import Incident

_BRACKETS = {"tuple": "()", "set": "{}", "frozenset": "{}", "list": "[]", "deque": "[]"}
_OBJECT_DEPTH = 3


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


class _Speller:
    def __init__(self, capture: Capture, chars: int) -> None:
        self._capture, self._chars = capture, chars

    def text(self, node: Any) -> str:
        """The deepest spelling that fits, so that no late field is lost to an early one."""
        for depth in (DEPTH, 5, 3, 2):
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
        node = resolved(self._capture, node)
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
