"""Heaps of data such as lie beside skills. Each function fills the folder that it is given."""

import json
import random
import struct
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

BYTES, IMAGES = 75_000_000, 20_000
_WORDS = "harbour tide north rain wind parcel ferry late early east pier cargo fog tonne".split()  # noqa: SIM905
_Row = tuple[int, str, float]
_LINES: dict[str, Callable[[_Row], str]] = {
    "json": lambda row: json.dumps(dict(zip(("id", "note", "rate"), row, strict=True))) + ",",
    "csv": lambda row: "{},{},{}".format(*row),
    "yaml": lambda row: "- id: {}\n  note: {}\n  rate: {}".format(*row),
    "md": lambda row: "- **{}**: {}, at {}.".format(*row),
}


def one_file(name: str) -> Callable[[Path], None]:
    def fill(folder: Path) -> None:
        kind, chance = name.rpartition(".")[2], random.Random(name)
        content = _text(kind, BYTES, chance) if kind in _LINES else chance.randbytes(BYTES)
        _write(folder / name, content)

    return fill


def texts(*kinds: str) -> Callable[[Path], None]:
    """Files of 100 to 300 kB."""

    def fill(folder: Path) -> None:
        chance, room, count = random.Random(0), BYTES, 0
        while room > 0:
            kind, size = kinds[count % len(kinds)], chance.randrange(100_000, 300_000)
            _write(folder / f"part{count}.{kind}", _text(kind, size, chance))
            room, count = room - size, count + 1

    return fill


def images(folders: int) -> Callable[[Path], None]:
    def fill(folder: Path) -> None:
        chance = random.Random(0)
        for n in range(IMAGES):
            below = f"{n % folders // 20}/{n % folders}" if folders > 1 else ""
            _write(folder / below / f"tile{n}.png", _png(chance))

    return fill


def installed(folder: Path) -> None:
    """What npm, pip and git leave."""
    chance = random.Random(0)
    for place in ("node_modules/{}/{}.js", ".venv/lib/{}/{}.py", ".git/objects/{}/{}"):
        for n in range(IMAGES // 3):
            _write(folder / place.format(n % 200, n), _text("md", BYTES // IMAGES, chance))


def _text(kind: str, size: int, chance: random.Random) -> bytes:
    lines = _lines(kind)
    body = "\n".join(chance.choices(lines, k=size // (len(lines[0]) + 1)))
    return (f"[\n{body.rstrip(',')}\n]\n" if kind == "json" else f"{body}\n").encode()


@cache
def _lines(kind: str) -> list[str]:
    """The first is of the mean length."""
    chance = random.Random(kind)
    rows = ((n, " ".join(chance.sample(_WORDS, 6)), round(chance.random(), 4)) for n in range(5000))
    lines = sorted(map(_LINES[kind], rows), key=len)
    return [lines[len(lines) // 2], *lines]


def _png(chance: random.Random) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    pixels = b"".join(b"\0" + chance.randbytes(96) for _ in range(32))
    head = b"IHDR" + struct.pack(">IIBBBBB", 32, 32, 8, 2, 0, 0, 0)
    parts = head, b"IDAT" + zlib.compress(pixels, 0), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
