import pytest

from tests.diagnose.bench import printed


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
