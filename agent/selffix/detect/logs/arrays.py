"""Read records that were saved as one JSON array."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from selffix.core.errors import UsageError

_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*\[\s*\{\s*"')


def is_array(start: bytes) -> bool:
    return bool(_OPENING.match(start))


def as_lines(log: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Pass a log on, with each record of the arrays that it begins with on a line of its own."""
    first = next(chunks, b"")
    if not is_array(first):
        yield from chain([first], chunks)
        return
    text, at = b"".join([first, *chunks]).decode("utf-8-sig", "replace").lstrip(), 0
    while is_array(text[at : at + 1000].encode()):
        try:
            records, at = json.JSONDecoder().raw_decode(text, text.index("[", at))
        except (ValueError, RecursionError) as error:
            message = f"The log {log} is a JSON array that is damaged or cut short ({error})."
            raise UsageError("log-damaged", f"{message} Save it again.") from error
        yield "".join(f"{json.dumps(record)}\n" for record in records).encode()
    yield text[at:].encode()
