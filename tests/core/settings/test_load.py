import pytest

from selffix.core.errors import UsageError
from selffix.core.settings.load import load_settings, misspelt_variables

TEXT = 'model = "café"\nlog = ["a.log"]\n\n[watch]\nbeat_s = 2\nsettle_s = 3\n'


@pytest.fixture
def config(tmp_path):
    file = tmp_path / "selffix.toml"
    file.write_text(TEXT)
    return file


def test_flags_win_over_variables_and_those_over_the_file(config, monkeypatch):
    monkeypatch.setenv("SELFFIX_WATCH__BEAT_S", "7")
    monkeypatch.setenv("SELFFIX_MODEL", "variable")
    settings = load_settings({}, config)
    assert (settings.model, settings.watch.beat_s, settings.watch.settle_s) == ("variable", 7, 3)
    assert load_settings({"model": "flag"}, config).model == "flag"


def test_paths_in_the_file_are_relative_to_it(config, monkeypatch):
    monkeypatch.chdir("/")
    settings = load_settings({}, config)
    assert (settings.log, settings.skills) == (
        (str(config.parent / "a.log"),),
        config.parent / "skills",
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(config, encoding):
    clean = load_settings({}, config)
    config.write_text(TEXT, encoding=encoding, newline="\r\n")
    assert load_settings({}, config) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('modle = "x"', r"unknown setting modle \(did you mean model\?\)"),
        ("beat_s = 1", "did you mean watch.beat_s"),
        ("[watch]\nbeat_s = -1", "watch.beat_s: .*greater than 0"),
        ('[pain]\npatterns = ["("]', "not a regular expression"),
        ('[reload]\nsignal = "HUP"', "needs pid_file"),
        ('[reload]\nsignal = "NOPE"', "not a signal"),
        ("model = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(config, text, cause):
    config.write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_settings({}, config)


def test_each_skills_folder_has_its_own_state_outside_it(tmp_path):
    one, other = (load_settings({"skills": tmp_path / n / "skills"}).state_dir for n in "ab")
    assert one != other and not one.is_relative_to(tmp_path)


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        ('["plum", "fig"]', ("plum", "fig")),
        ("plum", ("plum",)),
        ("[pf]ig", ("[pf]ig",)),
        ("[1]", ("[1]",)),
    ],
)
def test_a_list_in_a_variable_is_json_or_one_text(config, monkeypatch, value, meant):
    for name in ("SECRETS__VALUES", "PAIN__IGNORE", "ROOTS"):
        monkeypatch.setenv(f"SELFFIX_{name}", value)
    settings = load_settings({}, config)
    assert settings.secrets.values == settings.pain.ignore == meant
    assert tuple(root.name for root in settings.roots) == meant


def test_a_port_may_be_a_number_and_a_rule_may_be_named_by_a_variable(config, monkeypatch):
    config.write_text("listen = 8765")
    monkeypatch.setenv("SELFFIX_GATE__RULES__NO_ELISION", "caution")
    settings = load_settings({}, config)
    assert (settings.listen, settings.gate.rules) == ("8765", {"no-elision": "caution"})


def test_an_endless_time_is_refused(config):
    config.write_text("[watch]\nbeat_s = inf")
    with pytest.raises(UsageError, match=r"watch\.beat_s: .* finite"):
        load_settings({}, config)


def test_only_a_variable_that_nearly_names_a_setting_is_warned_of(monkeypatch):
    for name in ("MODLE", "SECRETS_VALUES", "MODEL", "WATCH__BEAT_S", "TOKEN", "SKILL", "PORT"):
        monkeypatch.setenv(f"SELFFIX_{name}", "1")
    assert list(misspelt_variables()) == [
        "the variable SELFFIX_MODLE is ignored (did you mean SELFFIX_MODEL?)",
        "the variable SELFFIX_SECRETS_VALUES is ignored (did you mean SELFFIX_SECRETS__VALUES?)",
    ]
