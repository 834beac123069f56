"""Find the class of a method, which a traceback leaves out."""

from functools import lru_cache

from selffix.core.records.incidents import Call, EntryPoint
from selffix.skills.catalog import Catalog
from selffix.skills.registry import format_of


def call_of(entry: EntryPoint, catalog: Catalog, *args: str) -> Call | None:
    """Return a call of the entry's method, if exactly one class of its file has that method."""
    methods = _methods(entry.file, catalog.text(entry.file) or "")
    found = [name for name in methods if name.partition(".")[2] == entry.function]
    return Call(file=entry.file, function=found[0], args=args) if len(found) == 1 else None


@lru_cache(maxsize=16)
def _methods(file: str, text: str) -> set[str]:
    definitions = format_of(file, text).outline(file, text).definitions
    return {it.name for it in definitions if it.kind == "function" and "." in it.name}
