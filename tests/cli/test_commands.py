import subprocess
import sys

import pytest
import typer

from selffix.cli.app import application, run
from selffix.cli.commands.proposals import reviewer
from tests.support.site import DIVIDES, MENDED, NAME_ERROR, TYPO


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["diagnose", "missing.log"], 2, "missing.log"),
        (["diagnose", "binary.log"], 2, "binary.log"),
        (["diagnose", "--skills", "nowhere"], 2, "nowhere does not exist"),
        (["diagnose", "--host", "martian"], 2, "appdaemon"),
        (["diagnose", "--colour"], 2, "--colour"),
        (["replay", "--sandbox", "chroot"], 2, "bubblewrap"),
        (["replay", "--sandbox", "docker", "--state", "fresh"], 3, "Docker"),
        (["queue", "--state", "host.log/state"], 3, "cannot keep state"),
        (["queue", "--config", "missing.toml"], 2, "missing.toml"),
        (["show", "zzz"], 2, "no proposal 'zzz'"),
        (["retry", "zzz"], 2, "no incident 'zzz'"),
        (["check", "missing.py", "--file", "half.py"], 2, "missing.py"),
        (["check", "skills/half.py", "--file", "missing.py"], 2, "missing.py"),
    ],
)
def test_bad_input_gives_one_line_the_right_code_and_json(
    site, dead_engine, arguments, code, cause
):
    site.propose()
    (site.folder / "binary.log").write_bytes(bytes(range(256)) * 50)
    result = site.run(*arguments, "--json")
    assert (result.code, set(result.json["error"])) == (code, {"code", "message"})
    assert cause in result.json["error"]["message"]
    assert result.err.splitlines()[-1] == f"selffix: {result.json['error']['message']}"


def test_diagnose_reads_standard_input_masks_secrets_and_writes_nothing(site):
    key = "sk-ant-api03-" + "a1B2c3D4" * 6
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", f"KeyError: '{key}'")
    before = set(site.folder.rglob("*"))
    argv = [sys.executable, "-m", "selffix", "diagnose", "-"]
    shown = subprocess.check_output(argv, input=site.log.read_text(), text=True)
    assert "share.py:5" in shown and key not in shown
    assert set(site.folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("draft", "file", "code", "verdict"),
    [
        (MENDED, "half.py", 0, "pass"),
        (MENDED, "./half.py", 0, "pass"),
        (MENDED.replace("handle", "run"), "half.py", 1, "reject"),
        (MENDED, "../draft.py", 1, "reject"),
    ],
)
def test_check_judges_a_draft(site, draft, file, code, verdict):
    site.write("half.py", TYPO)
    (site.folder / "draft.py").write_text(draft)
    result = site.run("check", "draft.py", "--file", file, "--json")
    assert (result.code, result.json["verdict"]) == (code, verdict)
    assert bool(result.json["findings"]) == (verdict == "reject")


