import pytest

from tests.detect.diagnose.bench import printed

SKILL = ("/srv/skills/weather.py", "handle", "fetch(city)")
LIBRARY = ("/venv/lib/python3.11/site-packages/client/api.py", "send", "raise error")
FROM = "\n\nThe above exception was the direct cause of the following exception:\n\n"

ERRORS = {
    "network": """
requests.exceptions.ConnectionError: HTTPSConnectionPool(host='a.test', port=443): Max retries \
exceeded with url: /v1 (Caused by NameResolutionError("<HTTPSConnection>: Failed to resolve 'a'"))
httpx.ConnectError: [Errno -3] Temporary failure in name resolution
psycopg2.OperationalError: could not translate host name "db" to address
aiohttp.client_exceptions.ClientConnectorDNSError: Cannot connect to host a.test:443 ssl:default
urllib.error.URLError: <urlopen error [Errno -5] No address associated with hostname>
httpx.HTTPStatusError: Server error '503 Service Unavailable' for url 'https://a.test/v1'
httpx.HTTPStatusError: Server error '500 Internal Server Error' for url 'https://a.test/v1'
aiohttp.client_exceptions.ClientResponseError: 502, message='', url='https://a.test'
openai.APITimeoutError: Request timed out.
botocore.exceptions.EndpointConnectionError: Could not connect to the endpoint URL: "https://a"
psycopg.OperationalError: connection to server at "db", port 5432 failed: timeout expired
psycopg2.OperationalError: server closed the connection unexpectedly
pymysql.err.OperationalError: (2003, "Can't connect to MySQL server on 'db'")
smtplib.SMTPServerDisconnected: Connection unexpectedly closed
OSError: [Errno 101] Network is unreachable
TimeoutError: [Errno 60] Operation timed out
socket.gaierror: [Errno 8] nodename nor servname provided, or not known
RuntimeError: weather API returned 503""",
    "rate limit": """
openai.RateLimitError: Error code: 429 - {'error': {'code': 'insufficient_quota'}}
httpx.HTTPStatusError: Client error '429 Too Many Requests' for url 'https://a.test'
botocore.exceptions.ClientError: An error occurred (ThrottlingException) when calling Scan
slack_sdk.errors.SlackApiError: {'ok': False, 'error': 'ratelimited'}""",
    "credentials": """
botocore.exceptions.NoCredentialsError: Unable to locate credentials
botocore.exceptions.ClientError: An error occurred (ExpiredToken) when calling GetObject
openai.OpenAIError: The api_key client option must be set either by passing api_key to the client
httpx.HTTPStatusError: Client error '403 Forbidden' for url 'https://a.test'
smtplib.SMTPAuthenticationError: (535, b'5.7.8 Username and Password not accepted')
psycopg.OperationalError: FATAL:  password authentication failed for user "bot"
ValueError: WEATHER_API_KEY is not set
RuntimeError: environment variable 'REGION' is not set""",
    "disk": """
sqlite3.OperationalError: database or disk is full
OSError: [Errno 122] Disk quota exceeded
OSError: [Errno 69] Disc quota exceeded""",
    "permissions": """
PermissionError: [Errno 13] Permission denied: 'ratelimit'""",
    None: """
requests.exceptions.HTTPError: 404 Client Error: Not Found for url: https://a.test/ratelimit
urllib.error.URLError: <urlopen error unknown url type: htp>
sqlite3.OperationalError: no such column: rate_limit
FileNotFoundError: [Errno 2] No such file or directory: 'unauthorized.txt'
RuntimeError: cannot translate 'connection refused'
AssertionError: unreachable
KeyError: 'api_key'
KeyError: 'timeout'
NameError: name 'connection_refused' is not defined
AttributeError: 'Client' object has no attribute 'ratelimit'
ModuleNotFoundError: No module named 'lib.settings'; 'lib' is not a package
IsADirectoryError: [Errno 21] Is a directory: 'throttled'
sqlite3.OperationalError: no such table: ratelimit
jinja2.exceptions.UndefinedError: 'unauthorized' is undefined
ratelimit.config.BadSetting: calls must be positive
RuntimeError: cannot read conf/ratelimit.json
RuntimeError: room 503 has 429 chairs
IndexError: status 503
TypeError: send() missing 1 required positional argument: 'api_key'
ValueError: could not convert string to float: 'rate limit'""",
}


