"""What is masked by its name or shape, and what only looks so. Every value here is made up."""

import pytest

from selffix.core.masking.masker import Masker
from selffix.core.masking.personal import look_alike, personal_data
from selffix.core.records.incidents import Call
from selffix.core.settings import Settings
from selffix.skills.redact import Redactor, masker_for

JUMBLE, HEX = "a1B2c3D4" * 12, "0a1b2c3d" * 8
VISA, AMEX = "4111" + "1111" * 3, "3782" + "82246310005"
NAMES = "password_db API_KEY_PROD tokenValue x-auth-token-2 wifi_psk PGPASSWORD dbPass secretKey2"
NAMES += " client_secret_v2 passphrase credentials smtp.pwd AccountKey"
FORMS = [
    '{name} = "{value}"',
    "Config(user='app', {name}='{value}')",
    '{{"{name}": "{value}", "port": 1}}',
    '"{{\\"{name}\\": \\"{value}\\"}}"',
    "hub:\n  {name}: {value}\n  port: 1\n",
    "refused with {name}={value} at noon",
    "GET /v1?{name}={value}&city=Oslo",
    "tool --{name}={value} --verbose",
    "['tool', '--{name}', '{value}']",
    "<{name}>{value}</{name}>",
    '(defvar *{name}* "{value}")',
    '(setf (getf config :{name}) "{value}")',
    '(setf (gethash "{name}" (options hub))\n      "{value}")',
    '((:port . 1) (:{name} . "{value}"))',
    '(let ((port 1)\n      ({name} "{value}"))',
    '{name} = [\n    "{value}",  # Live.\n]',
    '{name} = {{"eu": ("{value}",), "type": "static"}}',
    "{name}:\n  - {value}\nport: 1",
    '{name} = os.getenv("LOGIN", "{value}")',
]


def blank(text):
    return Masker(Settings()).blank(text)


