import re

import pytest
import typer
from pydantic import BaseModel

from scripts.reference_pages import DOCS, END, PAGES, START, PageError, regenerated, settings_lines
from selffix.cli.app import application


class Door(BaseModel):
    """A way in."""

    width_m: float = 0.9
    """How wide
    it is.

    This is for those who read the code.
    """


class House(BaseModel):
    owner: str | None = None
    """Who lives here."""
    doors: dict[str, Door] = {}


class Shed(House):
    roof: str = "tin"


@pytest.mark.parametrize("page", PAGES)
def test_the_committed_page_is_what_the_code_says(page):
    text = (DOCS / page).read_text("utf-8")
    assert text == regenerated(page, text), "run scripts/reference"


def test_a_setting_shows_its_default_and_the_first_paragraph_of_its_docstring():
    assert "\n".join(settings_lines(House)) == (
        "- `owner`: Who lives here.\n\n"
        "## `[doors.NAME]`\n\nA way in.\n\n"
        "- `width_m` (`0.9`): How wide it is."
    )


def test_a_setting_without_a_docstring_is_refused():
    with pytest.raises(PageError, match="roof has no docstring"):
        list(settings_lines(Shed))


def test_only_what_is_between_the_markers_is_replaced():
    text = regenerated("gate.md", f"Before\n{START}| `outdated` |\n{END}After\n")
    assert text.startswith(f"Before\n{START}") and text.endswith(f"{END}After\n")
    assert "`parses`" in text and "`outdated`" not in text


@pytest.mark.parametrize("text", ["", START, END, END + START])
def test_a_page_without_its_markers_is_refused(text):
    with pytest.raises(PageError, match="lacks the markers"):
        regenerated("gate.md", text)


def test_the_page_says_what_each_command_prints_as_json():
    table = (DOCS / "commands.md").read_text("utf-8").split("| Command | Prints |\n")[1]
    cells = [row.split("|")[1] for row in table.split("\n\n")[0].splitlines()]
    listed = re.findall(r"`(\w+)`", " ".join(cells))
    assert sorted(listed) == sorted(typer.main.get_command(application()).commands)
