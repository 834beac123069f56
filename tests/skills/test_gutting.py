import pytest

from selffix.core.settings import Settings
from selffix.skills.gutting import is_gutted
from tests.support.site import Beats

HEAD = "---\nname: tally\ndescription: Adds up.\n---\n# Tally\n\n"
STEPS = "".join(f"{n}. Check column {n} of the sheet, and add it to the sum.\n" for n in range(20))
SKILL = f"{HEAD}Run `python3 scripts/tally.py N...`.\n\n{STEPS}"
PYTHON = """import sys


def main(words):
    numbers = []
    for word in words:
        numbers.append(int(word.replace(",", "")))
    total = sum(numbers)
    print(total)


if __name__ == "__main__":
    main(sys.argv[1:])
"""
SHELL = (
    '#!/bin/sh\nset -e\ntotal=0\nfor n in "$@"; do\n  total=$((total + n))\ndone\necho "$total"\n'
)
NODE = """const words = process.argv.slice(2);
const numbers = words.map((word) => Number(word.replace(",", "")));
console.log(numbers.reduce((total, number) => total + number, 0));
"""
NOTE = "I will reword the first step later.\n"
FILES = {
    SKILL: "tally/SKILL.md",
    PYTHON: "tally/scripts/tally.py",
    SHELL: "tally/tally.sh",
    NODE: "tally/tally.js",
}

EDITS = [
    *((before, after, True) for before in FILES for after in ("", "\n", NOTE, f"# {NOTE}")),
    (SKILL, HEAD, True),
    (SKILL, HEAD + NOTE, True),
    (SKILL, f"{HEAD}Run `scripts/tally.py`.\n\n(The rest is unchanged.)\n", True),
    (SKILL, f"{HEAD}Run `python3 scripts/tally.py N...`.\n", False),
    (
        SKILL,
        f"{HEAD}{'Take every figure that the user gives, and say what they come to. ' * 3}",
        False,
    ),
    (SKILL, f"{SKILL}\nTODO: say more.\n", False),
    (SKILL, SKILL.removeprefix(HEAD), False),
    (PYTHON, '"""Adds up."""\nimport sys\n', True),
    (PYTHON, 'def main():\n    pass\n\n\nif __name__ == "__main__":\n    main()\n', True),
    (PYTHON, "import sys\n\ndef main(words):\n    pass\n\nmain(sys.argv[1:])\n", True),
    (PYTHON, 'print("Moved elsewhere")\n', True),
    (PYTHON, PYTHON[:30], True),
    (PYTHON, "deprecated\n", True),
    (NODE, f"// ... existing code ...\n{NODE.splitlines()[2]}\n", True),
    (NODE, f"// ... other words are left as they are\n{NODE}", False),
    (PYTHON, "import sys\n\nprint(sum(map(int, sys.argv[1:])))\n", False),
    (PYTHON, "from adding import main\n\nmain()\n", False),
    (PYTHON, PYTHON.replace("words:", "words"), False),
    (SHELL, '#!/bin/sh\necho "not yet"\nexit 1\n', True),
    (NODE, 'throw new Error("Later");\n', True),
    (NODE, 'require("./adding").main();\n', False),
    (SHELL, '#!/bin/sh\nexec python3 tally.py "$@"\n', False),
]


@pytest.mark.parametrize(("before", "after", "gutted"), EDITS, ids=range(len(EDITS)))
def test_a_note_or_a_stub_is_told_from_a_rewrite(before, after, gutted):
    assert is_gutted(FILES[before], before, after, Settings()) == gutted


@pytest.fixture
def beats(site, model):
    site.use(model)
    site.configure(host="hermes")
    for text, file in FILES.items():
        site.write(file, text)
    return Beats(site)


@pytest.mark.parametrize("text", FILES, ids=FILES.values())
@pytest.mark.parametrize("left", [NOTE, ""], ids=["note", "empty"])
def test_a_gutted_file_is_offered_its_last_version_and_no_model_is_asked(
    site, beats, model, text, left
):
    site.write(FILES[text], left)
    (proposal,) = beats.until(site.pending)
    assert (proposal["source"], proposal["content"], model.requests) == ("revert", text, [])
    site.json("approve", proposal["id"])
    assert site.read(FILES[text]) == text


def test_a_shortening_is_no_incident(site, beats):
    site.write(FILES[SKILL], f"{HEAD}Run `python3 scripts/tally.py N...`.\n")
    beats.beat()
    assert site.incidents() == []


def test_the_incident_ends_when_the_file_is_written_anew(site, beats):
    site.write(FILES[SKILL], NOTE)
    beats.until(site.pending)
    site.write(FILES[SKILL], SKILL.replace("Check", "Read"))
    beats.until(lambda: not site.incidents())
    assert site.pending() == []


def test_a_stub_that_was_meant_is_not_offered_its_past_again(site, beats):
    site.write(FILES[SKILL], HEAD + NOTE)
    site.json("reject", beats.until(site.pending)[0]["id"], "--reason", "It is meant so.")
    site.write(FILES[SKILL], f"{HEAD}Later.\n")
    beats.beat()
    assert site.pending() == []
