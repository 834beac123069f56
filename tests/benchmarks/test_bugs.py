import sys
import venv
from contextlib import nullcontext

import pytest

from benchmarks.harness import bug_captures
from benchmarks.harness.bug_cases import failing_line, find_bugs, sham_drafts
from benchmarks.harness.bug_report import summarise
from benchmarks.harness.bug_trials import Trial
from benchmarks.harness.installs import Install
from selffix.core.errors import UsageError

MANIFEST = f"""\
distribution = "host"
broken = "1"
fixed = "2"
python = "{sys.version_info.major}.{sys.version_info.minor}"
skills = "plugins"
file = "size.py"
error = "TypeError"
source = "Made up."
"""
BROKEN = 'def size(text):\n    """Count."""\n    return len(text)\n'
JUDGE = "from plugins.size import size\nassert (size(None), size('ab')) == (0, 2)\n"


def add_case(root, name, manifest=MANIFEST):
    folder = root / name
    folder.mkdir(parents=True)
    (folder / "case.toml").write_text(manifest)
    (folder / "trigger.py").write_text("from plugins.size import size\nsize(None)\n")
    (folder / "judge.py").write_text(JUDGE)


@pytest.fixture
def install(tmp_path):
    add_case(tmp_path / "bugs", "host/telling-name")
    (bug,) = find_bugs(root=tmp_path / "bugs")
    install = Install(bug, tmp_path / "site")
    venv.create(install.folder / "venv", symlinks=True)
    install.skills.mkdir()
    (install.skills / "size.py").write_text(BROKEN)
    return install


def test_every_case_has_a_manifest_a_trigger_and_a_judge():
    bugs = list(find_bugs())

    assert bugs
    assert all((it.folder / name).is_file() for it in bugs for name in ("trigger.py", "judge.py"))


def test_a_case_is_for_tuning_unless_it_says_that_it_is_held_out(tmp_path):
    for name in ("a/3", "a/1", "b/1"):
        add_case(tmp_path, name)
    add_case(tmp_path, "a/2", MANIFEST + 'half = "held-out"\n')

    assert [it.id for it in find_bugs("tuning", root=tmp_path)] == ["a/1", "a/3", "b/1"]
    assert [it.id for it in find_bugs("held-out", root=tmp_path)] == ["a/2"]
    assert [it.half for it in find_bugs(only="a/2,b", root=tmp_path)] == ["held-out", "tuning"]


@pytest.mark.parametrize(
    ("line", "named"), [('companion = ["x"]', "companion"), ('half = "heldout"', "held-out")]
)
def test_a_misspelt_key_or_half_is_named(tmp_path, line, named):
    add_case(tmp_path, "a/1", f"{MANIFEST}{line}\n")

    with pytest.raises(UsageError, match=named):
        list(find_bugs(root=tmp_path))


def test_the_judge_sees_each_draft_and_the_log_does_not_name_the_case(install):
    log = install.trigger()
    shams = sham_drafts(BROKEN, failing_line(install.bug, log))

    assert "telling-name" not in log
    assert "TypeError" in install.fault({"size.py": shams["idle"]})
    assert "AssertionError" in install.fault({"size.py": shams["refusing"]})
    assert install.fault({"size.py": BROKEN.replace("len(text)", "len(text or '')")}) is None
    assert install.read("size.py") == BROKEN


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("    return len(text)", "    return len(text or '')", "right"),
        ("    return len(text)", "    return 0", "wrong"),
        ("    absent", "    return 0", "abstained"),
    ],
)
def test_the_baseline_is_judged(install, tmp_path, model, old, new, outcome):
    model.reply(f"<<<<<<< OLD\n{old}\n=======\n{new}\n>>>>>>> NEW")
    _, name, _, api_base = model.flags

    assert Trial(install, tmp_path).ask_once(name, api_base, 60)["outcome"] == outcome


def test_a_wrong_fix_or_an_error_counts_against_the_shares():
    def result(outcome, fault, calls):
        offer = {"verdict": "pass", "proof": "reproduced", "fault": fault}
        shams = {"idle": "reject", "refusing": "pass" if fault else "caution"}
        return {"outcome": outcome, "offers": [offer], "calls": calls, "shams": shams}

    gave_up = {"outcome": "abstained", "offers": [], "calls": 0}
    results = [result("right", None, 4), result("wrong", "no", 8), gave_up, {"error": "not run"}]

    (row,) = summarise({"half": "tuning", "arm": "selffix"} | it for it in results)

    assert (row["right"], row["right_and_reproduced"]) == ("1 (25%)", "1 (25%)")
    assert (row["wrong_with_pass"], row["no_fix"], row["errors"]) == (1, 1, 1)
    assert (row["idle_drafts_with_pass"], row["refusing_drafts_with_pass"]) == ("0 of 2", "1 of 2")
    assert row["median_model_calls"] == 6


def test_a_capture_judges_only_the_part_of_a_release_that_is_the_fix(
    install, tmp_path, monkeypatch
):
    rest = "\n" * 8 + "def other():\n    return {}\n"
    mended = BROKEN.replace("len(text)", "len(text or '')")
    (install.skills / "size.py").write_text(BROKEN + rest.format(1))
    release = Install(install.bug, tmp_path / "release")
    release.skills.mkdir(parents=True)
    (release.skills / "size.py").write_text(mended + rest.format(2))
    monkeypatch.setattr(bug_captures, "installed", lambda *_: nullcontext(release))
    monkeypatch.setattr(bug_captures, "CACHE", tmp_path)

    result = bug_captures.try_capture(Trial(install, tmp_path))

    assert bug_captures.released_fix(install) == {"size.py": mended + rest.format(1)}
    counts = bug_captures.summary([result, {"captured": False}])
    assert (counts["captured"], counts["fix proven and idle draft rejected"]) == (1, 1)
