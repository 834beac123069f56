"""A host's secrets files are found and read unasked. Every value here is made up."""

import ast
import json
import os
import tomllib

import pytest
import yaml

from selffix.core.masking.files import dummy_of, holds_credentials
from selffix.core.masking.masker import Masker
from selffix.skills.redact import masker_for
from selffix.skills.registry import owner_of


def put(site, name, text):
    path = site.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def assigned(text):
    name, value = text.split(" = ")
    return {name: ast.literal_eval(value)}


def blank(site, text):
    return Masker(site.settings).blank(text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("secrets.yaml", "door: violetta\nhome:\n  codes: [739154, 52.52]\n"),
        ("secrets.yaml", "\ufeffdoor: violetta\na: 739154\nb: '52.52'\nhalf: [written"),
        ("skills/secrets.toml", 'door = "violetta"\n[home]\ncodes = [739154, 52.52]\n'),
        ("skills/hub/secrets.json", '{"a": ["violetta", 739154, {"b": 52.52}]}'),
        ("skills/hub/.env", "export DOOR='violetta' # front\nA=739154\nB=52.52\n"),
        (".env.production", 'DOOR="violetta"\r\nA=739154\r\nB=52.52\r\n'),
        ("skills/secrets.py", "DOOR = 'violetta'\nhome = {'codes': (739154, 52.52)}\n"),
    ],
)
def test_every_value_of_a_secrets_file_is_masked(site, name, text):
    put(site, "skills/hub/hub.py", "")
    put(site, name, text)
    assert blank(site, "door violetta 739154 52.52") == "door" + " (masked)" * 3


def test_it_is_found_above_the_skills_beside_the_settings_and_a_log_or_where_it_is_named(site):
    site.configure(skills="a/b/apps", workdir="a", log="host/sessions/*/*.jsonl")
    site.configure(secrets={"files": "kept/mine"})
    put(site, "a/b/apps/it.py", "")
    put(site, "a/secrets.yaml", "x: value-one")
    put(site, "a/b/appdaemon.yaml", f"secrets: {site.folder}/far/house.yaml\nkey: !secret x")
    put(site, "far/house.yaml", "x: value-two")
    put(site, "host/.env", "X=value-three")
    put(site, "kept/mine", "value-four\n")
    put(site, ".env.example", "X=value-five")
    shown = blank(site, "value-one value-two value-three value-four value-five")
    assert shown == "(masked) " * 4 + "value-five"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.py", "BOT_IDENTITY = {'username': 'kitchen', 'password': 'violetta'}"),
        ("configuration.yaml", "connectors:\n  chat: {room: kitchen, bot-token: violetta}"),
        ("skills/settings.json", '{"room": "kitchen", "api_key": "violetta"}'),
        ("xdg/mycroft/skills/hub.me/settings.json", '{"room": "kitchen", "token": "violetta"}'),
        ("xdg/mycroft/mycroft.conf", '// Mine.\n{"stt": {"room": "kitchen", "pwd": "violetta"}}'),
        (".netrc", "machine kitchen\n login app\n password violetta\n"),
    ],
)
def test_of_a_hosts_settings_only_values_with_a_telling_name_are(site, monkeypatch, name, text):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(site.folder / "xdg"))
    put(site, name, text)
    assert blank(site, "kitchen violetta") == "kitchen (masked)"


def test_a_replaced_value_stays_masked_beside_the_new_one(site):
    put(site, "secrets.yaml", "door: violetta")
    assert blank(site, "violetta marigold") == "(masked) marigold"
    put(site, "secrets.yaml", "door: marigold")
    assert blank(site, "violetta marigold") == "(masked) (masked)"


def test_a_short_value_spares_line_numbers_and_code(site):
    put(site, "secrets.yaml", "a: 3\nb: 120\nc: 2026\nd: mqtt\ne: true\nf: 1000\ng: 0123")
    code = "import mqtt\nmqtt.send(x[3] * 1000, range(120), retain='true')\n"
    log = '2026-12-29 10:03:03,120 File "a.py", line 2026; a.py:1000'
    masker = masker_for(site.settings, {"it.py": code}, [])
    assert masker.blank(code + log) == code + log
    told = "pin=3 code '120' tried 2026 as 'mqtt' with 0123"
    assert (
        masker.blank(told)
        == "pin=(masked) code '(masked)' tried (masked) as '(masked)' with (masked)"
    )


def test_a_number_that_a_draft_adds_by_itself_is_no_secret_that_it_added(site):
    put(site, "secrets.yaml", "port: 8000")
    masker = Masker(site.settings)
    assert masker.mask("port 8000") == "port __MASKED_1__"
    masker.check(masker.restore("limit = 8000"), "limit = 1")


def test_a_file_that_cannot_be_read_as_data_stops_nothing(site):
    os.mkfifo(site.folder / ".env")
    (site.skills / "secrets.json").write_bytes(b"\xff\x00[[[")
    doubling = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    put(site, "secrets.yaml", "a0: &a0 x\ndoor: violetta\n" + doubling)
    assert blank(site, "violetta") == "(masked)"


@pytest.mark.parametrize(
    ("name", "text", "load"),
    [
        ("secrets.yaml", "# old: marigold\nhub: {door: violetta, codes: [48]}", yaml.safe_load),
        ("secrets.toml", "[hub]\ndoor = 'violetta'\ncodes = [48]", tomllib.loads),
        ("secrets.json", '{"hub": {"door": "violetta", "codes": [48]}}', json.loads),
        ("secrets.py", "hub = {'door': 'violetta', 'codes': [48]}", assigned),
    ],
)
def test_a_dummy_has_the_keys_and_types_and_nothing_else(name, text, load):
    dummy = dummy_of(name, text)
    assert load(dummy) == {"hub": {"door": "xxxxxxxx", "codes": [1]}} and "marigold" not in dummy


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("secret_santa.json", "{}"),
        ("credentials.py", "def load(): ..."),
        ("get-token", "#!/bin/sh"),
        ("ca.pem", "-----BEGIN CERTIFICATE-----"),
    ],
)
def test_code_and_data_with_a_similar_name_are_no_credentials(name, text):
    assert not holds_credentials(name, text, is_code=bool(owner_of(name)))
