import pytest

from selffix.detect.diagnose.failures import failure_in
from tests.detect.diagnose.bench import printed


@pytest.mark.parametrize(
    ("body", "kind", "repairable"),
    [
        ("raise ValueError('x must be positive')", "rejection", False),
        ("int('connection refused')", "runtime", True),
        ("{}['rate limit']", "runtime", True),
        ("raise RuntimeError('boom')", "runtime", True),
        ("raise NotImplementedError", "runtime", True),
        ("eval('1 +')", "runtime", True),
        ("raise TimeoutError", "timeout", True),
        ("import os; os.environ['SELFFIX_NO_SUCH_KEY']", "environment", False),
        ("raise OSError(28, 'No space left on device')", "environment", False),
        ("raise RuntimeError('down') from ConnectionResetError()", "environment", False),
        ("raise RuntimeError('API key expired')", "environment", False),
        ("raise RuntimeError('401: bad token')", "environment", False),
        ("raise Exception('Invalid token')", "environment", False),
        ("raise type('AuthError', (Exception,), {})('no')", "environment", False),
        ("raise PermissionError('401 Unauthorized: invalid API key')", "environment", False),
        ("raise ValueError('Invalid API key')", "environment", False),
        ("raise RuntimeError('401 rows are left')", "runtime", True),
        ("raise RuntimeError(\"invalid token '+'\")", "runtime", True),
        ("raise RuntimeError('invalid token at column 3')", "runtime", True),
        ("def parse(): raise RuntimeError('invalid token')\n    parse()", "runtime", True),
        ("import xml.dom.minidom as m; m.parseString('<&')", "runtime", True),
        ("raise RuntimeError('refusing to delete /: not allowed')", "rejection", False),
        ("class A(ValueError): pass\n    class B(A): pass\n    raise B('no')", "rejection", False),
        ("class Broken(Exception): pass\n    raise Broken('no')", "runtime", True),
        ("raise TimeoutError('timed out connecting to api.test:443')", "environment", False),
        (
            "import socket; a, b = socket.socketpair(); a.settimeout(0.001)\n"
            "    with a, b: a.recv(1)",
            "environment",
            False,
        ),
        ("return (", "syntax", True),
    ],
)
def test_the_kind_of_a_real_failure(bench, body, kind, repairable):
    [incident] = bench.incidents(bench.crash(f"def handle():\n    {body}\n"))
    assert (incident.file, incident.kind, incident.repairable) == ("weather.py", kind, repairable)
    assert (incident.advice is None) == repairable


def test_a_bug_in_the_handler_of_a_network_error_is_repairable(bench):
    source = "def handle():\n  try:\n    raise ConnectionError\n  except OSError:\n    retyr()\n"
    [incident] = bench.incidents(bench.crash(source))
    assert (incident.error_type, incident.repairable) == ("NameError", True)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("socket.gaierror: [Errno -2] Name or service not known", "DNS"),
        ("urllib.error.URLError: <urlopen error [Errno 111] Connection refused>", "network"),
        ("httpx.ReadTimeout", "network"),
        ("TimeoutError: timed out", "network"),
        ("urllib.error.HTTPError: HTTP Error 503: Service Unavailable", "network"),
        ("requests.exceptions.HTTPError: 429 Client Error: Too Many Requests for url", "limiting"),
        ("openai.AuthenticationError: Error code: 401", "Credentials"),
        ("PermissionError: [Errno 13] Permission denied: '/data'", "permissions"),
    ],
)
def test_trouble_outside_the_skill_gets_advice(bench, error, advice):
    frames = ("/srv/skills/weather.py", "handle", "get()"), ("/usr/lib/socket.py", "read", "recv()")
    [incident] = bench.incidents(printed(*frames, error=error))
    assert (incident.kind, incident.repairable) == ("environment", False)
    assert advice in incident.advice


@pytest.mark.parametrize(
    ("module", "repairable"),
    [
        *((name, False) for name in ("requests", "httpx", "ujson", "lxml", "yaml", "google.cloud")),
        *((name, True) for name in ("jsno", "datetme", "imp", "urllib2", "os.paht", "helprs")),
    ],
)
def test_a_missing_module_is_the_skills_fault_only_if_it_is_misnamed(bench, module, repairable):
    bench.write({"helpers.py": ""})
    frame = ("/srv/skills/weather.py", "<module>", f"import {module}")
    error = f"ModuleNotFoundError: No module named '{module}'"
    [incident] = bench.incidents(printed(frame, error=error))
    assert (incident.kind, incident.repairable) == (
        "load" if repairable else "environment",
        repairable,
    )
    assert incident.stops_loading


@pytest.mark.parametrize(
    ("module", "own", "neighbour", "repairable"),
    [
        ("reqeusts", "", "import requests", True),
        ("yamll", "", "from yaml import safe_load", True),
        ("feedparsr", "feedparser.parse(url)", "", True),
        ("requests", "", "import reqeusts", False),
        ("feedparser", "", "import feedparser", False),
        ("boto3", "", "import boto", False),
    ],
)
def test_a_package_that_is_spelt_otherwise_nearby_is_a_slip(
    bench, module, own, neighbour, repairable
):
    bench.write({"weather.py": f"import {module}\n{own}\n", "other.py": neighbour})
    frame = ("/srv/skills/weather.py", "<module>", f"import {module}")
    text = printed(frame, error=f"ModuleNotFoundError: No module named '{module}'")
    [incident] = bench.incidents(text)
    assert (incident.repairable, incident.id) == (repairable, failure_in(text, ["weather.py"]).id)


def test_a_hosts_time_limit_on_a_skill_that_loops_is_repairable(bench):
    frames = (
        ("/usr/lib/python3.11/http/server.py", "handle", "method()"),
        ("/srv/skills/weather.py", "handle", "while True: pass"),
        ("/srv/host.py", "on_alarm", 'raise TimeoutError("timed out")'),
    )
    [incident] = bench.incidents(printed(*frames, error="TimeoutError: timed out"))
    assert (incident.kind, incident.repairable) == ("timeout", True)


@pytest.mark.parametrize(
    ("code", "inputs", "incidents"),
    [
        ("int(x[0]) + float(x[1])", ["a1", "b1", "1a", "1b"], 2),
        ("x + 1", ["a", None, [], {}, b"a"], 1),
        ("[0].index(x)", ["a", None, True, 7], 1),
    ],
)
def test_faults_on_one_line_are_apart_but_values_are_not(bench, code, inputs, incidents):
    crashes = [bench.crash(f"def handle(x):\n    return {code}\n", x) for x in inputs]
    assert len(bench.incidents(*crashes)) == incidents
