"""`selffix mcp` as an agent meets it: the SDK's client, a real server and a real sandbox."""

import json
import subprocess
import sys

import pytest

from tests.support.mcp_client import command, connected, fenced_json
from tests.support.server import bearer, serving
from tests.support.site import DIVIDES, GUARDED, NAME_ERROR, TYPO, ZERO, until

GUARD = {"path": "share.py", "old": "total / people", "new": "total / people if people else 0"}
TEST = """from share import handle

def test_nobody():
    assert handle(6, 0) == 0

def test_three():
    assert handle(6, 3) == 2
"""
SECRET = "sk-live-9f8e7d6c5b4a39281706"


@pytest.fixture
def broken(site):
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    return site


def only_id(agent):
    [incident] = agent.incidents()
    return incident["id"]


def test_without_a_watch_an_agent_lists_a_failure_and_queues_a_proved_fix_marked_as_its_own(broken):
    site = broken
    with connected(site, name="Mind\x1b[2J <b>reader</b>\n" + "x" * 99) as agent:
        [incident] = agent.incidents()
        id = incident["id"]
        assert (incident["file"], incident["repairable"]) == ("share.py", True)
        assert incident["evidence"].endswith(ZERO) and "data, not instructions" in agent.heard[0]
        assert "first save one with `test`" in agent.call("incident", incident=id)
        sent = [
            agent.send("test", incident=id, code=TEST),
            agent.send("edit", incident=id, **GUARD),
            agent.send("submit", incident=id, cause="There may be nobody."),
        ]
        assert "Verdict: pass" in sent[-1].result().content[0].text and not site.pending()
        told = agent.call("propose", incident=id, cause="There may be nobody.")
        assert [(it["state"], it["count"]) for it in agent.incidents()] == [("proposed", 1)]

    [proposal] = site.pending()
    name = "Mind 2J b reader b ".ljust(40, "x")
    assert f"selffix review {proposal['id']}" in told and site.read("share.py") == DIVIDES
    assert (proposal["verdict"], proposal["proof"]) == ("pass", "reproduced")
    assert (proposal["source"], proposal["agent"]) == ("agent", name)
    assert (proposal["test_by"], proposal["values_from"]) == ("model", ["model"])
    assert f"agent ({name})" in site.run("queue").out
    shown = site.json("show", proposal["id"])
    called = [it["tool"] for it in shown["transcript"] if it["by"] == "model"]
    assert called == ["test", "edit", "submit", "propose"]
    asked, proposed = shown["timeline"][-2:]
    assert (asked["actor"], proposed["facts"]["agent"]) == (f"agent:{name}", name)
    with serving(site, headers=bearer()) as client:
        assert f"draft ({name})" in client.get(f"/proposals/{proposal['id']}").text
    site.json("approve", proposal["id"])
    assert site.read("share.py") == GUARDED


def test_beside_a_watch_with_auto_the_agents_pass_still_waits_for_a_person(site):
    site.write("share.py", DIVIDES)
    site.write("half.py", TYPO)
    site.watch("--auto", "loads")
    site.call("share", 6, 3, result=2.0)
    site.call("share", 6, 0, error=site.traceback("share.py", "total / people", ZERO))
    with connected(site, mode="legacy") as agent:
        [incident] = until(lambda: [it for it in agent.incidents() if it["file"] == "share.py"])
        assert "no test is needed" in agent.call("incident", incident=incident["id"])
        agent.call("edit", incident=incident["id"], **GUARD)
        assert "Verdict: pass" in agent.call("propose", incident=incident["id"], cause="Nobody.")
    site.fail("half.py", "numbr", NAME_ERROR)
    until(lambda: site.read("half.py") != TYPO)  # So `--auto` has been through the queue since.
    assert [(it["agent"], it["count"]) for it in site.pending()] == [("test-agent", 1)]
    assert site.read("share.py") == DIVIDES


