import pytest

from tests.diagnose.bench import printed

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
OSError: [Errno 122] Disk quota exceeded""",
    None: """
requests.exceptions.HTTPError: 404 Client Error: Not Found for url: https://a.test/ratelimit
urllib.error.URLError: <urlopen error unknown url type: htp>
sqlite3.OperationalError: no such column: rate_limit
FileNotFoundError: [Errno 2] No such file or directory: 'unauthorized.txt'
RuntimeError: cannot translate 'connection refused'
AssertionError: unreachable
KeyError: 'api_key'
TypeError: send() missing 1 required positional argument: 'api_key'
ValueError: could not convert string to float: 'rate limit'""",
}


def test_the_cause_is_told_from_a_librarys_error(bench):
    expected = {error: cause for cause, text in ERRORS.items() for error in text.split("\n")[1:]}
    found = {it: bench.incidents(printed(SKILL, LIBRARY, error=it))[0] for it in expected}
    assert {error: incident.cause for error, incident in found.items()} == expected
    assert all(incident.repairable == (incident.cause is None) for incident in found.values())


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
