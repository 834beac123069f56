import pytest
from hypothesis import given
from hypothesis import strategies as st

from selffix.core.errors import RefusedError
from selffix.core.masking.masker import Masker
from selffix.core.settings import Settings
from tests.support import ROOT

KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("calling with {}", "sk-" + "proj-a1B2c3D4e5F6g7H8i9"),
        ("remote says {} expired", "ghp_" + "a1B2c3D4e5F6g7H8i9J0"),
        ("id {}", "AKIA" + "ABCDEFGH12345678"),
        ("cookie {}", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"),
        ("{{'Authorization': 'Bearer {}'}}", "opaquevalue"),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("postgres://app:{}@db/main", "p@ss:word"),
        ("-----BEGIN PRIVATE KEY-----\r\n{}\r\n-----END PRIVATE KEY-----", KEY_LINE),
        ('"-----BEGIN RSA PRIVATE KEY-----\\n{}\\n-----END RSA PRIVATE KEY-----"', KEY_LINE),
        ('password = "{}"', "correct horse"),
        ('password = "{}\r\nx = 1', "unterminated"),
        ('DB_PASSWORD: str = "{}"', "swordfish"),
        ('API_KEY = (\n    "{}"\n)', "swordfish"),
        ('if password == "{}":', "swordfish"),
        ('settings["secret"] = b"{}"', "swordfish"),
        ('os.environ.get("API_KEY", "{}")', "a1b2c3d4e5"),
        ('get(url, auth=("app", "{}"))', "swordfish"),
        ('WEATHER_KEY = "{}"', "0123456789abcdef0123"),
        ('TOKEN = "{}"', "tok-live-99-xy"),
        ("mqtt:\n  api_token: {}\n", "swordfish"),
        ("[db]\npassword = {}\n", "swordfish"),
        ("login user=app password={} failed", "swordfish"),
        ("refused (password: {})", "hunter2"),
        ('{{"client_secret": "{}"}}', "swordfish"),
        ('{{"log": "{{\\"password\\": \\"{}\\"}}"}}', "swordfish"),
        ("GET /v1?city=Oslo&appid={}&units=metric", "a1b2c3d4e5"),
        ("Config(user='app', password='{}')", "swordfish"),
    ],
)
def test_a_recognised_secret_is_masked_and_nothing_around_it(template, secret):
    masker = Masker(Settings())
    masked = masker.mask(template.format(secret))
    assert masked == template.format("__MASKED_1__")
    assert masker.mask(masked) == masked
    assert masker.restore(masked) == template.format(secret)


@pytest.mark.parametrize(
    "code",
    [
        "token = get_token()",
        "ask(max_tokens=100)",
        'sorted(rows, key="name")',
        'key = "sensor.temperature_2"',
        'token = "word"',
        "connect(password=password, api_key=API_KEY, secret=value)",
        "self.password = config.password",
        "def login(password: str, api_key: SecretStr | None = None):",
        'password = os.environ["DB_PASSWORD"]',
        'password = self.args.get("password", "")',
        'fields = ("password", "username")',
        "    password = supplied",
        "if not password: return",
        'url = f"https://{user}:{password}@host/?api_key={key}"',
        'headers = {"Authorization": f"Bearer {token}"}',
        'input("Password: ").strip()',
        'print("password: " + hidden + "!")',
        "password: !secret mqtt_password",
        "Invalid token: expired",
        "KeyError: 'api_key'",
        "import sk-learn-compatible-things",
    ],
)
def test_ordinary_code_and_prose_are_left_alone(code):
    assert Masker(Settings()).mask(code) == code


def test_no_sample_skill_is_touched():
    texts = [path.read_text() for path in (ROOT / "tests/cases/repair").rglob("*.py")]
    masker = Masker(Settings(), texts)
    assert texts
    assert [masker.mask(text) for text in texts] == texts


def test_configured_and_environment_secrets_are_masked(monkeypatch):
    monkeypatch.setenv("DOOR", "open sesame")
    monkeypatch.setenv("HUB_TOKEN", "plainwords")
    monkeypatch.setenv("USE_KEY", "true")
    secrets = {"values": ["1234"], "variables": ["DOOR", "UNSET"], "patterns": [r"acct-(\d+)"]}
    masked = Masker(Settings(secrets=secrets)).mask("1234 open%20sesame plainwords acct-77 true")
    assert masked == "__MASKED_1__ __MASKED_2__ __MASKED_3__ acct-__MASKED_4__ true"


def test_a_secret_given_away_by_a_later_text_is_masked_in_an_earlier_one():
    log, source = "could not log in with swordfish", 'PASSWORD = "swordfish"'
    assert Masker(Settings(), [log, source]).mask(log) == "could not log in with __MASKED_1__"


def test_text_that_already_looks_like_a_placeholder_survives():
    source = 'a = "__MASKED_1__"\npassword = "swordfish"'
    masker = Masker(Settings())
    assert masker.restore(masker.mask(source)) == source
    masker.check(source, source)


@pytest.mark.parametrize(
    ("draft", "why"),
    [
        ('password = "__MASKED_9__"', "unknown or altered"),
        ('password = "MASKED_1"', "unknown or altered"),
        ('password = "__masked_1__"', "unknown or altered"),
        ('password = "your-password"', "drops __MASKED_1__"),
        ('password = "__MASKED_1__"\nother = "__MASKED_2__"', "adds __MASKED_2__"),
    ],
)
def test_a_draft_must_hold_the_secrets_of_the_original_and_no_other(draft, why):
    source, masker = 'password = "swordfish"', Masker(Settings())
    masker.mask(source)
    masker.mask("api_key=a1b2c3d4")
    with pytest.raises(RefusedError, match=why):
        masker.check(masker.restore(draft), source)


PIECES = ["password", "=", ": ", '"', "'", "\\", "\r\n", " ", "a1b2c3d4", "_", "7", "é", "%41"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_restoring_undoes_masking_exactly(text):
    masker = Masker(Settings())
    assert masker.restore(masker.mask(f'password="{text}" {text}')) == f'password="{text}" {text}'


@pytest.mark.parametrize("piece", ["sk-", "eyJ-", "key: ", "://a"])
def test_a_long_run_of_near_misses_does_not_hang(piece):
    assert Masker(Settings()).mask(piece * 50_000) == piece * 50_000


def test_what_is_left_of_a_secret_in_a_shortened_text_is_masked_and_restored():
    masker = Masker(Settings(secrets={"values": ["4711-front-door-violet-key"]}))
    text = "open(4711-front-do...) and ab ... or-violet-key"
    masked = masker.mask(text)
    assert ("front" in masked, "violet" in masked, masker.restore(masked)) == (False, False, text)


@pytest.mark.parametrize(
    ("in_source", "printed"),
    [
        (r"Tr0ub\\4dor", r"Tr0ub\4dor"),
        (r"Gr\u00fcn-2024", "Grün-2024"),
        (r"it\'s-2024", "it's-2024"),
    ],
)
def test_a_secret_known_only_by_its_escaped_spelling_is_masked_when_printed(in_source, printed):
    masker = Masker(Settings(secrets={"values": [in_source]}))
    assert masker.mask(f"cannot log in with {printed}.") == "cannot log in with __MASKED_1__."
