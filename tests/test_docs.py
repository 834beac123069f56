import json
import re
import subprocess
import tomllib

import pytest

from selffix.core.settings import Settings
from tests.support import ROOT
from tests.support.agents import RECIPES

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_example_settings_load_and_links_lead_somewhere(page):
    text = page.read_text()
    for example in re.findall(r"^```toml\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        Settings.model_validate(tomllib.loads(example))
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_each_page_that_the_source_names_exists():
    folders = ("agent", "benchmarks", "deploy", "prompts", "sandbox", "scripts", "tests")
    search = [
        "grep",
        "-rIoE",
        "--exclude-dir=cases",
        "--exclude-dir=bugs",
        r"\bdocs/[a-z/-]+\.(md|png)",
    ]
    found = subprocess.check_output([*search, "Dockerfile", *folders], cwd=ROOT, text=True)
    mentions = [line.split(":") for line in found.splitlines()]
    assert [(source, page) for source, page in mentions if not (ROOT / page).exists()] == []


def test_the_manual_names_the_version_of_each_agent_that_is_tested():
    pins = ROOT / "requirements"
    tested = {"hermes": re.search(r"hermes-agent\S*==(\S+)", (pins / "hosts.in").read_text())[1]}
    for file in pins.glob("npm/*/package.json"):
        (tested[file.parent.name],) = json.loads(file.read_text())["dependencies"].values()
    assert tested.keys() == RECIPES.keys()
    rows = (ROOT / "docs/agents.md").read_text().splitlines()
    for host, version in tested.items():
        assert any(f"`{host}`" in row and f" {version} " in row for row in rows), host
