from hosting import autodoc, pages
from inputs import SURVEY

COUNTING = """
from collections.abc import Iterator

def count() -> Iterator[int]:
    "Count up.\\n\\n:yields: Each number."
"""
LISTING = """
def listed() -> list[int]:
    "List them.\\n\\n:yields: Each number."
"""
built = pages(
    autodoc("sphinx_autodoc_typehints", survey=SURVEY, counting=COUNTING, listing=LISTING)
)
assert "Each depth." in built["survey"] and '"str"' in built["survey"], built
assert "Each number." in built["counting"] and "Return type" not in built["counting"], built
assert "Return type" in built["listing"], built
