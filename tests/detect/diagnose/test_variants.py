import random
import string
import uuid

import pytest

from tests.detect.diagnose.bench import printed


def word(chance):
    return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9)))


VALUES = {
    "uuid": lambda chance: uuid.UUID(int=chance.getrandbits(128)),
    "number": lambda chance: chance.uniform(-9, 9),
    "path": lambda chance: f"C:\\data\\{word(chance)}.csv",
    "address": lambda chance: f"{word(chance)}@{word(chance)}.test",
    "quoted": lambda chance: repr(f"{word(chance)} {word(chance)}"),
    "nested": lambda chance: {word(chance): {"a": [1]} for _ in range(chance.randint(1, 3))},
    "word": word,
    "name": lambda chance: " ".join(word(chance).title() for _ in range(chance.randint(1, 3))),
    "field": lambda chance: f"user={word(chance)}",
}


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_a_storm_of_two_faults_is_two_incidents_with_exact_counts(bench, value):
    chance = random.Random(1)
    faults = ["no forecast for {} today", "no forecast for {} today", "cannot store {}"] * 40
    lines = [f"skill weather failed: {fault.format(value(chance))}" for fault in faults]
    assert [incident.count for incident in bench.incidents(*lines)] == [80, 40]


def test_a_storm_too_large_to_hold_keeps_its_count(bench):
    chance = random.Random(2)
    records = (bench.record(error=f"no lamp in {word(chance)}") for _ in range(1100))
    assert [incident.count for incident in bench.incidents(*records)] == [1100]


def test_a_few_messages_that_differ_in_a_word_are_different_faults(bench):
    lines = [f"skill weather failed: cannot read the {it}" for it in ("cache", "reply", "config")]
    assert len(bench.incidents(*lines)) == 3


@pytest.mark.parametrize(
    "errors",
    [
        ("ValueError: too many values to unpack", "ValueError: invalid literal for int()"),
        ("OperationalError: no such table: a", "OperationalError: no such column: b"),
    ],
)
def test_two_faults_on_one_line_stay_apart(bench, errors):
    frame = ("/srv/skills/weather.py", "handle", "a, b = work(text)")
    assert len(bench.incidents(*(printed(frame, error=error) for error in errors))) == 2
