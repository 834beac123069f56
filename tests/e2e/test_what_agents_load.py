"""What `scan` says that an agent loads, beside what the real agent tells its model."""

import json

from tests.skills.agent_skills import forms

NAMESAKES = ["twin", "twin.bak", "a-twin", "Twin_old"]


def test_scan_agrees_with_the_agent_on_every_form_and_on_namesakes(site, agent):
    files = forms.write_all(agent.skills)
    for folder in NAMESAKES:
        text = f"---\nname: twin\ndescription: From ({folder}).\n---\n"
        agent.write(agent.skills / folder / "SKILL.md", text)
    scan = site.run("scan", "--json", "--host", agent.name, "--skills", agent.skills)
    passed = {skill["file"] for skill in scan.json["skills"] if skill["ok"]}

    told = json.dumps(agent.run().requests)

    listed = {form for form in forms.FORMS if forms.name_of(form) in told}
    assert {files[file] for file in passed & files.keys()} == listed == forms.loaded_by(agent.name)
    # Codex gives paths and, with so many skills, no descriptions.
    twins = {it for it in NAMESAKES if f"From ({it})" in told or f"/{it}/SKILL.md" in told}
    may_load = {it for it in NAMESAKES if f"{it}/SKILL.md" in passed}
    if agent.name == "opencode":  # It reads them all at once, and keeps whichever comes last.
        assert len(twins) == 1 and twins < may_load
    else:
        assert twins == may_load
