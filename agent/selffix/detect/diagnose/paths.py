"""Find the skill files behind the paths in a log, which may be another machine's."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from selffix.core.logtext.tracebacks import Frame

_LIBRARY = re.compile(
    r"^<|/(?:site|dist)-packages/|/lib(?:64)?/(?:python|pypy)\d|[Pp]ython[^/]*/Lib/"
)
_USUAL_FOLDERS = ("skills", "apps", "plugins")


class Place(NamedTuple):
    """A frame in a skill file."""

    file: str
    frame: Frame


class _Match(NamedTuple):
    trust: tuple[bool, ...]
    """Reasons to believe it, strongest first."""
    mount: str
    """Where the host would have the skills folder."""
    file: str


class Paths:
    def __init__(
        self,
        files: Sequence[str],
        root: Path | None = None,
        text: Callable[[str], str | None] = lambda file: None,
    ) -> None:
        self.files = files
        self.text = text
        self._roots = {root.absolute().as_posix(), root.resolve().as_posix()} if root else set()
        self._folders = {*_USUAL_FOLDERS, *(root.rpartition("/")[2] for root in self._roots)}
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        for file in files:
            self._namesakes[file.rpartition("/")[2]].append(file)
        self.places = lru_cache(maxsize=128)(self._places)

    def _places(self, frames: tuple[Frame, ...], named: str | None = None) -> list[Place]:
        """The frames that are in skill files. `named` is the file that the record speaks of.

        A host has the skills in one folder, so namesakes outside the likeliest one are its own.
        """
        matches = [(match, frame) for frame in frames if (match := self._match(frame, named))]
        if not matches:
            return []
        best, _ = max(reversed(matches), key=lambda pair: pair[0].trust)
        if not any(best.trust):
            return []
        return [Place(match.file, frame) for match, frame in matches if match.mount == best.mount]

    def file_at(self, path: str) -> str | None:
        places = self.places((Frame(path, 0, None),))
        return places[0].file if places else None

    def _match(self, frame: Frame, named: str | None) -> _Match | None:
        path = frame.path.replace("\\", "/").removeprefix("./")
        files = self._namesakes.get(path.rpartition("/")[2], [])
        for file in files:
            if (mount := path.removesuffix(f"/{file}")) in self._roots:
                return _Match((True, True, True, True), mount, file)
        if not files or _LIBRARY.search(path):
            return None
        matches = self._closest(path, files, frame, named)
        return matches[0] if len(matches) == 1 else None

    def _closest(
        self, path: str, files: list[str], frame: Frame, named: str | None
    ) -> list[_Match]:
        parts = path.split("/")
        ranked: dict[tuple[int | bool, ...], list[_Match]] = defaultdict(list)
        for file in files:
            shared = _shared_ending(parts, file.split("/"))
            whole = shared == file.count("/") + 1
            mount = parts[:-shared]
            usual = whole and bool(mount) and mount[-1] in self._folders
            shown = self._shows(file, frame)
            likely = not mount or (whole and (shared > 1 or file == named or shown is None))
            match = _Match((False, usual, bool(shown), likely), "/".join(mount), file)
            ranked[shared, usual, bool(shown), file == named, whole and bool(mount)].append(match)
        return ranked[max(ranked)]

    def _shows(self, file: str, frame: Frame) -> bool | None:
        """Whether the file has the frame's code; None if there is nothing to compare."""
        text = self.text(file)
        if text is None:
            return None
        if frame.source:
            return frame.source in text
        if frame.function and frame.function.isidentifier():
            return f"def {frame.function}(" in text
        return None


def _shared_ending(left: list[str], right: list[str]) -> int:
    pairs = list(zip(reversed(left), reversed(right), strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))
