"""The ladder as a user meets it: memory, reproductions by the model, and candidates."""

import pytest

from tests.support.model import fenced
from tests.support.site import DIVIDES, GUARDED, ZERO, Beats

WORDY = DIVIDES.replace(
    "    return", "    if people == 0:\n        nothing = 0\n        return nothing\n    return"
)


@pytest.fixture
def failing(site, model):
    site.use(model)
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)


def test_the_test_that_was_asked_for_catches_a_draft_that_still_fails(site, model, failing):
    site.configure(drafting={"reproduce": True})
    model.fix(DIVIDES.replace("total / people", "float(total) / people"))
    model.reply(fenced("import share\nassert share.handle(6, 2) == 3\nshare.handle(6, 0)\n"))
    model.fix(GUARDED)
    (proposal,) = site.json("replay")["proposals"]
    assert (proposal["content"], proposal["proof"]) == (GUARDED, "reproduced")


@pytest.mark.parametrize(("candidates", "offered"), [(1, WORDY), (2, GUARDED), (3, GUARDED)])
def test_of_several_candidates_the_smallest_wins(site, model, failing, candidates, offered):
    site.configure(drafting={"candidates": candidates})
    model.fix(WORDY)
    model.fix(GUARDED)
    assert site.json("replay")["proposals"][0]["content"] == offered


def test_a_healed_fix_that_was_overwritten_comes_back_from_memory(site, model, failing):
    site.configure(probation={"duration_s": 0.1})
    model.fix(GUARDED)
    id, beats = site.json("replay", "--enqueue")["proposals"][0]["id"], Beats(site)
    site.json("approve", id)
    site.say("loaded skill share")
    site.say("share answered in 1 ms")
    beats.until(lambda: site.state(id) == "healed")
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    (again,) = beats.until(site.pending)
    assert (again["source"], again["content"], len(model.requests)) == ("memory", GUARDED, 1)


def test_a_bom_that_the_host_cannot_read_is_not_put_back_on_a_models_draft(site, model):
    mended = (
        "---\nname: halve\ndescription: Halves a number. Use for halving.\n---\nDivide by two.\n"
    )
    site.write("halve/SKILL.md", "\ufeff---\nname: halve\n---\nDivide by two.\n")
    model.fix(mended)
    shown = site.run("scan", "--draft", "--json", "--host", "agent-skills", *model.flags).json
    assert [proposal["content"] for proposal in shown["proposals"]] == [mended]


def test_a_refusal_in_the_log_outweighs_what_newer_releases_of_the_host_tolerate(site):
    site.write("halve/SKILL.md", "---\nname: halve\ndescription: Use when: halving\n---\nHalve.\n")
    site.log.write_text(
        "2026-03-01T10:00:00.1Z ERROR codex_core::skills: failed to load skill"
        " /srv/skills/halve/SKILL.md: invalid YAML: mapping values are not allowed\n"
    )
    assert site.run("scan", "--host", "codex").code == 0
    (proposal,) = site.json("replay", "--host", "codex")["proposals"]
    assert '"Use when: halving"' in proposal["content"]


def test_a_logged_refusal_of_a_long_description_goes_to_the_model(site, model):
    mended = "---\nname: halve\ndescription: Halves a number.\n---\nDivide by two.\n"
    site.write("halve/SKILL.md", mended.replace("number.", "number." + " Halves a number." * 70))
    site.log.write_text(
        "2026-03-01T10:00:00.1Z ERROR codex_core::skills: failed to load skill /s/halve/SKILL.md:"
        " invalid description: exceeds maximum length of 1024 characters\n"
    )
    model.fix(mended)
    assert site.json("replay", "--host", "codex", *model.flags)["proposals"][0]["content"] == mended


def test_a_lisp_function_is_reproduced_with_the_models_test(site, model):
    code = "(defun shout (context)\n  (make-loud (getf context :text)))\n(defskill :skill-shout)"
    skill = f"#+begin_src lisp\n{code}\n#+end_src\n"
    site.write("org-skill-shout.org", skill)
    name = "OPENCORTEX.SKILLS.ORG-SKILL-SHOUT::MAKE-LOUD"
    site.log.write_text(f"METABOLISM CRASH [USER-INPUT]: The function {name} is undefined.\n")
    model.calls(
        ("test", {"code": """(assert (equal (shout '(:text "hi")) "HI"))"""}),
        ("edit", {"path": "org-skill-shout.org", "old": "make-loud", "new": "string-upcase"}),
        ("submit", {"cause": "No such function."}),
    )
    (proposal,) = site.json("replay", "--host", "org-agent", *model.flags)["proposals"]
    assert proposal["proof"] == "reproduced", proposal["findings"]


def test_a_model_that_hands_the_file_back_is_asked_for_the_function(site, model):
    extra = "\n\ndef label(share):\n    return f'each of you pays {share} cents, thank you'\n"
    site.write("share.py", DIVIDES + extra)
    site.fail("share.py", "total / people", ZERO)
    model.fix(DIVIDES + extra)
    model.fix(GUARDED[GUARDED.index("def") :])
    assert site.json("replay", *model.flags)["proposals"][0]["content"] == GUARDED + extra
    assert "all of the fixed `handle`" in model.prompts[1]
