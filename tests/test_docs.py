import re
import tomllib

import pytest
import typer

from selffix.cli.app import app
from selffix.core.settings import Settings
from selffix.core.settings.load import setting_names
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_setting_is_documented():
    assert [name for name in setting_names() if name.rpartition(".")[2] not in MANUAL] == []


def test_every_command_and_flag_is_documented():
    page, commands = (ROOT / "docs/cli.md").read_text(), typer.main.get_command(app).commands
    flags = {flag for c in commands.values() for p in c.params for flag in p.opts if "--" in flag}
    assert [name for name in (*commands, *flags) if not re.search(f"[` ]{name}\\b", page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_example_settings_load_and_links_lead_somewhere(page):
    text = page.read_text()
    for example in re.findall(r"^```toml\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        Settings.model_validate(tomllib.loads(example))
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
