import json
import sys
from types import SimpleNamespace

import pytest

from selffix.cli import app
from selffix.core.settings.load import load_settings

APPDAEMON = """\
appdaemon:
  latitude: !secret latitude
  app_dir: automations
logs:
  main_log:
    filename: logs/main.log
  error_log:
    filename: /var/log/appdaemon/error.log
"""


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = app.run(["init", *map(str, arguments)])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def written(folder):
    return load_settings({}, folder / "selffix.toml")


def test_a_plain_host_gets_its_skills_logs_and_python(init, tmp_path):
    names = ["plugins/a.py", "host.log", "logs/mon.log", "logs/tue.log", "env/pyvenv.cfg"]
    lay_out(tmp_path, dict.fromkeys(names, ""))
    (tmp_path / "env/bin").mkdir()
    (tmp_path / "env/bin/python").symlink_to(sys.executable)

    result = init()

    settings = written(tmp_path)
    assert (settings.host, settings.skills) == ("python", tmp_path / "plugins")
    assert settings.log == (str(tmp_path / "host.log"), str(tmp_path / "logs/*.log"))
    assert settings.host_python == tmp_path / "env/bin/python"
    assert str(tmp_path) not in (tmp_path / "selffix.toml").read_text()
    assert "selffix doctor\n" in result.out
    assert result.err == ""


@pytest.mark.parametrize("text", [APPDAEMON, "\ufeff" + APPDAEMON.replace("\n", "\r\n")])
def test_appdaemon_is_read_from_its_own_settings(init, tmp_path, text):
    lay_out(tmp_path / "home", {"conf/appdaemon.yaml": text, "conf/automations/a.py": ""})

    result = init("home")

    settings, conf = written(tmp_path / "home"), tmp_path / "home/conf"
    assert (settings.host, settings.skills) == ("appdaemon", conf / "automations")
    assert settings.log == (str(conf / "logs/main.log"), "/var/log/appdaemon/error.log")
    assert f"selffix doctor --config {tmp_path}/home/selffix.toml" in result.out


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("appdaemon.yaml", "appdaemon: {production_mode: true}\nlogs:\n"),
        ("appdaemon.toml", "[appdaemon]\nproduction_mode = true\n"),
    ],
)
def test_an_appdaemon_that_neither_logs_to_files_nor_reloads_is_told_so(init, tmp_path, name, text):
    lay_out(tmp_path, {name: text, "apps/a.py": ""})

    printed = json.loads(init("--json").out)

    assert printed["settings"] == {"host": "appdaemon", "skills": "apps"}
    assert "error_log" in printed["notes"][0]
    assert "production_mode" in printed["notes"][1]


def test_flags_override_what_is_found(init, tmp_path):
    odd = 'thé "🍵" \\ pot'
    lay_out(tmp_path, {"appdaemon.yaml": APPDAEMON, f"{odd}/a.py": ""})

    init("--host=python", "--skills", odd, "--log=out/*.txt", "--log=-", "--model=openai/m")

    settings = written(tmp_path)
    assert (settings.host, settings.model) == ("python", "openai/m")
    assert settings.skills == tmp_path / odd
    assert settings.log == (str(tmp_path / "out/*.txt"), "-")


def test_an_empty_folder_gets_a_file_that_loads_and_a_list_of_gaps(init, tmp_path):
    result = init()

    assert written(tmp_path).log == ()
    assert "set `skills`" in result.err
    assert "set `log`" in result.err


def test_an_existing_file_is_replaced_only_by_force_even_if_it_is_broken(init, tmp_path):
    lay_out(tmp_path, {"selffix.toml": "skills = "})

    refused = init()
    assert (refused.code, "--force" in refused.err) == (1, True)
    assert (tmp_path / "selffix.toml").read_text() == "skills = "

    assert init("--force").code == 0
    assert written(tmp_path).host == "python"


@pytest.mark.parametrize(
    ("files", "arguments", "named"),
    [
        ({}, ["nowhere"], "nowhere"),
        ({}, ["--host=toaster"], "toaster"),
        ({}, ["--sandbox=litter"], "sandbox"),
        ({"appdaemon.yaml": "logs: ["}, [], "appdaemon.yaml"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(init, tmp_path, files, arguments, named):
    lay_out(tmp_path, files)

    result = init(*arguments, "--json")

    assert result.code == 2
    assert named in json.loads(result.out)["error"]["message"]
    assert not (tmp_path / "selffix.toml").exists()


def test_a_database_that_is_given_is_written(init, tmp_path):
    init("--database", "postgresql://db/selffix")

    assert written(tmp_path).database.get_secret_value() == "postgresql://db/selffix"


def test_appdaemon_is_known_by_its_apps_alone(init, tmp_path):
    lay_out(tmp_path, {"apps/apps.yaml": "", "apps/a.py": ""})
    assert json.loads(init("--json").out)["settings"] == {"host": "appdaemon", "skills": "apps"}
