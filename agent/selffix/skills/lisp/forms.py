"""Lisp forms with their places in the source."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(slots=True)
class Form:
    kind: Literal["list", "symbol", "string", "literal", "prefix"]
    start: int
    end: int
    text: str = ""
    """A symbol in lower case, a string or literal as written, or a prefix such as `#'`."""
    items: Sequence["Form"] = ()

    @property
    def name(self) -> str:
        """A symbol without its package; a keyword keeps its colon."""
        if self.kind != "symbol":
            return ""
        return self.text if self.is_keyword else self.text.rpartition(":")[2]

    @property
    def head(self) -> str:
        return self.items[0].name if self.kind == "list" and self.items else ""

    @property
    def is_keyword(self) -> bool:
        return self.kind == "symbol" and self.text.startswith(":")

    @property
    def is_nil(self) -> bool:
        return self.name == "nil" or (self.kind == "list" and not self.items)

    @property
    def is_quoted(self) -> bool:
        return self.kind == "prefix" and self.text in ("'", "`", "#")

    def walk(self) -> Iterator["Form"]:
        """This form and all within it, in the order of the source."""
        waiting = [self]
        while waiting:
            form = waiting.pop()
            yield form
            waiting += reversed(form.items)


def digest(forms: Iterable[Form], *more: str) -> str:
    """Equal for forms that differ only in layout, comments and the case of symbols."""
    parts = [(it.text.replace("\r\n", "\n"), len(it.items)) for top in forms for it in top.walk()]
    return hashlib.sha256(repr((parts, more)).encode()).hexdigest()[:16]