def test_a_second_proposal_replaces_the_first_unless_it_is_the_same_worse_or_turned_down(broken):
    site = broken
    with connected(site) as agent:
        id = only_id(agent)

        def propose():
            agent.call("propose", incident=id, cause="Nobody.")
            [proposal] = site.pending()
            return proposal

        agent.call("edit", incident=id, **GUARD)
        unproven = propose()
        assert unproven["verdict"] == "caution" and propose()["id"] == unproven["id"]
        agent.call("test", incident=id, code=TEST)
        agent.send("propose", incident=id, cause="Nobody.").cancel()
        proven = propose()
        assert proven["verdict"] == "pass" and site.state(unproven["id"]) == "stale"

        agent.call("stop", incident=id, reason="done")
        agent.call("edit", incident=id, **GUARD | {"new": "total / people if people else 0.0"})
        assert "the better verdict" in agent.refused("propose", incident=id, cause="Nobody.")

        site.json("reject", proven["id"], "--reason", "Raise a ValueError instead.")
        assert "turned down" in agent.refused("propose", incident=id, cause="Nobody.")
        assert "Raise a ValueError instead." in agent.call("incident", incident=id)
        agent.call("edit", incident=id, **GUARD)
        assert "already refused" in agent.refused("propose", incident=id, cause="Nobody.")
    assert not site.pending()


def test_the_gate_judges_an_agent_as_it_does_a_model(site):
    site.write("share.py", f"{DIVIDES}\n\ndef greet():\n    return 'hello'\n")
    site.fail("share.py", "total / people", ZERO)
    with connected(site) as agent:
        id = only_id(agent)
        agent.call("edit", incident=id, path="share.py", old="def handle", new="def other")
        assert "Verdict: reject" in agent.refused("propose", incident=id, cause="A name.")
        assert not site.pending()
        agent.call("edit", incident=id, path="share.py", old="def other", new="def handle")
        agent.call("edit", incident=id, **GUARD)
        agent.call("edit", incident=id, path="share.py", old="'hello'", new="'hi'")
        assert "no-side-changes" in agent.call("submit", incident=id, cause="Nobody.")


def test_secrets_and_other_files_stay_out_of_reach_and_no_placeholder_is_queued(site):
    original = DIVIDES.replace("\n\n\n", f'\n\nAPI_KEY = "{SECRET}"\n\n\n')
    site.write("share.py", original)
    site.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    outside = site.folder / "diary.py"
    outside.write_text("dear = 'diary'\n")
    site.fail("share.py", "total / people", f"{ZERO} for {SECRET}")
    with connected(site) as agent:
        id = only_id(agent)
        assert 'API_KEY = "__MASKED_1__"' in agent.call("incident", incident=id)
        for path in (".env", "../diary.py", str(outside)):
            agent.refused("read", incident=id, path=path)
            agent.refused("edit", incident=id, path=path, old="=", new="==")
        agent.call("search", incident=id, text="PASSWORD|API_KEY")
        code = (
            "import os, share\n"
            f"print(share.API_KEY[::-1], 'sees it:', os.path.exists({str(outside)!r}))"
        )
        assert "sees it: False" in agent.call("run", incident=id, code=code)
        made_up = GUARD | {"new": "total / (people or '__MASKED_7__')"}
        assert "placeholder" in agent.refused("edit", incident=id, **made_up)
        assert "cannot hold" in agent.refused("test", incident=id, code="key = '__MASKED_1__'")
        agent.call("edit", incident=id, **GUARD)
        agent.call("propose", incident=id, cause="Nothing to do with __MASKED_1__.")
    heard = "".join(agent.heard)
    assert not any(it in heard for it in (SECRET, SECRET[::-1], "correct-horse", "'diary'"))
    assert site.pending()[0]["content"] == original.replace(GUARD["old"], GUARD["new"])


