import pytest

from tests.detect.diagnose.bench import Bench, printed

APP = "class App:\n    def tick(self, *args, **kwargs):\n        return 1 / 0\n"
PLUGIN = "class Plugin:\n    def add_up(self, msg, args):\n        return 1 / 0\n"


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.write({"app.py": APP, "apps.yaml": "a: {module: app, class: App}", "sums.py": PLUGIN})
    return bench


def given(incidents):
    [incident] = incidents
    return [(call.file, call.function, call.args, call.kwargs) for call in incident.inputs]


def block(details):
    return (
        "=====  App.tick for a  =====\nStateCallbackFail: State callback failed for 'x' from 'a'\n"
        f"{details}\n  ZeroDivisionError: division by zero\n"
        '    File "/conf/apps/app.py", line 3, in tick\n      return 1 / 0\n' + "=" * 75
    )


@pytest.mark.parametrize(
    ("details", "args", "kwargs"),
    [
        ("  args: ('light.x', 'state', None, 'on')", ("light.x", "state", None, "on"), {}),
        ("  args: ({'n': -1.5},)", ({"n": -1.5},), {}),
        ('  kwargs: {\n      "a": {\n          "b": null\n      }\n  }', (), {"a": {"b": None}}),
        ("  args: ('e', {})\n  kwargs: {\n      \"on\": true\n  }", ("e", {}), {"on": True}),
    ],
)
def test_appdaemon_logs_a_callbacks_arguments(bench, details, args, kwargs):
    incidents = bench.incidents(block(details), host="appdaemon")
    assert given(incidents) == [("app.py", "App.tick", args, kwargs)]


@pytest.mark.parametrize(
    "details",
    [
        "  args: ('e', {'at': datetime.datetime(2026, 1, 1)})",
        "  args: (len('code'),)",
        "  args: ({1: 'a key that JSON would change'},)",
        "  args: ({1, 2}, b'x')",
        "  args: ('cut short",
        "  args: 5",
        '  kwargs: {\n      "then": "<function f at 0x7f00>"\n  }',
        "  args: ('e', {})\n  kwargs: {\n      \"cut\": ",
    ],
)
def test_arguments_that_are_not_plain_data_are_not_replayed(bench, details):
    assert given(bench.incidents(block(details), host="appdaemon")) == []


@pytest.mark.parametrize(
    ("commands", "body", "parameters"),
    [
        ([("add_up", "1 0")], "!add up 1 0", "1 0"),
        ([("add_up", "1 0"), ("add_up", "0"), ("other", "1 0")], "!add_up 1 0", "1 0"),
        ([("add_up", "")], "!add up", ""),
        ([("sum", 'a "b"')], 'bot: sum a "b"', 'a "b"'),
        ([("add_up", "what is 1 and 0")], "!what is 1 and 0", "what is 1 and 0"),
        ([], "!add up 1\n0", "1\n0"),
        ([], "!sum 1 0", None),
    ],
)
def test_errbot_logs_a_commands_parameters(bench, commands, body, parameters):
    said = [
        bench.signal(f'Processing command "{name}" with parameters "{text}" from @admin', "INFO")
        for name, text in commands
    ]
    traceback = printed(("/srv/skills/sums.py", "add_up", "return 1 / 0"))
    failed = f'An error happened while processing a message ("{body}"): {traceback}'
    wanted = [] if parameters is None else [("sums.py", "Plugin.add_up", (body, parameters), {})]
    assert given(bench.incidents(*said, failed, host="errbot")) == wanted