@pytest.mark.parametrize("form", FORMS)
def test_the_telling_word_may_stand_anywhere_in_a_name(form):
    masked = [blank(form.format(name=name, value="violet42door")) for name in NAMES.split()]
    assert masked == [form.format(name=name, value="(masked)") for name in NAMES.split()]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("pin = {}", "4821"),
        ("refused user=app, password={}, port=1", "swordfish"),
        ("refused (password={})", "swordfish"),
        ("login password={} ok", "*x9y8z7"),
        ("login password={} ok", "abc,def123"),
        ("login pwd={},user=app", "x;y&z9tail"),
        ("refused password: {} at noon", "abc,def123"),
        ('password = "{}"', "/slash/pw99"),
        ("Cookie: lang=en; u={}", "zz9"),
        ("Set-Cookie: session_id={}; Path=/; Max-Age=3600", "abcde"),
        ("get(url, cookies={{'sid': '{}', 'theme': 'dark'}})", "k3j4"),
        ('HUB_TOKEN_PROD = "{}"', "violet_front_door"),
        ("refused x-auth-token-2: {} at noon", "opaquevalue"),
        ("login failed: password: {}, user: app", "swordfish"),
        ("login password={} user=app", "p@ss(w0rd)!"),
        ('password = "{}"', "ab{cd}ef12"),
        ('dial(os.getenv("DB_PASSWORD", "{}"))', "swordfish"),
        ('add_argument("--password", default="{}")', "swordfish"),
        ("[('X-Auth-Token', '{}'), ('Accept', 'text/html')]", "opaquevalue"),
        ('WEBHOOK_URL = "https://hub.test/hook/{}"', JUMBLE[:20]),
        ("mongodb://app:{}@db.corp.test/shop", "pa/ss99"),
        ("Pwd={};Server=db", "two words"),
        ("Server=db;Pwd={}", "abc(12)x"),
        ("{{'alarm_code': '{}'}}", "739154"),
        ("if pin in ('{}', ''):", "4821"),
        ('if "{}" == self.password:', "swordfish"),
        ('PASSWORD = "{}"', "MY_SUPER_SECRET"),
        ("password: {}\n", "correct horse battery"),
        ("password: {}\n", "ab&cd(12"),
        ("password: |\n  {}\nport: 1", "two words"),
        ("export DB_PASSWORD={}\n", "swordfish"),
        ("PASS=${{DB_PASS:-{}}}", "swordfish"),
        ("tool --password {} --verbose", "swordfish"),
        ("curl -s -u app:{} http://hub", "swordfish"),
        ("mysql -u app -p{} shop", "swordfish"),
        ("smtp.login(user, '{}')", "swordfish"),
        ("Cookie: theme=dark; sid={}; lang=en", "k3j4h5g6"),
        ("Set-Cookie: sid={}; Path=/shop/cart; Domain=shop.test; SameSite=Strict", "k3j4h5g6"),
        ("{{'Cookie': 'a=1; remember={}'}}", "opaquevalue"),
        ("get(url, cookies={{'remember': '{}'}})", "opaquevalue"),
        ("<RequestsCookieJar[<Cookie remember={} for shop.test/>]>", "opaquevalue"),
        ("Cookie(version=0, name='remember', value='{}', port=None)", "opaquevalue"),
        ("shop.test\tTRUE\t/\tTRUE\t0\tSID\t{}", "opaquevalue"),
        ("Server=db;Uid=app;Pwd={};Encrypt=yes", "two (odd) words"),
        ("Server=db;PWD={{{}}};Encrypt=yes", "semi;colon"),
        ("host=db user=app password='{}' dbname=shop", "two words"),
        ("host=db user=app password={} dbname=shop", "swordfish"),
        ("jdbc:postgresql://db/shop?user=app&password={}&ssl=true", "swordfish"),
        ("jdbc:sqlserver://db;user=app;password={};", "swordfish"),
        ("jdbc:oracle:thin:app/{}@db:1521/shop", "swordfish"),
        ("AccountName=shop;AccountKey={};EndpointSuffix=core.test", JUMBLE[:86] + "=="),
        ("SharedAccessKeyName=root;SharedAccessKey={}", "k3j4/h5g6+k3j4="),
        ("https://shop.test/a?sv=2024&sig={}", JUMBLE[:40] + "%3D"),
        ("redis://:{}@cache:6379/0", "swordfish"),
        ("mail to <{}>.", "Jo.Doe+shop@mail.corp.test"),
        ('"failed:\\n{}"', "jo@corp.test"),
        ("GET /?to={}&x=1", "jo%40corp.test"),
        ("paid with {}.", VISA),
        ("paid with {} 12/30", "4111 1111" + " 1111" * 2),
        ("paid with {} 123", "4111-1111" + "-1111" * 2),
        ("paid 3 {}", f"{AMEX[:4]} {AMEX[4:10]} {AMEX[10:]}"),
    ],
)
def test_only_the_value_is_masked(template, secret):
    assert blank(template.format(secret)) == template.format("(masked)")


PREFIXES = """glrt- gldt- dop_v1_ shpat_ pypi-Ag lin_api_ PMAK- hvs. dp.pt. sq0atp- xkeysib- ATATT3
    AGE-SECRET-KEY-1 pplx- sntryu_ glsa_ ya29. LTAI sk-ant-api03- rk_prod_ dapi sl."""


@pytest.mark.parametrize(
    "token",
    [
        *(prefix + JUMBLE[:64] for prefix in PREFIXES.split()),
        *(prefix + HEX[:32] for prefix in ("SK", "AC", "key-")),
        HEX[:32] + "-us12",
        f"M{JUMBLE[:24]}.{JUMBLE[:6]}.{JUMBLE[:27]}",
        "123456789:" + JUMBLE[:35],
        "abc8Q~" + JUMBLE[:34],
    ],
    ids=lambda token: token[:6],
)
def test_a_providers_token_needs_no_name(token):
    assert blank(f"the hub refused '{token}'.") == "the hub refused '(masked)'."


