"""A change as git's binary delta, which refers to the old file's bytes and does not quote them."""

import base64
import re
import string
import zlib
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from itertools import accumulate

_LONGEST_COPY = 0xFFFF
_LONGEST_INSERT = 0x7F
_LINE_LENGTHS = string.ascii_uppercase + string.ascii_lowercase


def binary_patch(old: str, new: str, secrets: Collection[str]) -> str:
    """Return the body of a patch that holds none of `secrets`, which must all be in `old`."""
    before, after = old.encode(), new.encode()
    steps = _steps(before, after, {secret.encode() for secret in secrets})
    delta = b"".join([_size(len(before)), _size(len(after)), *steps])
    packed, width = zlib.compress(delta), len(_LINE_LENGTHS)
    rows = (packed[at : at + width] for at in range(0, len(packed), width))
    lines = (_LINE_LENGTHS[len(it) - 1] + base64.b85encode(it, pad=True).decode() for it in rows)
    return "\n".join(["GIT binary patch", f"delta {len(delta)}", *lines, "", ""])


def _steps(old: bytes, new: bytes, secrets: set[bytes]) -> Iterator[bytes]:
    """Copy the lines that stay and the secrets in those that change, and insert the rest."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, before))]
    lines = {line for secret in secrets for line in secret.splitlines() if line}
    secret = b"|".join(map(re.escape, sorted(lines, key=len, reverse=True))) or b"(?!)"
    for kind, first, last, new_first, new_last in SequenceMatcher(
        None, before, after
    ).get_opcodes():
        if kind == "equal":
            yield from _copy(starts[first], starts[last])
            continue
        for piece in re.split(b"(%b)" % secret, b"".join(after[new_first:new_last])):
            if piece in lines:
                yield from _copy(start := old.index(piece), start + len(piece))
            else:
                yield from _insert(piece)


def _copy(start: int, end: int) -> Iterator[bytes]:
    for at in range(start, end, _LONGEST_COPY):
        size = min(end - at, _LONGEST_COPY)
        yield b"\xff" + at.to_bytes(4, "little") + size.to_bytes(3, "little")


def _insert(data: bytes) -> Iterator[bytes]:
    for at in range(0, len(data), _LONGEST_INSERT):
        piece = data[at : at + _LONGEST_INSERT]
        yield bytes([len(piece)]) + piece


def _size(size: int) -> bytes:
    """Seven bits to a byte, the lowest first. The eighth says that more follow."""
    return bytes([size]) if size < 0x80 else bytes([size & 0x7F | 0x80]) + _size(size >> 7)
