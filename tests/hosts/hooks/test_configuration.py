"""The names of a skill's options reach the model and the sandbox. Their values never do."""

import json

import pytest

from selffix.core.settings import Settings
from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from tests.detect.diagnose.bench import Bench
from tests.repair.draft.test_prompt import prompt_for
from tests.repair.verify.support import verified
from tests.support.drafting import case_of

APP = """import hassapi as hass


class Heating(hass.Hass):
    def initialize(self):
        self.high = float(self.args["high"])
        self.minimum = float(self.args["min_temp"])
"""
LOG = """=====  Failed to start 'shed'  =====
AppStartFailure: App 'shed' failed to start
  InitializationFail: initialize() method failed for app 'shed'
    KeyError: 'min_temp'
      File "/conf/apps/heating.py", line 7, in initialize
        self.minimum = float(self.args["min_temp"])
"""
APPS = "shed: {module: heating, class: Heating, high: 271828, frost_temp: !secret frost}"


def failed(folder, apps):
    bench = Bench(folder)
    bench.write({"heating.py": APP, **apps})
    [incident] = bench.incidents(LOG + "=" * 75, host="appdaemon")
    return snapshot_of(
        Catalog(Settings(skills=bench.root, host="appdaemon")), "heating.py", incident
    )


@pytest.mark.parametrize(
    "apps",
    [
        {"rooms/shed.yaml": APPS},
        {"apps.toml": '[shed]\nmodule="heating"\nclass="Heating"\nhigh=271828\nfrost_temp=5'},
        {"a.yaml": "barn: {module: heating, class: Heating, min_temp: 1}", "b.yaml": APPS},
    ],
)
def test_appdaemon_gives_the_names_of_the_app_that_failed_first(tmp_path, apps):
    snapshot = failed(tmp_path, apps)
    assert {"high", "frost_temp"} <= set(snapshot.options[0].names)
    assert "271828" not in snapshot.model_dump_json()
    assert "frost_temp" in prompt_for(case_of().but(options=snapshot.options))


@pytest.mark.parametrize(
    ("known", "read", "verdict", "proven"),
    [
        (True, '["frost_temp"]', "pass", True),
        (True, '["low_temp"]', "reject", False),
        (True, '.get("min_temp", 7)', "caution", True),
        (False, '["frost_temp"]', "caution", False),
    ],
)
def test_a_draft_is_run_with_the_options_that_exist(tmp_path, known, read, verdict, proven):
    snapshot = failed(tmp_path, {"apps.yaml": APPS})
    snapshot = snapshot if known else snapshot.but(options=())
    found = verified(snapshot, APP.replace('["min_temp"]', read))
    assert (found.verdict, found.proof == "reproduced") == (verdict, proven)


def names(folder, host, file):
    (folder / file).parent.mkdir(parents=True)
    (folder / file).write_text("x = 1")
    snapshot = snapshot_of(Catalog(Settings(skills=folder, host=host)), file)
    return [(it.holder, set(it.names)) for it in snapshot.options]


def test_opsdroid_has_them_beside_the_skills_folder(tmp_path):
    skills = "skills: {greet: {path: skills/greet, city: Oslo}, other: {path: skills/other, a: 1}}"
    (tmp_path / "configuration.yaml").write_text(skills)
    found = names(tmp_path / "skills", "opsdroid", "greet/__init__.py")
    assert found == [("config", {"path", "city", "name"})]


def test_ovos_has_them_under_the_skills_id(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    settings = tmp_path / "mycroft/skills/weather.example/settings.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"city": "Oslo"}))
    assert names(tmp_path / "skills", "ovos", "weather/__init__.py") == [("settings", {"city"})]
