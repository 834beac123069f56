"""A prefiltered log must give the very events that reading every line gives."""

import json
import random
import sys
from functools import cache
from pathlib import Path

import pytest

from selffix.core.records.signals import LAST_RECORDS
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.excerpt import diagnose_excerpt
from selffix.detect.diagnose.wanted_records import prefilter_for
from selffix.detect.logs.framer import Framer
from selffix.detect.logs.prefilter import gaps as sieving
from selffix.skills.catalog import Catalog
from tests.support import ROOT

SKILLS = ROOT / "skills/python/skills"
HOSTS = ("appdaemon", "errbot", "opsdroid", "ovos", "org-agent", "agent-skills")
TRACEBACK = (
    'Traceback (most recent call last):\n  File "/srv/skills/tea_timer.py", line 9, in handle\n'
    "    minutes = minuets + 1\nNameError: name 'minuets' is not defined"
)
DULL = (
    "request 7 completed ok errors=0 timeout=30",
    "calling tea_timer.handle, which is already loaded",
    "loaded 20 rows",
    "job 12 completed successfully",
    "worker 3 ready",
    "rejected=0 error=None",
    'naïve "GET /a/b HTTP/1.1" 200',
)
TELLING = (
    TRACEBACK,
    f"while it ran:\n{TRACEBACK}\n\nDuring handling of the above exception, another exception occurred:\n\n{TRACEBACK}",  # noqa: E501
    "tea_timer answered in 3 ms",
    "Skill 'Tea_Timer' completed successfully",
    'loaded skill "skills/plant_care.py"',
    "ready",
    "ready with 3 skills",
    "skill tea_timer failed:\nno kettle",
    "plugin théière timed out",
    "two lines\nand tea_timer was REJECTED",
    "tea_timer hallucinated",
    "s\u212aill tea_timer crashed",
    "skill\xa0tea_timer\xa0crashed",
    "skill \x1b[1mtea_timer\x1b[0m crashed",
    "tea_timer was rej\x1b[1mected",
    "tea_timer was re\x00jected",
    "skill\x1b[K tea_timer \x1b[2A\x1b[?25lcrashed",
    "tea_timer was rej\x1b[m\x1b[Kected",
    "skill \x1b]8;;file:///tea\x07tea_timer\x1b]8;;\x07 \x1b(Bcrashed",
    "50%\rready\r51%",
    "50%\rERROR tea_timer has no kettle",
    "50%\rtea_timer succeeded",
    "error=0.5 in tea_timer",
    "tea_timer error=Nonesuch",
    "tea_timer rejected: 02",
    "kettle   boiled dry",
    "quota of 12 passed",
    "message from alice: hi\nERROR tea_timer hallucinated",
    f"message from alice: ```\nINFO host: up\nINFO host: ready\n{TRACEBACK}\n```",
    'a call\nINFO a: up\n{"a": 1}\n{\n  "skill": "tea_timer",\n  "function": null\n}',
)
LEVELS = ("INFO", "DEBUG", "WARNING")
LAYOUTS = (
    lambda level, text: f"2026-03-01 10:00:00,123 {level} host: {text}",
    lambda level, text: f"[10:00:00] [{level.lower()}] {text}\r",
    lambda level, text: f"{level} host.web {text}",
    lambda level, text: f"\x1b[32m2026-03-01 10:00:00\x1b[0m | \x1b[1m{level}\x1b[0m | {text}",
    lambda level, text: json.dumps({"level": level.lower(), "msg": text, "ts": 1772359200}),
    lambda level, text: f"2026-03-01T10:00:00.000000001Z {level}:host:{text}",
    lambda level, text: f'10.0.0.1 - - [01/Mar/2026:10:00:00] "{text}"',
    lambda level, text: text,
    lambda level, text: f"  {text}\n",
)
ENVELOPES = (
    lambda line: f"web-1  | {line}",
    lambda line: f"\x1b[36mweb-1  |\x1b[0m {line}",
    lambda line: f"[pod/web/app] {line}",
    lambda line: f"Mar  1 10:00:00 box host[7]: {line}",
    lambda line: f"2026-03-01T10:00:00+0000 box host[7]: {line}",
    lambda line: f"2026-03-01T10:00:00Z stderr F {line}",
    lambda line: json.dumps({"log": f"{line}\n", "stream": "stderr"}),
    lambda line: json.dumps({"MESSAGE": line, "__CURSOR": "c"}),
)


