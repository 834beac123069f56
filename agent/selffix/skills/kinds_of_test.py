"""Tell which language a skill's test is in, as that need not be the skill's own."""

from typing import Literal

from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.skills.registry import format_in

TestKind = Literal["module", "script", "lisp", "shell", "javascript"]
_PYTEST = regex(r"(?m)^(?:(?:async )?def test\w*\(|class (?:Test|\w+\(.*TestCase\)))")
_PYTHON = regex(r"(?m)\A#!.*python|^(?:import \w|from [\w.]+ import )")
_SHELL = regex(r"#!.*\b(?:ba|da)?sh\b")
_SHELL_CODE = regex(r'(?m)^set -[eu]|^[^`\n]*"\$\{?SELFFIX_SKILLS\}?["/]')
_JAVASCRIPT = regex(
    r"""(?m)\A#!.*node|^(?:import .*|\} )from ["']|^(?:const|let) .* = (?:require|await import)\("""
)


def kind_of_test(snapshot: Snapshot, text: str) -> TestKind:
    """Return how a test of this skill is run: as a pytest module, or as a script of some language.

    It is in the file's language, unless the text is plainly in another.
    """
    own = format_in(snapshot).name
    if _SHELL.match(text):
        return "shell"
    if own != "lisp" and _JAVASCRIPT.search(text) and not _PYTEST.search(text):
        return "javascript"
    if own in ("shell", "javascript") and not (_PYTHON.search(text) or _PYTEST.search(text)):
        return "shell" if own == "shell" or _SHELL_CODE.search(text) else "javascript"
    if _PYTEST.search(text):
        return "module"
    return "lisp" if own == "lisp" and not _PYTHON.search(text) else "script"


def template_of(kind: TestKind) -> str:
    """Return the path of the template that wraps such a test for the user's repository."""
    return f"{'python' if kind in ('module', 'script') else kind}/templates/test.j2"
