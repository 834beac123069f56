import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selffix.views.web.pages.diffs import compare

LONG = "".join(f"line{number} = {number}\n" for number in range(1, 41))


def rows(diff, *kinds):
    return [row for stretch in diff.stretches for row in stretch.rows if row.kind in kinds]


def text_of(row):
    return html.unescape(re.sub("<[^>]*>", "", row.html))


def test_only_the_changed_word_is_marked():
    diff = compare("a.py", "a = 1\nb = numbr + 1\n", "a = 1\nb = number + 1\n")
    found = [
        (row.old, row.new, re.findall("<mark>(.*?)</mark>", row.html))
        for row in rows(diff, "removed", "added")
    ]
    assert found == [(2, None, ["numbr"]), (None, 2, ["number"])]


@pytest.mark.parametrize(
    ("file", "text", "coloured"),
    [
        ("a.py", 'x = """\none\n"""\n', '<span class="string">one</span>'),
        ("a.lisp", "(defun f () :on)\n", '<span class="constant">:on</span>'),
        ("a.org", '* A\n#+BEGIN_SRC lisp\n(f "x")\n#+END_SRC\n', '<span class="string">&#34;x'),
        ("SKILL.md", "# Title\n", '<span class="name"># Title</span>'),
        ("run", "#!/bin/sh\nif true; then :; fi\n", '<span class="keyword">fi</span>'),
    ],
)
def test_each_language_is_coloured(file, text, coloured):
    assert any(coloured in row.html for row in rows(compare(file, "", text), "added"))


@pytest.mark.parametrize(
    ("char", "name"),
    [("\u202e", "U+202E"), ("\u200b", "U+200B"), ("\u3164", "U+3164"), ("\r", "CR")],
)
def test_a_hidden_character_is_spelt_out(char, name):
    [row] = rows(compare("a.py", "", f"a = 1  # b{char}c\n"), "added")
    assert text_of(row) == f"a = 1  # b{name}c"


def test_a_bom_and_crlf_that_both_versions_have_are_told_once():
    diff = compare("a.py", "\ufeffa = 1\r\nb = 1\r\n", "\ufeffa = 1\r\nb = 2\r\n")
    assert diff.kept == ["BOM", "CRLF"]
    assert list(map(text_of, rows(diff, "same", "added"))) == ["a = 1", "b = 2"]


@pytest.mark.parametrize(
    ("draft", "shown"),
    [("a = 1\r\n", "a = 1CR"), ("\ufeffa = 1\n", "BOMa = 1"), ("a = 1", "a = 1no final newline")],
)
def test_a_change_of_nothing_but_framing_shows(draft, shown):
    assert list(map(text_of, rows(compare("a.py", "a = 1\n", draft), "added"))) == [shown]


def test_a_line_with_a_finding_is_not_folded_away():
    diff = compare("a.py", LONG, LONG.replace("= 1\n", "= 0\n"), frozenset({30}))
    shown = [row.new for it in diff.stretches if not it.folded for row in it.rows if row.new]
    assert shown == [1, 2, 3, 4, *range(27, 34)]


_FILES = st.lists(st.text("ab <>&\"'(#*`\t", max_size=12), max_size=8)


@given(st.sampled_from(["a.py", "a.org", "a.md", "a.sh"]), _FILES, _FILES)
def test_the_rows_spell_both_versions_exactly(file, old, new):
    diff = compare(file, *("".join(f"{line}\n" for line in lines) for lines in (old, new)))
    assert list(map(text_of, rows(diff, "same", "removed"))) == old
    assert list(map(text_of, rows(diff, "same", "added"))) == new