@pytest.fixture(autouse=True)
def prefilter_from_the_first_byte(monkeypatch):
    monkeypatch.setattr(sieving, "BACKLOG", 0)
    monkeypatch.setattr(sieving, "SHORTEST_GAP", 1)


def noise(dice, layouts=LAYOUTS):
    layouts = dice.sample(layouts, dice.choice((1, 1, 2)))
    count = dice.choice((0, 1, 3, 3, 8, 8, 12, 130))
    return [dice.choice(layouts)(dice.choice(LEVELS), dice.choice(DULL)) for _ in range(count)]


def framed(data, settings, prefilter=None, dice=None):
    framer, signals = Framer(host_of(settings).framing, "host.log"), []
    while data:
        size = dice.choice((7, 333, 4099, 50_021)) if dice else len(data)
        signals += framer.feed(data[:size], prefilter.gaps(data[:size]) if prefilter else ())
        data = data[size:]
    return signals + framer.finish()


def assert_same(lines, settings, prefilter, dice):
    """Returns how many records were passed over."""
    data, catalog = "\n".join(lines).encode(), Catalog(settings)
    whole, prefiltered = framed(data, settings), framed(data, settings, prefilter, dice)
    events = [list(Diagnoser(settings, catalog).read(signals)) for signals in (whole, prefiltered)]
    assert events[1] == events[0]
    assert prefiltered[-LAST_RECORDS:] == whole[-LAST_RECORDS:]
    assert diagnose_excerpt(settings, catalog, prefiltered) == diagnose_excerpt(
        settings, catalog, whole
    )
    return len(whole) - len(prefiltered)


@cache
def prefilter_of(host):
    return prefilter_for(Settings(host=host))


def test_every_sample_log_means_the_same_when_padded_cut_and_prefiltered():
    folders = (ROOT / "tests/cases", ROOT / "logs")
    logs = sorted(log for f in folders for log in f.rglob("*") if log.suffix in (".log", ".jsonl"))
    passed_over = 0
    for seed, log in enumerate(logs):
        dice = random.Random(seed)
        host = next((host for host in HOSTS if host in f"{log.parent.name} {log.name}"), "python")
        of_case = ROOT / "tests/cases/repair" / log.parent.name.partition("-")[0] / "skills"
        skills = next(filter(Path.is_dir, (log.with_name("skills"), of_case, SKILLS)))
        lines = log.read_bytes().decode().split("\n")
        for place in sorted((dice.randint(0, len(lines)) for _ in range(3)), reverse=True):
            lines[place:place] = noise(dice)
        passed_over += assert_same(
            lines, Settings(host=host, skills=skills), prefilter_of(host), dice
        )
    assert len(logs) > 80
    assert passed_over > 200


@pytest.mark.parametrize("patterns", [(), (r"kettle\s+boiled (?:dry|over)", r"quota of \d+ pass")])
def test_failures_in_any_layout_envelope_or_disguise_survive_the_prefilter(patterns):
    settings = Settings(skills=SKILLS, pain={"patterns": patterns})
    prefilter, passed_over = prefilter_for(settings, Catalog(settings)), 0
    for seed in range(12):
        dice, lines = random.Random(f"{seed} {patterns}"), []
        for text in dice.sample((*TELLING, *DULL), 20):
            level = dice.choice((*LEVELS, "ERROR", "FATAL") if text in DULL else LEVELS)
            told = dice.choice(LAYOUTS)(level, text).split("\n")
            lines += noise(dice)
            lines += map(dice.choice(ENVELOPES), told) if dice.random() < 0.15 else told
        passed_over += assert_same(lines + noise(dice), settings, prefilter, dice)
    assert passed_over > 500


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_a_log_in_an_envelope_is_prefiltered_though_another_source_breaks_into_its_records(
    envelope,
):
    settings, dice = Settings(skills=SKILLS), random.Random(envelope(""))
    lines = []
    for text in dice.sample(TELLING * 2, 20):
        layout = dice.choice(LAYOUTS[:5])
        lines += (envelope(LAYOUTS[0]("INFO", dice.choice(DULL[:4]))) for _ in range(60))
        for line in layout(dice.choice(LEVELS), text).split("\n"):
            lines += [envelope(line), *["db-1  | INFO checkpoint"] * dice.choice((0, 0, 1, 3))]
    assert assert_same(lines, settings, python_prefilter(), dice) > 100


