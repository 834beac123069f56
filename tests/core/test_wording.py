import pytest

from selffix.core.wording import clauses


@pytest.mark.parametrize(
    ("parts", "joined"),
    [
        (("Check the spelling.", "it began later"), "Check the spelling; it began later"),
        (("Check the spelling.", ""), "Check the spelling."),
        (("", "it was cut...", "mend it"), "it was cut...; mend it"),
    ],
)
def test_notes_are_joined_into_one_sentence(parts, joined):
    assert clauses(*parts) == joined
