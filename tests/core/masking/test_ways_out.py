"""Plant made-up secrets of every kind, and look for them in all that selffix sends or prints."""

import json
import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from selffix.repair.snapshot import snapshot_of
from selffix.sidecar.dispatch import pack_attempt
from selffix.sidecar.fleet.handover import masked_ticket, request_for
from selffix.skills.catalog import Catalog
from selffix.store.workspace import Workspace
from selffix.views.health import assess
from selffix.views.notify.notices import NoticeWriter
from selffix.views.web.monitoring import exposition
from tests.support.model import fenced
from tests.support.site import NAME_ERROR, TYPO, ZERO, Beats, until

ON_DISK, IN_SOURCE, IN_HELPER, ARGUMENT = "739154", "violet-door", "marigold", "tunafish"
ADDRESS, CARD, TOKEN = "jo.doe@corp.test", "4111 1111" + " 1111" * 2, "glrt-" + "a1B2" * 6
PLANTED = (ON_DISK, IN_SOURCE, IN_HELPER, ARGUMENT, "jo.doe", CARD, TOKEN)
SAID = " ".join((ON_DISK, IN_SOURCE, IN_HELPER, ARGUMENT, ADDRESS, CARD, TOKEN))
SHARE = f'''"""The share of each person; with no people, 0."""

import hub


def handle(total, people, address, password_db=""):
    name, domain = address.split("@")
    assert name and domain and hub.API_KEYS
    return total / people


WIFI_PSK = "{IN_SOURCE}"
'''
READS = f"""import json, pathlib
HERE = pathlib.Path(__file__).parent
SIZE = json.loads((HERE / "sizes.json").read_text())["cup"]
CODE = json.loads((HERE / "secrets.json").read_text())["door"]["code"] + 1
{TYPO}"""


def leaks(shown):
    text = shown if isinstance(shown, str) else json.dumps(shown)
    assert text.strip("[]{}\n ")
    return [secret for secret in PLANTED if secret in text]


def plant(site):
    (site.folder / "secrets.yaml").write_text(f"alarm: {ON_DISK}\n")
    site.write("hub.py", f'API_KEYS = ["{IN_HELPER}"]\n')
    site.write("share.py", SHARE)


def fail(site, *args):
    error = site.traceback("share.py", "total / people", f"{ZERO} {SAID}")
    site.call("share", *(args or (4, 0, ADDRESS, ARGUMENT)), error=error, correlation_id=ADDRESS)


def mend(prompt, remark=""):
    code = re.findall(r"(?s)```python\n(.*?)```", prompt)[-1]
    return f"{remark}\n" + fenced(code.replace("/ people", "/ people if people else 0"))


def test_nothing_planted_leaves_by_any_way(site, model, git):
    site.use(model)
    plant(site)
    beats = Beats(site)
    model.reply(fenced(f"def handle(:  # {SAID}"))
    model.reply(lambda prompt: mend(prompt, f"It said {SAID}."))
    model.reply(lambda prompt: mend(prompt, SAID).replace("if people else", "if people != 0 else"))
    site.call("share", 4, 2, ADDRESS, ARGUMENT, result=2)
    fail(site)
    [first] = beats.until(site.pending)
    site.json("reject", first["id"], "--reason", f"not with {SAID}")
    site.json("retry", first["incident"], "--hint", f"mind {SAID}")
    [proposal] = beats.until(site.pending)
    assert IN_SOURCE in proposal["content"] and "MASKED" not in proposal["content"]
    assert "mind __MASKED" in model.prompts[-1] and "not with __MASKED" in model.prompts[-1]

    git(site.folder, "init")
    git(site.folder, "config", "user.name", "tester")
    git(site.folder, "config", "user.email", "tester@localhost")
    git(site.folder, "add", "skills")
    git(site.folder, "commit", "-m", "Start")
    with beats.workspace.store.read() as tx:
        news = [NoticeWriter(site.settings, tx).notice(it) for it in tx.trail.after(0)]
        ticket = tx.tickets.get(proposal["incident"])
    metrics = exposition(assess(beats.workspace))[0].decode()
    assert list(text_string_to_metric_families(metrics))
    reviewed = site.json("show", proposal["id"])
    for whole_file in (reviewed, *reviewed["edits"]):  # What is approved is shown as it is.
        assert whole_file.pop("content") == proposal["content"]
    ways = {
        "prompts": model.prompts,
        "notifications": repr(news),
        "metrics": metrics,
        "bundle": Path(site.json("bundle", proposal["id"])["path"]).read_text(),
        "patch": site.json("export", proposal["id"])["patch"],
        "fleet's ticket": masked_ticket(ticket, site.settings).incident.model_dump_json(),
        "show": reviewed | {"diff": ""},
        "error": site.run("show", f"{ON_DISK}-{TOKEN}").err,
    }
    for command in ("diagnose", "status", "queue", "trail", "report", "report --format markdown"):
        ways[command] = site.run(*command.split()).out
    ways |= {f"{it} --json": site.json(it) for it in ("diagnose", "trail", "report")}
    beats.close()
    assert {way: leaks(shown) for way, shown in ways.items() if leaks(shown)} == {}
    git(site.folder, "am", given=ways["patch"].encode())
    assert site.read("share.py") == proposal["content"]