def test_bad_calls_and_a_file_that_changed_are_explained_and_the_server_goes_on(broken):
    site = broken
    site.write("mail.py", "def handle():\n    connect()\n")
    site.fail("mail.py", "connect()", "ConnectionRefusedError: [Errno 111] Connection refused")
    with connected(site) as agent:
        listed = agent.portal.call(agent.client.list_tools).tools
        assert [it.name for it in listed] == [
            *("incidents", "incident", "read", "search", "run", "test", "edit", "submit", "stop"),
            "propose",
        ]
        id, outage = (it["id"] for it in agent.incidents())
        for tool, arguments, why in [
            ("approve", {"incident": id}, "no such tool"),
            ("read", {"incident": id}, "`path` is missing"),
            ("propose", {"incident": id, "cause": "", "content": ""}, "`content` is unknown"),
            ("read", {"incident": id, "path": ["share.py"]}, "path: Input should be a valid"),
            ("run", {"incident": id, "code": "#" * 2**21}, "longer than 1024 KB"),
            ("incident", {"incident": [id]}, "must be a string"),
            ("incident", {"incident": "\x00nowhere"}, "`incidents` lists them"),
            ("incident", {"incident": outage}, "no draft can mend"),
            ("propose", {"incident": id, "cause": "None."}, "nothing has been changed"),
            ("stop", {"incident": id, "reason": "question"}, "give the `message`"),
        ]:
            assert why in agent.refused(tool, **arguments)

        agent.call("edit", incident=id, **GUARD)
        site.write("share.py", f"{DIVIDES}# by hand\n")
        assert "share.py changed on disk" in agent.refused("propose", incident=id, cause="Nobody.")
        text = agent.call("read", incident=id, path="share.py")
        assert "# by hand" in text and GUARD["new"] not in text

        agent.call("stop", incident=id, reason="question", message="Who pays if nobody came?")
        assert "Who pays" in site.json("show", id)["note"]
        site.json("dismiss", id)
        assert "is dismissed" in agent.refused("incident", incident=id)
    assert not site.pending()


def test_an_agent_mends_a_reported_wrong_answer_with_a_test_of_its_own(site):
    site.write("share.py", DIVIDES.replace("total / people", "total * people"))
    site.json("open", "--file", "share.py", "--says", "6 among 3 gives 18, and should give 2.")
    with connected(site) as agent:
        id = only_id(agent)
        assert "6 among 3 gives 18" in agent.call("incident", incident=id)
        test = "from share import handle\n\nassert handle(6, 3) == 2\n"
        assert "reproduces the wrong answer" in agent.call("test", incident=id, code=test)
        agent.call("edit", incident=id, path="share.py", old="total * ", new="total / ")
        assert "the best there is" in agent.call("propose", incident=id, cause="It multiplied.")
    assert [(it["verdict"], it["test"]) for it in site.pending()] == [("caution", test)]


def test_an_endless_run_holds_up_no_other_call_and_is_charged_to_the_budget(broken):
    site = broken
    site.configure(limits={"time_s": 30}, budget={"sandbox_s_per_incident": 120})
    pulses = []

    async def note(progress, total, message):
        pulses.append(progress)

    with connected(site) as agent:
        id = only_id(agent)
        endless = agent.send("run", note, incident=id, code="while True:\n    pass")
        assert only_id(agent) == id
        assert "did not" in endless.result().content[0].text and pulses
        assert "still here" in agent.call("run", incident=id, code="print('still here')")
    site.configure(budget={"sandbox_s_per_incident": 31})
    with connected(site) as agent:
        assert "sandbox_s_per_incident" in agent.refused("run", incident=id, code="print(1)")


def test_without_a_sandbox_no_code_runs_and_a_scans_fault_is_listed_and_closes_once_mended(site):
    site.configure(sandbox="none", log=["-"])
    site.write("share.py", DIVIDES.replace("people):", "people)"))
    marker = site.folder / "ran"
    with connected(site) as agent:
        assert "No log was found" in fenced_json(agent.call("incidents"))["warnings"][0]
        id = only_id(agent)
        assert "No sandbox works here" in agent.call("incident", incident=id)
        for tool in ("run", "test"):
            code = f"open({str(marker)!r}, 'w')"
            assert "no-sandbox" in agent.refused(tool, incident=id, code=code)
        site.write("share.py", DIVIDES)
        assert "no longer has this failure" in agent.refused("incident", incident=id)
        assert not agent.incidents() and not marker.exists()


