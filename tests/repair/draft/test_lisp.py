import pytest

from selffix.core.errors import RefusedError
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import Case, Usage
from selffix.core.settings import Settings
from selffix.repair.draft.context import RepairContext
from selffix.repair.draft.prompt import Prompt
from selffix.repair.draft.rungs import model as model_rung
from selffix.repair.draft.scope import Scope, scopes_of
from selffix.repair.sandboxes.base import NoSandbox
from tests.support.drafting import context_for
from tests.support.lisp import FILE, LAMPS, REFINED, logged, org

REFUSED = logged("rejection", "SYSTEM 2: REJECTED by skill 'skill-guard'.")
FIXED = REFINED.replace("Dims", 'Dims "all" C:\\new\n```\nof\n```\n')
QUOTED = '"' + FIXED.replace("\\", "\\\\").replace('"', '\\"') + '"'
FIELDS = f':action :create-skill :filename "{FILE}" :content {QUOTED}'
FORM = f"(:target :system {FIELDS})"


def case_of(text=LAMPS, incident=REFUSED, file=FILE, others=None):
    files, allowance = {file: text} | (others or {}), Usage(calls=3, tokens=60_000)
    return Case(file=file, files=files, incident=incident, allowance=allowance)


def read(reply, original=LAMPS):
    return Scope(case_of(original)).file_from(reply, Masker(Settings()))


def asked(case):
    return Prompt(
        RepairContext(case, Settings(), NoSandbox(), print), scopes_of(case)[0]
    ).for_fix()[1]


@pytest.mark.parametrize(
    "reply",
    [
        FORM,
        f"Here it is:\n```lisp\n{FORM}\n```\nDone.",
        f"<think>(:action :eval)</think>\nHere it is:\n{FORM}",
        f"(:TYPE :REQUEST :TARGET :SYSTEM ; why not)\n :payload ({FIELDS}))",
        f"````org\n{FIXED}````",
        f"````lisp\n{FIXED}````",
        f"(:target :lamps :action :dim) is what the gate wants:\n````org\n{FIXED}````",
    ],
)
def test_the_hosts_own_form_and_a_fenced_org_file_are_understood(reply):
    assert read(reply) == FIXED


def test_a_form_inside_a_fenced_file_is_just_part_of_it():
    text = LAMPS.replace("Dims", "(:target :lamps :action :dim)\nDims")
    assert read(f"```org\n{text}```") == text


def test_the_content_takes_the_originals_line_endings():
    assert read(FORM, LAMPS.replace("\n", "\r\n")) == FIXED.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("was", "now", "code"),
    [
        (":create-skill", ":eval", "wrong-action"),
        (":create-skill", ":create-skill :action :eval", "wrong-action"),
        (":target :system", ":target :shell", "wrong-action"),
        (":target :system", ":type :request", "wrong-action"),
        (FILE, "org-skill-b.org", "wrong-file"),
        (FILE, f"../{FILE}", "wrong-file"),
        (QUOTED, "#.(run)", "bad-form"),
    ],
)
def test_any_other_action_target_or_file_is_refused(was, now, code):
    with pytest.raises(RefusedError) as refusal:
        read(FORM.replace(was, now))
    assert refusal.value.code == code


def test_refusals_ask_for_a_better_prompt_and_show_the_gate_that_refused():
    others = {
        f"org-skill-{name}.org": org("", f"(defskill :skill-{name})") for name in ("guard", "x")
    }
    prompt = asked(case_of(others=others))
    assert "Refine the skill's prompt" in prompt and "fixed" not in prompt
    assert "org-skill-guard.org (do not change it)" in prompt and "org-skill-x" not in prompt


def test_no_model_is_asked_to_refine_a_skill_that_has_no_prompt(model):
    with pytest.raises(RefusedError, match="no prompt to refine"):
        model_rung(context_for(model, case_of(org(""))))
    assert model.requests == []


@pytest.mark.parametrize(
    ("file", "tag"),
    [(FILE, "org"), ("a.lisp", "lisp"), ("a/SKILL.md", "markdown"), ("a/run.sh", "bash")],
)
def test_the_prompt_names_the_files_language(file, tag):
    prompt = asked(case_of("text\n", logged("load", "no", file), file))
    assert f"```{tag}\ntext\n```" in prompt
    assert ("Common Lisp" in prompt) == (tag in ("org", "lisp"))