def test_the_cause_is_told_from_a_librarys_error(bench):
    expected = {error: cause for cause, text in ERRORS.items() for error in text.split("\n")[1:]}
    found = {it: bench.incidents(printed(SKILL, LIBRARY, error=it))[0] for it in expected}
    assert {error: incident.cause for error, incident in found.items()} == expected
    assert all(incident.repairable == (incident.cause is None) for incident in found.values())


@pytest.mark.parametrize(
    "words", ["'timeout'", "'rate limit'", "KeyError('connection refused')", "no file ratelimit.py"]
)
def test_a_word_that_a_line_only_names_is_no_cause(bench, words):
    [incident] = bench.incidents(f"skill weather failed: {words}")
    assert (incident.kind, incident.repairable) == ("runtime", True)


def test_a_line_below_a_crash_is_not_its_cause(bench):
    [incident] = bench.incidents(printed(SKILL, error="RuntimeError: boom\nServer disconnected"))
    assert (incident.kind, incident.repairable) == ("runtime", True)


def test_a_folders_name_makes_no_timeout_the_networks(bench):
    frame = ("/srv/http/skills/weather.py", "handle", "wait('connect(1)')")
    assert [it.kind for it in bench.incidents(printed(frame, error="TimeoutError"))] == ["timeout"]


def test_a_closed_pipe_is_the_network_only_on_a_socket(bench):
    error = "BrokenPipeError: [Errno 32] Broken pipe"
    socket = ("/usr/lib/python3.11/http/client.py", "send", "self.sock.sendall(data)")
    logs = (
        printed(SKILL, error=error),
        "skill weather failed: EPIPE",
        printed(SKILL, socket, error=error),
    )
    found = [(it.cause, it.repairable) for log in logs for it in bench.incidents(log)]
    assert found == [(None, False), (None, False), ("network", False)]


def test_the_earliest_exception_names_the_cause(bench):
    first = printed(LIBRARY, error="socket.gaierror: [Errno -2] Name or service not known")
    last = printed(SKILL, LIBRARY, error="openai.APIConnectionError: Connection error.")
    [incident] = bench.incidents(first + FROM + last)
    assert "DNS" in incident.advice


def test_an_outage_does_not_hide_a_fault_on_the_same_line(bench):
    errors = ("HTTPError: 429 Too Many Requests", "HTTPError: 400 Client Error: Bad Request")
    incidents = bench.incidents(*(printed(SKILL, LIBRARY, error=error) for error in errors))
    assert [it.repairable for it in incidents] == [False, True]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("Connection refused", "network"),
        ("HTTP 429 from upstream", "rate limit"),
        ("No module named 'pandas'", "package pandas"),
        ("ImportError: Missing optional dependency 'x'", "package Missing optional dependency 'x'"),
    ],
)
def test_a_plain_error_line_has_a_cause_too(bench, words, cause):
    [incident] = bench.incidents(f"skill weather failed: {words}")
    assert (incident.file, incident.cause, incident.repairable) == ("weather.py", cause, False)


@pytest.mark.parametrize("error", ["PermissionError('unauthorized user')", "CityNotFound('Oz')"])
def test_a_refusal_is_not_taken_for_an_outage(bench, error):
    source = f"class CityNotFound(Exception): pass\ndef handle():\n    raise {error}\n"
    [incident] = bench.incidents(bench.crash(source))
    assert (incident.kind, incident.repairable, incident.cause) == ("rejection", False, None)
