"""Only a language's package, and a host's hook, may know the language's files by their names."""

import ast
from pathlib import Path

import selffix
from selffix.skills.registry import FORMATS, owner_of

SOURCE = Path(selffix.__file__).parent
LANGUAGES = [SOURCE.joinpath(*type(format).__module__.split(".")[1:-1]) for format in FORMATS]
# Masking reads settings files of many kinds, `settings.py` among them.
# The capture runs within a Python host.
EXEMPT = [*LANGUAGES, SOURCE / "hosts", SOURCE / "core/masking", SOURCE / "capture"]


def whole_strings(file):
    """Not the parts of an f-string, which makes a name, such as an exported test's."""
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in parts)
    return [node for node in constants if isinstance(node.value, str)]


def test_no_other_module_spells_a_languages_extension():
    found = [
        f"{file.relative_to(SOURCE)}:{node.lineno}"
        for file in SOURCE.rglob("*.py")
        if not any(map(file.is_relative_to, EXEMPT))
        for node in whole_strings(file)
        if node.value.startswith(".") and owner_of(f"file{node.value}")
    ]
    assert found == []
