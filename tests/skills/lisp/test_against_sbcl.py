import random
import subprocess
from importlib.resources import files
from pathlib import Path

from selffix.skills.lisp import org
from selffix.skills.lisp.format import LispFormat
from tests.support import lisp_slips as slips

HERE = Path(__file__).parent
DEBRIS = [
    *("(", ")", '"', "\\", "|", ",", "`", "'", ";", ":", "::", ".", " . ", " ... ", "#", ",@"),
    *("#|", "|#", "#.", "#+", " #+nil ", " #-sbcl ", "#'", "#\\", " #\\Spce ", " #\\( ", "[", "]"),
    *(" #(1 2) ", " #xZ ", " #<a> ", " #:a ", ' #p"a" ', " a:b:c ", " a: ", " 1/0 ", " |a (b| "),
]


def add_debris(text, rng):
    block = rng.choice(org.blocks(slips.FILE, text))
    at = block.start + rng.randrange(len(block.code) - 1)
    return slips.put(text, at, at, rng.choice(DEBRIS))


def drop_a_character(text, rng):
    block = rng.choice(org.blocks(slips.FILE, text))
    at = block.start + rng.randrange(len(block.code) - 1)
    return slips.put(text, at, at + 1)


def sbcl(script, *arguments):
    command = ["sbcl", "--script", HERE / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_parse_agrees_with_the_reader_of_sbcl(tmp_path):
    rng = random.Random(3)
    mutations = [*slips.SHARES, slips.lose_any_quote, drop_a_character, *[add_debris] * 9]
    chosen = rng.choices(mutations, k=900)
    texts = {mutate(rng.choice(slips.SKILLS), rng): mutate for mutate in chosen}
    paths = [tmp_path / f"{number}.lisp" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(org.code_of(slips.FILE, text))
    verdicts = sbcl("reads.lisp", *paths).split()
    flagged = {"broken": [], "reads": []}
    for text, verdict in zip(texts, verdicts, strict=True):
        # Prose that reads and quotes that pair up again are faults, though no reader sees them.
        if verdict == "broken" or texts[text] not in (slips.lose_quotes, slips.lose_end_marker):
            flagged[verdict].append(bool(LispFormat().parse(slips.FILE, text, slips.SETTINGS)))
    print({verdict: (sum(flags), len(flags)) for verdict, flags in flagged.items()}, len(texts))
    assert min(map(len, flagged.values())) > 150
    assert sum(flagged["broken"]) >= 0.97 * len(flagged["broken"])
    assert sum(flagged["reads"]) < 0.01 * len(flagged["reads"])


def test_the_table_of_operators_is_that_of_sbcl():
    def names(table):
        return [(row.split()[0], row.endswith(" macro")) for row in table.splitlines()]

    shipped = files("selffix.skills.lisp").joinpath("standard.txt").read_text()
    assert names(shipped) == names(sbcl("standard.lisp"))