@pytest.mark.parametrize(
    "code",
    [
        "max_tokens = 500000",
        "dial(password=given,port=1,**more)",
        "dial(password=given,*more)",
        "def dial(password: str,port2): ...",
        'private_key = "/etc/hub/id"',
        'CHANGE_PASSWORD = "/account/password"',
        "PWD=/work/hub",
        "jar = CookieJar(loop=loop)",
        '(setf (getf config :token-type) "refreshable")',
        '{"prompt_tokens": 123456, "token_count": 654321}',
        'password_file = "/run/secrets/db"',
        'token_url = "https://hub.test/oauth2/token"',
        'token_type = "refreshable"',
        'tokenizer = "bert-base-uncased"',
        'tokens = ["statement", "expression"]',
        "sorted(words, key=len)",
        'keys = ["temperature", "humidity2"]',
        'CONF_API_KEY = "api_key"',
        'API_KEY = "HUB_API_KEY"',
        'SECRET_FIELDS = ("password", "address")',
        'credentials = {"username": row["username"], "password": row["pw2"]}',
        '{"password": {"type": "string", "description": "What the hub asks for"}}',
        'BAD_PASSWORD = "Wrong password, try again"',
        "pin = 17",
        'led_pin = "GPIO17"',
        'secretary = "somebody"',
        'bypass = "everything"',
        "    password: Optional password of the hub",
        "if not token:\n    reason: str = 'unreachable'",
        "token = tokens_2[0]",
        "send(api_key=await key_of(user), input_tokens=tokens_1h)",
        "unknown token 'statement'",
        "@app.route\n+@pytest.fixture\nx = a@self.weights",
        '"\\n@app.route"',
        "git@code.test:team/repo.git ssh://deploy@code.test/x icon@2x.png pkg@1.2.3",
        "at 1767002792000 and 20261229100632, 1767002792123456",
        f"order_id={VISA} 0.{VISA} {VISA[:-1]}2 {VISA}00000",
        "00000000-4111-1111-1111-111100000000",
        "hf_hub_download_with_progress(npm_package_json_dependencies)",
    ],
)
def test_what_only_looks_secret_is_left_alone(code):
    assert blank(code) == code


def test_a_recorded_value_is_judged_by_its_parameter_and_a_result_by_its_function():
    source = "class Hub:\n    def new_token(self, room, api_keys, pin, options): ...\n"
    args = ("kitchen", ["first-one", {"eu": "second-one"}], 4821, {"a": {"wifi_psk": "third-one"}})
    call = Call(file="hub.py", function="Hub.new_token", args=args, result="fourth4one")
    masker = masker_for(Settings(), {"hub.py": source}, [call])
    shown = masker.blank("kitchen first-one second-one 4821 third-one fourth4one")
    assert shown == "kitchen" + " (masked)" * 5


def test_a_look_alike_has_the_form_of_what_it_stands_for():
    spaced = "4111 1111" + " 1111" * 2
    assert list(personal_data(card := look_alike(spaced, 7))) == [card]
    assert card != spaced and card.count(" ") == 3
    addresses = ["Jo.Doe+1@corp.test", "jo.doe+1@corp.test", "al@kept.test"]
    redactor = Redactor(Settings(), {"it.py": "OURS = '@kept.test'"}, [], addresses)
    mixed, lower, kept = redactor.masked(addresses)
    assert mixed != lower == mixed.lower() and "corp" not in lower and "doe" not in lower
    assert [sign for sign in lower if not sign.isalnum()] == [".", "+", "@", "."]
    assert kept.endswith("@kept.test") and kept != addresses[2]


@pytest.mark.parametrize(
    "piece",
    [
        "token=[",
        "a@",
        "a.",
        "4111 ",
        "password:\n",
        "'token' ",
        "curl ",
        "glpat-",
        "pin='\\",
        "x",
        "(setf (",
        "pw=a,",
    ],
)
def test_a_long_input_does_not_hang(piece):
    assert "hunter22" not in blank(piece * (100_000 // len(piece)) + "\npassword = 'hunter22'")


@pytest.mark.parametrize(
    ("code", "secret"),
    [
        ("RSA_KEY = (0x9B42B08905199A5CCE2026274399CA560ECB209EE98, 65537)", "9B42B089"),
        ("import itertools\nAPI_TOKEN = 'itertool'\nitertools.count()", "'itertool'"),
        ("dict(a=max('Checking cookie', 'a', key=None), password='swordfish')", "swordfish"),
        (
            "title = 1\nfor own, apikey in [('id', 'title')]: pass\nassert {'title': 1}['title']",
            None,
        ),
        ("for own, apikey in [('id', 'album_title')]: assert {'title': 1}", None),
        ("for user, password in [('ann', 'swordfish')]: pass", "swordfish"),
        ("for user, api_key in [('ann', 'swordfish')]: pass", "swordfish"),
        ("title = password = 'title'\nassert {'title': 1}['title']", "= 'title'"),
    ],
)
def test_masked_code_still_runs(code, secret):
    masked = Redactor(Settings(), {"a.py": code}, []).text(code)
    exec(masked, {})
    assert secret not in masked if secret else masked == code