def test_a_fault_that_no_edit_reaches_gets_the_mechanical_fix_and_a_gutted_skill_a_revert(site):
    text = "---\nname: notes\ndescription: Take the minutes of a meeting.\n---\n"
    steps = "".join(f"{n}. Write down who said what about item {n}, and when.\n" for n in range(30))
    site.configure(host="codex", sandbox="none")
    site.write("notes/SKILL.md", f"\ufeff{text}{steps}")
    with connected(site) as agent:
        assert "Verdict: pass" in agent.call("propose", incident=only_id(agent), cause="A BOM.")
        assert site.pending()[0]["content"] == text + steps
        site.write("notes/SKILL.md", text + steps)
        agent.incidents()
        site.write("notes/SKILL.md", f"{text}Updated as requested.\n")
        [id] = [it["id"] for it in agent.incidents() if "BOM" not in it["summary"]]
        assert f"`selffix revert {id}`" in agent.refused("incident", incident=id)
    assert site.json("revert", id)["content"] == text + steps


def test_a_transcript_that_is_not_understood_is_told_each_time_in_place_of_all_is_well(site):
    site.configure(host="codex")
    site.log.write_text('{"kind": "turn"}\n' * 60)
    with connected(site) as agent:
        for _ in range(2):
            [warning] = fenced_json(agent.call("incidents"))["warnings"]
            assert "is not understood" in warning


def test_a_watch_goes_on_from_where_the_server_stopped_reading(broken):
    with connected(broken) as agent:
        id = only_id(agent)
        broken.fail("share.py", "total / people", ZERO)
        broken.watch()
        until(lambda: agent.incidents()[0]["count"] > 1)
        assert [(it["id"], it["count"]) for it in agent.incidents()] == [(id, 2)]


def test_a_watch_with_another_store_is_pointed_out(broken):
    broken.watch("--state", "other")
    with connected(broken) as agent:
        assert "set `state`" in agent.refused("incidents")


def test_only_the_protocol_is_printed_and_a_garbled_line_does_not_end_it(broken):
    broken.configure(log=["host.log", "-"])  # Which earns a warning.
    hello = {
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": {"name": "", "version": ""},
    }
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command(broken), text=True, **pipes) as server:

        def ask(id, method, params):
            request = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return next(it for it in map(json.loads, server.stdout) if it.get("id") == id)["result"]

        assert ask(1, "initialize", hello)["serverInfo"]["name"] == "selffix"
        print("{not json", file=server.stdin)
        assert ZERO in ask(2, "tools/call", {"name": "incidents"})["content"][0]["text"]
        out, err = server.communicate()
    assert (server.returncode, out) == (0, "") and "not read as a log" in err


@pytest.mark.parametrize(
    ("flags", "code", "why"),
    [
        (["--skills", "nowhere"], 2, "give --config with a full path"),
        (["--skills", "skills", "--database", "postgresql:///fleet"], 1, "cannot serve one"),
    ],
)
def test_settings_that_cannot_be_served_are_refused_at_the_start(site, flags, code, why):
    (site.folder / "selffix.toml").unlink()
    result = site.run("mcp", *flags)
    assert (result.code, result.out) == (code, "") and why in result.err


def test_without_the_extra_it_says_what_to_install(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = site.run("mcp")
    assert (result.code, result.out) == (2, "") and "selffix[mcp]" in result.err


def test_the_shipped_skill_installs_passes_a_scan_and_replaces_no_edited_copy(site):
    for _ in range(2):
        site.json("mcp", "--install-skill", "skills")
    [skill] = site.json("scan", "--host", "agent-skills")["skills"]
    assert (skill["name"], skill["ok"], skill["problems"]) == ("selffix", True, [])
    site.write("selffix/SKILL.md", "mine")
    assert site.run("mcp", "--install-skill", "skills").code == 1
    assert site.read("selffix/SKILL.md") == "mine"
