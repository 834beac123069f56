"""Read log records that are JSON objects as the text that a plain log would have held."""

import json
from functools import lru_cache

from pydantic import JsonValue
from pydantic_core import from_json

from selffix.core.logtext.headers import Header, level_name
from selffix.core.logtext.stacks import DEEPEST_GROUP, Stack, as_traceback
from selffix.core.logtext.tracebacks import CAUSE, CONTEXT, Frame

Fields = dict[str, JsonValue]

DEEP_JSON = "JSON that is nested over 200 deep; it is read as text"

_MESSAGE = ("text", "message", "msg", "event", "@message", "fields.message")
_LEVEL = ("level", "levelname", "severity", "log.level", "record.level.name", "_meta.logLevelName")
_LOGGER = ("logger", "logger_name", "name", "log.logger", "record.name", "target")
_TIME = ("time", "timestamp", "@timestamp", "asctime", "ts", "created", "record.time.timestamp")
_TRACEBACK = (
    *("exc_info", "exception", "exc_text", "stack_trace", "stacktrace", "traceback"),
    *("error.stack_trace", "error.traceback", "error.stack", "err.stack", "exception.stacktrace"),
    *("exception.traceback", "error"),
)


def parse_object(line: str) -> Fields | None:
    """Parse a line that is a JSON object. None for any other line."""
    if not line.startswith("{"):
        return None
    try:
        fields: Fields = from_json(line)
    except ValueError:
        try:
            # Python writes undecodable file names as lone surrogates, which nothing can store.
            mended = json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace")
            fields = from_json(mended)
        except (ValueError, RecursionError):
            return None
    return fields


def is_too_deep(line: str) -> bool:
    """Whether the line is JSON that nests deeper than the parser allows."""
    try:
        from_json(line)
    except ValueError as error:
        return "recursion limit" in str(error)
    return False


def header_of(fields: Fields) -> tuple[Header, JsonValue]:
    """Return the header of a JSON record, and its time stamp, which need not be text."""
    messages, levels, loggers, times, tracebacks = _keys_among(tuple(fields))
    text = _string(fields, messages) or ""
    if tracebacks:
        trace = max((_traceback(_find(fields, key)) for key in tracebacks), key=len)
        text = text if trace.strip() in text else f"{text}\n{trace}"
    level = _string(fields, levels)
    header = Header(None, level and level_name(level), _string(fields, loggers), text.strip())
    return header, next(filter(None, [_find(fields, key) for key in times]), None)


@lru_cache(maxsize=32)
def _keys_among(present: tuple[str, ...]) -> list[tuple[str, ...]]:
    """A log has few shapes of record, so the keys worth a look are worked out once for each."""
    return [
        tuple(key for key in keys if key in present or key.partition(".")[0] in present)
        for keys in (_MESSAGE, _LEVEL, _LOGGER, _TIME, _TRACEBACK)
    ]


def _find(fields: Fields, key: str) -> JsonValue:
    """A dotted key may be written flat or nested."""
    if key in fields or "." not in key:
        return fields.get(key)
    outer, _, rest = key.partition(".")
    inner = fields.get(outer)
    return _find(inner, rest) if isinstance(inner, dict) else None


def _string(fields: Fields, keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if isinstance(value := _find(fields, key), str) and value:
            return value
    return None


def _traceback(value: JsonValue) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, list):
        return ""
    lines = [line.rstrip("\n") for line in value if isinstance(line, str)]
    return "\n".join(lines or as_traceback(_chain(value)))


def _items(value: JsonValue) -> list[JsonValue]:
    return value if isinstance(value, list) else []


def _objects(value: JsonValue) -> list[Fields]:
    return [item for item in _items(value) if isinstance(item, dict)]


def _chain(stacks: JsonValue, depth: int = 0) -> list[Stack]:
    """structlog lists the last exception first; Python prints it last."""
    chain: list[Stack] = []
    link = None
    for stack in reversed(_objects(stacks)):
        if "exc_type" in stack:
            chain.append(_stack(stack, link, depth))
            link = CAUSE if stack.get("is_cause") else CONTEXT
    return chain


def _stack(stack: Fields, link: str | None, depth: int) -> Stack:
    places, message = _objects(stack.get("frames")), stack.get("exc_value")
    if isinstance(syntax := stack.get("syntax_error"), dict):
        places.append(syntax)
        message = syntax.get("msg")
    said = f"{stack['exc_type']}: {message}" if message else str(stack["exc_type"])
    members = _items(stack.get("exceptions")) if depth < DEEPEST_GROUP else []
    return Stack(
        link,
        [frame for place in places if (frame := _frame(place))],
        [said, *map(str, _items(stack.get("exc_notes")))],
        [_chain(member, depth + 1) for member in members],
    )


def _frame(place: Fields) -> Frame | None:
    """None for the entry that stands for the frames which structlog left out."""
    path, line, name = str(place.get("filename") or ""), place.get("lineno"), place.get("name")
    if not path or not isinstance(line, int):
        return None
    source = str(place.get("line") or "").strip().partition("\n")[0] or None
    is_cropped = not source and not path.startswith("<")
    return Frame(path, line, str(name) if name else None, source, is_cropped)