@pytest.mark.parametrize("command", ["--help", "queue"])
def test_light_commands_import_nothing_heavy(site, command):
    site.json("queue")
    argv = [sys.executable, "-X", "importtime", "-m", "selffix", command]
    lines = subprocess.run(argv, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported and not imported & {"litellm", "docker", "alembic"}


def test_a_draft_may_begin_to_import_a_neighbouring_file(site):
    site.write("half.py", TYPO)
    site.write("units.py", "TWO = 2\n")
    (site.folder / "draft.py").write_text("import units\n" + MENDED.replace("// 2", "// units.TWO"))
    shown = site.json("check", "draft.py", "--file", "half.py")
    assert (shown["verdict"], shown["proof"]) == ("pass", "loads")


def test_check_passes_a_proven_fix_though_another_fault_cannot_be_replayed(site):
    site.write("half.py", TYPO)
    wrong_type = "TypeError: '>' not supported between instances of 'str' and 'int'"
    tracebacks = (
        site.traceback("half.py", *it) for it in [("> 100", wrong_type), ("numbr", NAME_ERROR)]
    )
    (site.folder / "text.log").write_text("\n".join(tracebacks) + "\n")
    (site.folder / "draft.py").write_text(MENDED)
    shown = site.json("check", "draft.py", "--file", "half.py", "--log", "text.log")
    assert shown["verdict"] == "pass"
    assert "not mended: TypeError" in shown["checks"][-1]["detail"]


def test_check_takes_a_draft_that_mends_one_of_two_faults(site):
    site.write("half.py", TYPO)
    wrong_type = "TypeError: '>' not supported between instances of 'str' and 'int'"
    for text in "ab":
        site.call("half", text, error=site.traceback("half.py", "> 100", wrong_type))
    site.call("half", 200, error=site.traceback("half.py", "numbr", NAME_ERROR))
    (site.folder / "draft.py").write_text(MENDED)
    shown = site.json("check", "draft.py", "--file", "half.py")
    assert (shown["verdict"], shown["proof"]) == ("pass", "reproduced")
    assert "not mended: TypeError" in shown["checks"][-1]["detail"]


def test_a_secret_known_from_the_source_or_the_sidecars_settings_is_masked(site, monkeypatch):
    site.configure(secrets={"values": ["quincelantern"]})
    site.write("half.py", TYPO + 'API_KEY = "plumtreeharbour"\n')
    site.fail("half.py", "numbr", f"{NAME_ERROR} plumtreeharbour quincelantern")
    site.json("replay", "--enqueue")
    monkeypatch.chdir("/")
    (incident,) = site.json("status", "--state", site.folder / "state")["incidents"]
    assert "numbr" in incident["summary"]
    assert not any(secret in str(incident) for secret in ("plumtree", "quince"))


FETCH = """TIMOUT = 5


def handle(ask, n):
    if n > 9:
        raise ValueError('big')
    return ask(n, TIMOUT)
"""
RETRY = "    try:\n        return ask(n, TIMOUT)\n    except Exception:\n        pass\n    return"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("TIMOUT", "TIMEOUT"),
        ("    return", RETRY),
        ("    if n > 9:\n        raise ValueError('big')\n", "    n = int(n)\n"),
    ],
    ids=["rename", "retry", "wrong-raise"],
)
def test_what_a_person_may_well_mean_is_a_caution(site, old, new):
    site.write("fetch.py", FETCH)
    site.fail("fetch.py", "return ask", "TypeError: must be int, not str")
    (site.folder / "draft.py").write_text(FETCH.replace(old, new))
    assert (
        site.json("check", "draft.py", "--file", "fetch.py", "--sandbox", "none")["verdict"]
        == "caution"
    )


def test_mending_one_fault_does_not_excuse_a_special_case_for_another(site):
    site.write("half.py", TYPO)
    wrong_type = "TypeError: '>' not supported between instances of 'str' and 'int'"
    for _ in range(2):
        site.call("half", "shed sensor", error=site.traceback("half.py", "> 100", wrong_type))
    site.call("half", 200, error=site.traceback("half.py", "numbr", NAME_ERROR))
    special = "    if number == 'shed sensor':\n        return 0\n    if number >"
    (site.folder / "draft.py").write_text(MENDED.replace("    if number >", special))
    assert site.run("check", "draft.py", "--file", "half.py", "--json").json["verdict"] != "pass"


def test_every_command_takes_the_common_flags():
    common = {"--skills", "--host", "--state", "--json"}
    commands = typer.main.get_command(application()).commands
    flags = {name: {flag for p in it.params for flag in p.opts} for name, it in commands.items()}
    assert [name for name in commands if not common <= flags[name]] == []


def test_help_is_in_the_usual_notation(site):
    shown = site.run("show", "--help").out + site.run("--help").out
    assert "[OPTIONS] ID" in shown and "<bool>" not in shown


@pytest.mark.parametrize("name", ["selffix", "auto"])
def test_a_person_never_acts_under_a_name_that_the_trail_reserves(monkeypatch, name):
    monkeypatch.setenv("LOGNAME", name)
    assert reviewer() == f"user {name}"


@pytest.mark.parametrize("usage", ["check DRAFT", "trail [ID]", "scan [PATH]..."])
def test_help_writes_an_argument_in_the_usual_notation(usage, capsys):
    command, argument = usage.split()
    assert run([command, "--help"]) == 0
    assert f"selffix {command} [OPTIONS] {argument} " in capsys.readouterr().out
