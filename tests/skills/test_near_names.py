"""Slips against names that mean something else. Run as a script, it measures a folder of code."""

import ast
import random
import sys
import sysconfig
from collections import Counter
from itertools import permutations
from pathlib import Path

import pytest
from spellchecker import SpellChecker

from selffix.skills.near_names import _uses, means_something_else
from selffix.skills.python import nodes
from selffix.skills.python.fixers.spelling import bound_names
from selffix.skills.python.source import tree_of

OTHERS = """altitude/latitude min_x/max_x x1/x2 username/surname trail/trial form/from price/prize
count/country xmin/xmax startTime/endTime lock/unlock encode/decode getuid/getgid nrows/rows
indoor_temp/outdoor_temp pos_x/pos_y width/height lat/lon value/value2 filed/field mapcar/mapcan
*min-level*/*max-level* stdin/stdout lstrip/rstrip hours/minutes humidity/humility
partname/pathname plant/planet fight/flight tier/timer"""
SAME = """minuets/minutes lenght/length reslut/result totl/total apend/append recieve/receive
userName/user_name startwith/startswith tempratur/temperature item/items temp/temperature
msg/message kwrags/kwargs min_temp/frost_temp get_sttae/get_state due/due_seconds resulr/result
old_sate/old_state set_vale/set_value tace/trace"""

LEAST_RIGHT = {"real pairs": 0.9, "swapped": 0.9, "doubled": 0.9, "dropped": 0.7, "replaced": 0.6}


def test_the_word_list_is_the_spell_checkers_own():
    words = SpellChecker().word_frequency.dictionary
    assert {word: _uses(word) for word in words} == dict(words)
    assert [_uses(word) for word in ("", "numbr", 'tea":1', "\U0010ffff", "\ud800")] == [0] * 5


@pytest.mark.parametrize("pair", [*OTHERS.split(), *SAME.split()])
def test_a_near_name_is_told_from_a_slip(pair):
    one, other = pair.split("/")
    expected = pair in OTHERS.split()
    assert means_something_else(one, other) == means_something_else(other, one) == expected


def slips_of(name):
    for at in range(1, len(name) - 1):
        before, letter, after = name[:at], name[at], name[at + 1 :]
        if letter.islower() and after[0].islower():
            yield "swapped", before + after[0] + letter + after[1:]
            yield "dropped", before + after
            yield "doubled", before + letter * 2 + after
            yield "replaced", before + chr((ord(letter) - 96) % 26 + 97) + after


def one_edit_apart(one, other):
    stubs = [{it[:at] + it[at + 1 :] for at in range(len(it) + 1)} for it in (one, other)]
    plain = [it.lower().replace("_", "").removesuffix("s") for it in (one, other)]
    return plain[0] != plain[1] and bool(stubs[0] & stubs[1])


def measure(files):
    """Two names that one function binds surely mean two things. A seeded slip surely does not."""
    pairs, names = set(), set()
    for tree in filter(None, (tree_of(file.read_text(errors="replace")) for file in files)):
        for function in (it for it in ast.walk(tree) if isinstance(it, nodes.Function)):
            bound = {name for name in bound_names(function) if len(name) >= 4}
            names |= bound
            pairs |= {it for it in permutations(sorted(bound)[:60], 2) if one_edit_apart(*it)}
    counts = Counter(("real pairs", means_something_else(*pair)) for pair in pairs)
    chance = random.Random(1)
    for name in chance.sample(sorted(names), min(len(names), 3000)):
        slips = [slip for slip in slips_of(name) if slip[1] != name]
        for kind, typed in chance.sample(slips, min(len(slips), 2)):
            counts[kind, not means_something_else(typed, name)] += 1
    return {kind: (counts[kind, True], counts[kind, False]) for kind, _ in sorted(counts)}


def test_it_holds_for_the_standard_librarys_names():
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-f]*.py"))
    for kind, (right, wrong) in measure(files).items():
        assert right / (right + wrong) > LEAST_RIGHT[kind], kind


if __name__ == "__main__":
    for kind, (right, wrong) in measure(sorted(Path(sys.argv[1]).rglob("*.py"))).items():
        print(f"| {kind} | {right} | {wrong} |")
