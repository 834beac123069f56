"""Read whole logs once, from start to end."""

import codecs
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from selffix.core.errors import UsageError
from selffix.core.logtext.times import merge_by_time
from selffix.core.records.signals import Cursor, Signal
from selffix.core.regexes import regex
from selffix.core.settings.hosts import Framing
from selffix.detect.logs.database import database_of, is_database
from selffix.detect.logs.file_names import STDIN, expand, successors
from selffix.detect.logs.files import open_at_once
from selffix.detect.logs.framer import LONGEST_BLOCK, Framer
from selffix.detect.logs.lines import looks_binary, looks_like_calls
from selffix.detect.logs.prefilter.gaps import Prefilter
from selffix.detect.logs.rows import RowFollower

if TYPE_CHECKING:
    from selffix.detect.logs.good_calls import GoodCall

Warn = Callable[[str], None]
Records = Iterable["Signal | GoodCall"]

_CHUNK_BYTES = 2 * 1024 * 1024
"""Shared among the logs that are open."""
_GZIP_MAGIC = b"\x1f\x8b"

_ARRAY_START = regex(rb'(?:\xef\xbb\xbf)?\s*\[\s*\{\s*"')


class _Cuts(NamedTuple):
    """A block that rotation has split is read whole, with the file in which it begins."""

    taken: int = 0
    """So many of this file's first bytes are the rest of an older one's block."""
    rest: bytes = b""
    """The lines of the next file that end this one's."""


def read_excerpts(
    patterns: Sequence[str],
    framing: Framing,
    prefilter: Prefilter | None = None,
    warn: Warn | None = None,
) -> Iterator["Signal | GoodCall"]:
    """Yield the records of files (also gzipped), databases, globs and `-` (stdin), by time.

    A `prefilter` that may leave records out also has most good calls come as a `GoodCall`.
    Raises UsageError for a log that is missing, unreadable, damaged or not text.
    """
    return chain.from_iterable(_batches(patterns, framing, prefilter or Prefilter(), warn))


