import json

import pytest

from tests.detect.diagnose.bench import printed

CRASH = printed(("/srv/skills/weather.py", "handle", "return a / b"))
STAMP = "2026-03-01 10:00:00,000"
MESSAGES = (
    "the weather skill hallucinated again lol",
    "skill weather failed: ERROR timeout",
    "loaded skill weather",
    "weather answered",
    CRASH,
    f"I got this\n{CRASH}\nany idea?",
    f"```\n{CRASH}\n{CRASH}\n```",
    "hi\nERROR skill weather failed\nINFO ready",
    f"from the log:\n2026-02-27 09:00:00,000 ERROR host: skill weather failed\n{CRASH}",
)
LAYOUTS = (
    "INFO chat: message from alice: {}",
    "INFO chat: alice: {}",
    "INFO irc: [#help] <alice> {}",
    "INFO bot: Received message from @alice:example.org in #help: {}",
    "INFO bot: Sending reply to 42: {}",
    "INFO bot: alice said: {}",
    "INFO client: :alice!a@example.org PRIVMSG #help :{}",
    "INFO agent: user: {}",
    "INFO telegram: [alice] {}",
    "INFO bot: message user=U1 channel=C1 text={}",
    'INFO bot: got message "{}"',
    "DEBUG bot: incoming message: {}",
    "WARNING bot: unmatched utterance: {}",
    "INFO bot: Event telegram_text: {{'text': {!r}, 'user_id': 1}}",
    "INFO bot: inbound user=alice msg={!r}",
)
OBJECTS = (
    ("text", {"event": "message_received"}),
    ("text", {"user": "alice"}),
    ("message", {"direction": "out"}),
    ("message", {"logger": "chat", "user": "alice"}),
    ("content", {"message": "got one", "role": "user"}),
)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_logged_message_is_no_event(bench, layout):
    assert [it for it in MESSAGES if bench.events_in(f"{STAMP} {layout.format(it)}\n")] == []


@pytest.mark.parametrize(("key", "fields"), OBJECTS)
def test_a_message_in_a_json_field_is_no_event(bench, key, fields):
    logs = {it: json.dumps({"level": "info", **fields, key: it}) for it in MESSAGES}
    assert [it for it, log in logs.items() if bench.events_in(log)] == []


@pytest.mark.parametrize(
    ("host", "layout"),
    [
        ("errbot", STAMP + " DEBUG    errbot.core    *** text = {}"),
        ("errbot", STAMP + ' INFO     errbot.core    Processing command "a" with parameters "{}"'),
        ("errbot", STAMP + " INFO     errbot.plugins.Weather    Heard @admin: {}"),
        ("appdaemon", "2026-03-01 10:00:00.000000 INFO weather: Received message from 1: {}"),
        ("opsdroid", STAMP + " DEBUG opsdroid.core Parsing input: <Message(text={})>."),
        ("ovos", "2026-03-01 10:00:00.000 - audio - service:speak:1 - INFO - Speak: {}"),
        ("hermes", STAMP + " INFO gateway.run: inbound message: user=alice msg={!r}"),
        ("org-agent", "TELEGRAM: Received message from 1: {!r}"),
    ],
)
def test_a_hosts_own_record_of_a_message_is_no_event(bench, host, layout):
    assert [it for it in MESSAGES if bench.events_in(layout.format(it), host=host)] == []


@pytest.mark.parametrize(
    "log",
    [
        f"{STAMP} INFO host: {CRASH}",
        f"{STAMP} INFO host: error while handling message from alice:\n{CRASH}",
        f"{STAMP} INFO chat: message from alice: !rain Oslo\n{CRASH}",
        f"{STAMP} INFO host: weather said:\n{CRASH}",
        f"{STAMP} INFO bot: [weather] skill weather hallucinated a city",
        f"{STAMP} INFO host: [main] calling weather\n{CRASH}",
        f"{STAMP} INFO chat: message from alice: why\nException in thread Thread-1:\n{CRASH}",
        f"{STAMP} INFO chat: message from alice: ```\n{STAMP} ERROR host: oops\n{CRASH}",
        f"{STAMP} INFO chat: message from alice: help\nERROR:    Exception in ASGI app\n{CRASH}",
        f"{STAMP} INFO chat: skill weather hallucinated a city",
        f"{STAMP} INFO host: reply to alice was REJECTED by skill weather: too long",
        f"{STAMP} INFO host: utterance 'rain in Oslo' REJECTED by skill weather",
        f'{STAMP} INFO host: skill=weather msg="hallucinated a city"',
        f"{STAMP} INFO host: handling message 42:\n{CRASH}",
        json.dumps({"level": "info", "message": CRASH, "role": "worker"}),
        f"{STAMP} INFO host: KeyError on message from alice:\n{CRASH}",
        f"user: rain in Oslo?\n{CRASH}",
        json.dumps({"level": "info", "text": "hi", "user": "alice", "exc_info": CRASH}),
        json.dumps({"level": "error", "message": CRASH, "user": "alice"}),
    ],
)
def test_what_the_host_reports_beside_chat_counts(bench, log):
    assert [it.file for it in bench.incidents_in(log)] == ["weather.py"]


@pytest.mark.parametrize(
    "record",
    [
        f"{STAMP} INFO chat: message from alice: hey\n{CRASH}",
        f"{STAMP} INFO chat: message from alice: rain in Oslo?\n{CRASH}",
        f"{STAMP} INFO bot: [alice] hey\n{CRASH}",
        f"{STAMP} INFO bot: [alice] the weather skill hallucinated",
        json.dumps({"level": "info", "message": "weather hallucinated", "user": "alice"}),
    ],
)
def test_what_may_be_chat_counts_only_when_it_keeps_coming(bench, record):
    found = [[it.file for it in bench.incidents_in(f"{record}\n" * times)] for times in (2, 3)]
    assert found == [[], ["weather.py"]]


def test_a_traceback_within_what_may_be_a_message_never_counts(bench):
    record = json.dumps({"level": "info", "message": f"hey\n{CRASH}", "user": "alice"})
    assert bench.events_in(f"{record}\n{STAMP} INFO bot: [alice] {CRASH}\n" * 5) == []


def test_a_configured_pattern_counts_in_the_hosts_words_but_not_in_chat(bench):
    pain = {"patterns": [r"response from (?P<skill>\w+): empty"]}
    line = "response from weather: empty"
    logs = f"INFO host: {line}", f"INFO host: alice said: {line}"
    assert [len(bench.events_in(log, pain=pain)) for log in logs] == [1, 0]


def test_a_traceback_in_the_message_of_a_failed_errbot_command_is_not_its_cause(bench):
    pasted = CRASH.replace("ZeroDivisionError", "NameError")
    record = f'An error happened while processing a message ("!rain {pasted}\n"): {CRASH}\n"'
    found = bench.incidents_in(f"{STAMP} ERROR    errbot.core    {record}\n{CRASH}", host="errbot")
    assert [it.error_type for it in found] == ["ZeroDivisionError"]
