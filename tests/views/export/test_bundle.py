import json
import shutil
from pathlib import Path

import pytest

from selffix.core.records.proposals import Fix
from selffix.views.export.bundle import diff_for_original
from tests.support.site import MENDED, NAME_ERROR, TYPO

VERSION_1 = Path(__file__).with_name("version-1.bundle.json")
KEY, PIN, PASSWORD = "sk-" + "a1B2" * 6, "48151623", "correct horse"
SECRETIVE = f'''PIN_PASSWORD = {PIN}


def handle(number, password):
    api_key = "{KEY}"
    assert api_key and password and PIN_PASSWORD > 0
    return numbr // 2 if number > 100 else number
'''


def changed(site, change):
    data = json.loads(VERSION_1.read_text())
    change(data)
    (site.folder / "changed").write_text(json.dumps(data))
    return "changed"


def test_a_masked_bundle_is_repaired_elsewhere_and_the_diff_applies_at_home(site, git, monkeypatch):
    site.write("half.py", SECRETIVE)
    site.write("unrelated.py", "x = 1\n")
    site.call("half", 4, PASSWORD, result=4)
    site.call("half", 200, PASSWORD, error=site.traceback("half.py", "numbr", NAME_ERROR))
    made = site.json("bundle", site.json("diagnose")["incidents"][0]["id"])
    assert made["files"] == ["half.py"]
    text = Path(made["path"]).read_text()
    assert [secret for secret in (KEY, PIN, PASSWORD, str(site.folder)) if secret in text] == []

    away = site.folder / "away"
    away.mkdir()
    shutil.move(made["path"], away / "renamed")
    monkeypatch.chdir(away)
    monkeypatch.setenv("SELFFIX_LIMITS__SEARCH_S", "0")
    [proposal] = site.json("replay", "renamed", "--sandbox", "bubblewrap")["proposals"]
    assert (proposal["id"], proposal["proof"]) == (None, "reproduced")
    assert {"name": "good calls", "result": "passed"}.items() <= proposal["checks"][5].items()
    assert "secrets were masked" in proposal["note"]
    assert [path.name for path in away.iterdir()] == ["renamed"]
    git(site.skills, "apply", given=proposal["diff"].encode())
    assert site.read("half.py") == SECRETIVE.replace("numbr", "number")


def test_a_mended_skill_is_bundled_as_it_was_when_it_failed_with_no_local_setting(site):
    site.configure(sandbox="none", lisp={"load_command": "local-only"})
    id = site.propose()
    incident = site.json("approve", id)["incident"]
    for name in (id, incident):
        text = Path(site.json("bundle", name)["path"]).read_text()
        assert json.loads(text)["files"] == {"half.py": TYPO} and "local-only" not in text
    assert site.run("bundle", "zzz", "--json").json["error"]["code"] == "unknown-id"


def test_version_1_still_opens(site):
    site.configure(sandbox="none")
    [incident] = site.json("diagnose", VERSION_1)["incidents"]
    assert (incident["file"], incident["kind"]) == ("half.py", "runtime")
    assert site.json("replay", VERSION_1)["proposals"][0]["content"] == MENDED
    assert "--enqueue" not in site.run("replay", VERSION_1).out


def test_a_host_described_only_at_home_needs_no_description_here(site):
    file = changed(site, lambda data: data["settings"].update(host="home-made"))
    assert site.json("replay", file, "--sandbox", "none")["proposals"][0]["content"] == MENDED


def test_a_bundle_is_never_queued(site):
    assert site.run("replay", VERSION_1, "--enqueue").code == 1
    assert site.pending() == []


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda data: data.update(selffix_bundle=3, more=1), "upgrade selffix"),
        (lambda data: data["files"].update({"../out.py": ""}), "not a plain path"),
        (lambda data: data["files"].update({f"{Path.cwd()}/out.py": ""}), "not a plain path"),
        (lambda data: data["files"].update({".git/config": ""}), "not a plain path"),
        (lambda data: data["files"].update({"half.py/x": ""}), "cannot unpack"),
        (lambda data: data.update(folder=".."), "not a plain path"),
        (lambda data: data["incident"].update(file="../host.log"), "it lacks"),
        (lambda data: data["incident"].update(entries=[{"file": "../x.py"}]), "not a plain path"),
        (lambda data: data["settings"].update(sandbox="none"), "settings.sandbox"),
        (lambda data: data["settings"].update(dialect="x"), "no dialect"),
        (lambda data: data.pop("incident"), "incident: Field required"),
    ],
)
def test_a_newer_or_forged_bundle_is_refused(site, change, told):
    result = site.run("replay", changed(site, change))
    assert result.code == 2 and told in result.err


@pytest.mark.parametrize("size", [0, 300])
def test_a_cut_bundle_is_not_taken_for_a_log(site, size):
    Path("cut.bundle.json").write_bytes(VERSION_1.read_bytes()[:size])
    assert site.run("replay", "cut.bundle.json", "--json").json["error"]["code"] == "bad-bundle"


@pytest.mark.parametrize(
    ("old", "new", "told", "has_diff"),
    [
        ("a\nk = 99\n", "b\nk = 99\n", "--unidiff-zero", True),
        ("k = 99\n", "key = 99\n", "by hand", True),
        ("a\n" * 9 + "k = 99\n", "j = 99\n" + "a\n" * 9 + "k = 99\n", "by hand", False),
    ],
)
def test_a_change_near_or_on_a_masked_line(old, new, told, has_diff):
    shown = diff_for_original(Fix.model_construct(file="it.py", original=old, content=new), ["99"])
    assert told in shown["note"] and bool(shown["diff"]) == has_diff