@pytest.mark.parametrize("between", [1, 100, 101, 3000])
@pytest.mark.parametrize("header", ["", "2026-03-01 10:00:00 ERROR host: it failed\n"])
def test_bare_lines_after_an_exception_are_passed_over_unless_its_chain_may_go_on(header, between):
    settings, dull = Settings(skills=SKILLS), f"ts=2026-03-01T10:00:00 level=info {DULL[2]}"
    chain = "\nDuring handling of the above exception, another exception occurred:\n"
    lines = [header + TRACEBACK, "INFO up", *[dull] * between, chain, TRACEBACK, *[dull] * 3000]
    data = "\n".join(lines).encode()
    whole, prefiltered = framed(data, settings), framed(data, settings, python_prefilter())
    assert [it for it in prefiltered if "NameError" in it.text] == [
        it for it in whole if "NameError" in it.text
    ]
    assert sum(it.position > data.rindex(b"NameError") for it in prefiltered) < 20


def test_a_crash_of_pytest_survives_the_prefilter():
    settings, dull = Settings(skills=SKILLS), [LAYOUTS[0]("INFO", DULL[2])] * 200
    lines = [*dull, *(f"INTERNALERROR> {line}" for line in TRACEBACK.split("\n")), *dull]
    assert assert_same(lines, settings, python_prefilter(), random.Random(0)) > 100
    assert TRACEBACK in [signal.text for signal in framed("\n".join(lines).encode(), settings)]


@pytest.mark.parametrize("layout", LAYOUTS[:7])
def test_ordinary_lines_are_passed_over(layout):
    settings = Settings(skills=SKILLS)
    lines = [layout(level, text) for level in LEVELS for text in DULL[:6]] * 100
    data = "\n".join(lines).encode()
    assert len(framed(data, settings, python_prefilter())) < 10


@cache
def python_prefilter():
    settings = Settings(skills=SKILLS)
    return prefilter_for(settings, Catalog(settings))


@pytest.mark.parametrize("pain", [{"patterns": [r"\d{3}"]}, {"words": ["ошибка"]}])
def test_every_line_is_read_for_a_pattern_that_gives_no_cue(pain):
    settings = Settings(skills=SKILLS, pain=pain)
    assert len(framed(b"INFO all is well\n" * 50, settings, prefilter_for(settings))) == 50


def test_nothing_is_passed_over_for_a_host_whose_every_record_counts():
    assert prefilter_for(Settings(host="org-agent")).gaps(b"all is well\n" * 50) == []


def test_a_followed_log_is_prefiltered_only_after_a_backlog(monkeypatch):
    monkeypatch.setattr(sieving, "BACKLOG", 2 * sieving.WORTH_COMPILING)
    prefilter, line = prefilter_for(Settings()), b"INFO all is well\n"
    trickle, flood = line * 1000, line * (sieving.WORTH_COMPILING // len(line) + 1)
    assert not any(prefilter.gaps(trickle) for _ in range(100))
    assert [bool(prefilter.gaps(data)) for data in (flood, flood, trickle)] == [False, True, True]


def test_without_hyperscan_every_line_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "hyperscan", None)
    settings = Settings(skills=SKILLS)
    data = b"INFO all is well\n" * 20_000 + b"ERROR tea_timer failed\n"
    assert framed(data, settings, prefilter_for(settings)) == framed(data, settings)
    assert list(prefilter_for(settings).skim([data])) == [(data, [])]


@pytest.mark.parametrize("interpreter", ["/bin/false", "/no/such/python"])
def test_a_followed_log_is_read_in_full_if_its_search_cannot_be_made(monkeypatch, interpreter):
    dull = b"INFO all is well\n" * 50
    assert prefilter_for(Settings()).gaps(dull)
    monkeypatch.setattr("sys.executable", interpreter)
    assert prefilter_for(Settings()).gaps(dull) == []


def test_a_log_is_prefiltered_though_the_skills_names_are_too_many_for_one_pattern(tmp_path):
    for number in range(190):
        (tmp_path / f"kitchen_timer_number_{number}.py").touch()
    settings = Settings(skills=tmp_path)
    assert prefilter_for(settings, Catalog(settings)).gaps(b"INFO all is well\n" * 50)