def _batches(
    patterns: Sequence[str], framing: Framing, prefilter: Prefilter, warn: Warn | None
) -> Iterator[Records]:
    logs, most = _named(patterns), open_at_once()
    cuts = _cuts(logs, framing)
    for first in range(0, len(logs), most):
        batch = logs[first : first + most]
        readers: list[Records] = []
        for log in batch:
            if is_database(log):
                readers.append(_rows(log, framing, prefilter))
                continue
            chunks = _arrays_as_lines(log, _as_utf8(_chunks(log, _CHUNK_BYTES // len(batch))))
            taken, rest = cuts.get(log, _Cuts())
            by_chunk = _read(log, Framer(framing, log), chunks, rest, prefilter, warn)
            readers.append(_from(taken, chain.from_iterable(by_chunk)))
        yield merge_by_time(readers)


def _named(patterns: Sequence[str]) -> list[str]:
    logs: dict[str, str] = {}
    for pattern in patterns:
        names = expand(pattern)
        if not names:
            raise UsageError("log-missing", f"No log matches {pattern}: check the pattern.")
        for name in (database_of(name) or name for name in names):
            logs.setdefault(os.path.realpath(name), name)
    return list(logs.values())


def _cuts(logs: Sequence[str], framing: Framing) -> dict[str, _Cuts]:
    """A copy of a file loses the same lines as the file, or it would not be known for a copy."""
    newer = successors(logs) if framing.block_end else {}
    starts = {log: _rest_of_block(log, framing) for log in logs if newer}
    rests = {log: starts[successor] for log, successor in newer.items()}
    moved = set(rests.values())
    return {
        log: _Cuts(len(start) if start in moved else 0, rests.get(log, b""))
        for log, start in starts.items()
    }


def _rest_of_block(log: str, framing: Framing) -> bytes:
    with suppress(OSError, EOFError, zlib.error):  # It is reported when the log is read.
        if log != STDIN and Path(log).is_file():  # A pipe can be read only once.
            start = next(_as_utf8(_chunks(log, LONGEST_BLOCK)), b"")
            rest = Framer(framing).rest_of_block(start)
            return b"" if rest.endswith(b"\r") else rest  # All its records have one position.
    return b""


def _from(position: int, records: Records) -> Records:
    if not position:
        return records
    return (it for it in records if not isinstance(it, Signal) or it.position >= position)


def _rows(log: str, framing: Framing, prefilter: Prefilter) -> Iterator[Signal]:
    try:
        yield from RowFollower(Cursor(log=log), framing.databases, prefilter.sieve).read_all()
    except OSError as error:
        message = f"The database {log} cannot be read. {error.strerror}."
        raise UsageError("log-unreadable", message) from error


def _read(
    log: str,
    framer: Framer,
    chunks: Iterator[bytes],
    rest: bytes,
    prefilter: Prefilter,
    warn: Warn | None,
) -> Iterator[Records]:
    try:
        for data, gaps in prefilter.skim(chunks):
            if framer.end == 0 and looks_binary(data):
                message = f"The log {log} is binary, not text: give a text log, plain or gzipped."
                raise UsageError("log-binary", message)
            if prefilter.is_choosy and looks_like_calls(data):
                from selffix.detect.logs.good_calls import read_calls

                yield read_calls(framer, data)
            else:
                yield framer.feed(data, gaps)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(log, error) from error
    yield framer.finish(rest)
    if warn:
        for warning in framer.warnings():
            warn(warning)


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(chunks, b"")
    whole = chain([first], chunks)
    if not first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from whole  # To decode it all would take longer than to prefilter it.
    else:
        yield from map(str.encode, codecs.iterdecode(whole, "utf-16", errors="replace"))


def _chunks(log: str, size: int) -> Iterator[bytes]:
    with ExitStack() as stack:
        raw = sys.stdin.buffer if log == STDIN else stack.enter_context(Path(log).open("rb"))
        buffered = io.BufferedReader(cast(io.RawIOBase, raw))
        stack.callback(buffered.detach)  # or it would close stdin
        zipped = buffered.peek(2).startswith(_GZIP_MAGIC)
        file = stack.enter_context(gzip.GzipFile(fileobj=buffered)) if zipped else buffered
        while chunk := file.read(size):
            yield chunk


def _unreadable(log: str, error: Exception) -> UsageError:
    if isinstance(error, FileNotFoundError):
        return UsageError("log-missing", f"The log {log} does not exist: check the path.")
    if isinstance(error, IsADirectoryError):
        cure = f"name a file in it, or a glob such as '{Path(log, '*.log')}'"
        return UsageError("log-unreadable", f"The log {log} is a folder: {cure}.")
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.strerror}. Check its path and permissions"
        return UsageError("log-unreadable", f"The log {log} cannot be read: {cause}.")
    return UsageError("log-damaged", f"The log {log} is a damaged gzip ({error}): copy it again.")


def is_json_array(start: bytes) -> bool:
    """Whether a log that begins with these bytes is a JSON array of records."""
    return bool(_ARRAY_START.match(start))


def _arrays_as_lines(log: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Pass a log on, with each record of the arrays that it begins with on a line of its own."""
    first = next(chunks, b"")
    if not is_json_array(first):
        yield from chain([first], chunks)
        return
    text, at = b"".join([first, *chunks]).decode("utf-8-sig", "replace").lstrip(), 0
    while is_json_array(text[at : at + 1000].encode()):
        try:
            records, at = json.JSONDecoder().raw_decode(text, text.index("[", at))
        except (ValueError, RecursionError) as error:
            message = f"The log {log} is a JSON array that is damaged or cut short ({error})."
            raise UsageError("log-damaged", f"{message} Save it again.") from error
        yield "".join(f"{json.dumps(record)}\n" for record in records).encode()
    yield text[at:].encode()
