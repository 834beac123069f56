"""Write the first release's store: `pytest tests/store/first_release/make.py`.

Never run it once there is a release. pytest only lends it a site and a scripted model.
"""

import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from tests.store.first_release.kept import HERE, SITE, shown
from tests.support.site import DIVIDES, GUARDED, NAME_ERROR, TYPO, ZERO, Beats


def test_make(site, model, monkeypatch):
    monkeypatch.setenv("LOGNAME", "operator")
    site.configure(probation={"duration_s": 0.5}, escalation={"quarantine": True})
    site.write("steady.py", GUARDED)
    beats = Beats(site)
    site.call("steady", 6, 3, result=2, duration_ms=4)
    site.write("steady.py", GUARDED + "# Someone's change.\n")
    ended_proposals(site, beats)
    site.configure(probation={"duration_s": 86_400})
    beats = Beats(site)
    unsolved(site, beats)
    site.use(model)
    model.fix(GUARDED, usage=(120, 40))
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    Beats(site).until(site.pending)
    save(site, monkeypatch)


def proposed(site, beats, name):
    site.write(f"{name}.py", TYPO)
    time.sleep(1)  # For so long, the sidecar trusts its list of skills.
    site.say(f"request_id=req-{name} failed\n{site.traceback(f'{name}.py', 'numbr', NAME_ERROR)}")
    return beats.until(lambda: [p["id"] for p in site.pending() if p["file"] == f"{name}.py"])[0]


def ended_proposals(site, beats):
    for name, lines in [("healed", ["healed answered in 0.1 ms"]), ("unverified", [])]:
        site.json("approve", id := proposed(site, beats, name))
        for line in (f"loaded skill {name}", *lines):
            site.say(line)
        beats.until(lambda id=id, name=name: site.state(id) == name)
    site.json("approve", id := proposed(site, beats, "undone"))
    site.json("rollback", id)
    site.json("reject", proposed(site, beats, "rejected"), "--reason", "not like this")
    proposed(site, beats, "stale")
    for name in ("stale", "undone", "rejected"):
        site.write(f"{name}.py", GUARDED)
    beats.beat()


def unsolved(site, beats):
    site.write("held.py", DIVIDES)
    while (site.skills / "held.py").exists():
        site.fail("held.py", "total / people", ZERO)
        beats.beat()
    site.json("approve", proposed(site, beats, "trial"))
    site.say("loaded skill trial")
    site.json("approve", proposed(site, beats, "waiting"))
    beats.beat()


def save(site, monkeypatch):
    now = time.time()
    public = json.dumps({"now": now, "shown": shown(site, monkeypatch, now)}, indent=1)
    with closing(sqlite3.connect(site.settings.state_dir / "selffix.db")) as db:
        dump = "\n".join(db.iterdump())
    for name, text in {"store.sql": dump, "shown.json": public}.items():
        text = text.replace(str(site.folder), SITE)
        for private in (sys.prefix, HERE.parents[2], Path.home(), site.folder.parent.parent):
            assert str(private) not in text
        (HERE / name).write_text(text + "\n")
    for name in ("skills", "state"):
        shutil.rmtree(HERE / name, ignore_errors=True)
    shutil.copytree(site.skills, HERE / "skills")
    (HERE / "state").mkdir()
    for held in site.settings.state_dir.glob("*.held"):
        shutil.copy(held, HERE / "state")