def test_a_prompt_that_asks_for_a_test_is_masked_too(site, model):
    site.use(model)
    plant(site)
    site.configure(drafting={"reproduce": True})
    site.fail("share.py", "total / people", f"{ZERO} {SAID.replace(ARGUMENT, '')}")
    model.reply(mend)
    model.reply("No.")
    site.run("replay")
    assert "if people else 0" in model.prompts[1] and leaks(model.prompts) == []


def test_a_scans_annotations_are_masked(site):
    site.write("it.py", f'API_KEY = "{IN_HELPER}"\n\n\ndef handle():\n    return {IN_HELPER}\n')
    for format in ("sarif", "github"):
        shown = site.run("scan", "--format", format).out
        assert "MASKED" in shown and leaks(shown) == []


def test_a_running_watch_masks_a_secret_that_is_new_and_one_that_was_replaced(site, model):
    site.use(model)
    plant(site)
    site.watch()
    (site.folder / "secrets.yaml").write_text("alarm: periwinkle\n")
    site.fail("share.py", "total / people", f"{ZERO} {ON_DISK} periwinkle")
    until(lambda: model.prompts and ZERO in site.watch_output())
    own_log = (site.folder / "state/selffix.jsonl").read_text()
    for shown in (model.prompts[0], site.watch_output(), own_log):
        assert ON_DISK not in shown and "periwinkle" not in shown


def test_an_input_with_an_address_still_fails_in_a_bundle_and_in_an_exported_test(site, model, git):
    site.use(model)
    plant(site)
    site.call("share", 4, 0, ADDRESS, error=site.traceback("share.py", "total / people", ZERO))
    path = site.json("bundle", site.json("diagnose")["incidents"][0]["id"])["path"]
    model.reply(mend)
    model.reply(mend)
    assert site.json("replay", path)["proposals"][0]["proof"] == "reproduced"
    git(site.folder, "init")
    git(site.folder, "config", "user.name", "tester")
    git(site.folder, "config", "user.email", "tester@localhost")
    exported = site.json("export", site.json("replay", "--enqueue")["proposals"][0]["id"])
    assert exported["test"] and leaks(exported) == []


def private_skill(site):
    site.write("tea/__init__.py", READS + "from . import linked\n")
    site.write("tea/sizes.json", '{"cup": 2}')
    site.write("tea/secrets.json", '{"door": {"code": 739154}}')
    site.write("tea/diary.txt", "dear diary")
    site.write("tea/netrc", "machine hub login app password marigold")
    site.write("tea/jar.dat", "# Netscape HTTP Cookie File\nhub\tTRUE\t/\tTRUE\t0\tSID\ttunafish")
    site.write("tea/server.pem", "-----BEGIN " + f"PRIVATE KEY-----\n{'a1B2' * 9}\n")
    (outside := site.folder / "outside").mkdir()
    for name in ("prod.conf", "linked.py"):
        (outside / name).write_text("FROM_OUTSIDE = 1\n")
    (site.skills / "tea/conf").symlink_to(outside)
    (site.skills / "tea/linked.py").symlink_to(outside / "linked.py")
    (site.skills / "tea/notes.txt").symlink_to("netrc")
    site.call("tea", 200, error=site.traceback("tea/__init__.py", "numbr", NAME_ERROR))


@pytest.mark.parametrize("roots", [[], ["outside"]])
def test_a_bundle_lists_and_holds_only_what_the_code_needs(site, roots):
    private_skill(site)
    site.configure(roots=roots)
    id = site.json("diagnose")["incidents"][0]["id"]
    made, told = site.json("bundle", id), site.run("bundle", id)
    assert made["files"] == ["tea/__init__.py", "tea/secrets.json", "tea/sizes.json"]
    assert all(file in told.out for file in made["files"]) and "tea/linked.py" in told.err
    text = Path(made["path"]).read_text()
    assert leaks(text) == [] and "FROM_OUTSIDE" not in text


def test_no_bundle_is_made_without_the_file_that_failed(site):
    (outside := site.folder / "outside").mkdir()
    (outside / "half.py").write_text(TYPO)
    (site.skills / "half.py").symlink_to(outside / "half.py")
    site.configure(roots=["outside"])
    site.call("half", 200, error=site.traceback("half.py", "numbr", NAME_ERROR))
    refused = site.run("bundle", site.json("diagnose")["incidents"][0]["id"], "--json")
    assert refused.json["error"]["code"] == "outside-roots"


def test_a_skill_loads_in_the_sandbox_without_its_credentials_and_its_fix_is_not_stale(site):
    private_skill(site)
    files = snapshot_of(Catalog(site.settings), "tea/__init__.py").files
    names = ["__init__.py", "linked.py", "secrets.json", "sizes.json"]
    assert list(files) == [f"tea/{name}" for name in names] and leaks(files) == []
    [proposal] = site.json("replay", "--enqueue")["proposals"]
    assert proposal["proof"] == "reproduced"

    workspace = Workspace.join(site.settings)
    with workspace.store.read() as tx:
        ticket = tx.tickets.get(proposal["incident"])
    order = pack_attempt(workspace, Catalog(site.settings), ticket)
    assert "FROM_OUTSIDE" not in request_for(order, site.settings).model_dump_json()
    site.json("approve", proposal["id"])
    assert "numbr" not in site.read("tea/__init__.py")
