import json

from selffix.runners.lisp_probe import LispProbe

from selffix.core.settings import Settings
from selffix.skills.lisp.probe_input import probe_input
from tests.support.lisp import FILE, org, skill


def test_without_sbcl_the_answer_says_how_to_get_it(tmp_path, monkeypatch):
    snapshot = skill(org(""))
    (tmp_path / "probe_input.json").write_text(
        json.dumps(probe_input(snapshot, snapshot.files, Settings()))
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    answer = LispProbe({"root": "."})({"action": "parse", "file": FILE})
    assert answer["outcome"] == "unavailable" and "apt install sbcl" in answer["message"]
