import pytest

from tests.skills.agent_skills import forms


def scanned(site, host):
    files = forms.write_all(site.skills)
    skills = site.run("scan", "--json", "--host", host).json["skills"]
    return {files[skill["file"]]: skill for skill in skills}


@pytest.mark.parametrize("host", forms.HOSTS)
def test_scan_passes_the_forms_that_the_agent_loads_and_no_others(site, host):
    skills = scanned(site, host)
    assert {form for form in skills if skills[form]["ok"]} == forms.loaded_by(host)
    assert forms.FORMS.keys() - skills.keys() <= {"dot", "in-dot", "archived"}


@pytest.mark.parametrize(
    ("start", "run", "end"),
    [("---", "\n", "x"), ("---", " ", "x"), ("---\nname: a\ndescription: b: a", " ", "b\n---\n")],
)
def test_a_megabyte_of_blanks_does_not_stall_a_scan(site, start, run, end):
    site.write("a/SKILL.md", start + run * 1_000_000 + end)
    [skill] = site.run("scan", "--json", "--host", "agent-skills").json["skills"]
    assert not skill["ok"]


def test_with_no_agent_named_a_text_passes_if_every_agent_loads_it(site):
    skills = scanned(site, "agent-skills")
    plain = {key for key, form in forms.FORMS.items() if form.path == "NAME/SKILL.md"}
    everywhere = set.intersection(*map(forms.loaded_by, forms.HOSTS))
    assert {form for form in plain if skills[form]["ok"]} == everywhere
