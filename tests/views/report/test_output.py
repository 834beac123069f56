from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt

from selffix.views.report.render import as_markdown, as_text
from tests.support.history import DAY

AWKWARD = "`` | <img src=x> ![a](http://b.invalid) @team **c**\n# d \x1b[2J\u202e `"
KEY = "AKIA" + "QWERTYUIOPASDFGH"


def test_text_from_logs_stays_text_and_secrets_stay_masked(history):
    history.fail("a", "[x](y)`.py", f"{AWKWARD} {KEY}", kind="environment")
    report = history.report()
    markdown = as_markdown(report)
    blocks = MarkdownIt().enable("table").parse(markdown)
    inline = [token for block in blocks for token in block.children or ()]
    assert {t.type for t in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert [t.type for t in inline if "@team" in t.content] == ["code_inline"] * 3
    for written in (markdown, as_text(report)):
        assert "# d \\x1b[2J\\u202e" in written
    assert KEY.lower() not in report.model_dump_json().lower()


def test_a_long_list_is_cut_for_people_only(history):
    for number in range(20):
        history.fail(f"id{number}", None)
    report = history.report()
    assert len(report.broke) == 20
    assert "and 5 more" in as_text(report)


def test_an_empty_store_gives_a_short_report(site):
    headline, _, note = site.run("report").out.splitlines()
    assert headline == "Last 7 days: no new incident; nothing needs a person."
    assert "`selffix watch`" in note


def test_each_format_tells_of_a_real_proposal_and_leaves_the_store_alone(site):
    site.configure(sandbox="none")
    id = site.propose()
    stored = (site.folder / "state/selffix.db").read_bytes()
    assert site.json("report")["needs_a_person"][0]["id"] == id
    assert site.run("report", "--format", "json").out.startswith('{\n  "headline"')
    assert f"- `half.py` waits for review ({id})" in site.run("report", "--format", "markdown").out
    assert f"- half.py waits for review ({id})" in site.run("report").out
    assert (site.folder / "state/selffix.db").read_bytes() == stored


@pytest.mark.parametrize(("since", "seconds"), [("90m", 5400), ("1.5d", 129_600), ("2w", 14 * DAY)])
def test_since_is_a_length(site, since, seconds):
    report = site.json("report", "--since", since)
    start, end = (datetime.fromisoformat(report[name]) for name in ("since", "until"))
    assert (end - start).total_seconds() == pytest.approx(seconds)


@pytest.mark.parametrize(("since", "year"), [("2024-06-01", 2024), ("999999w", 1970)])
def test_since_may_be_long_ago(site, since, year):
    start = datetime.fromisoformat(site.json("report", "--since", since)["since"])
    assert start.astimezone(UTC).year == year


@pytest.mark.parametrize("since", ["7", "0d", "-1d", "soon", "2999-01-01", "2024-13-01"])
def test_any_other_since_is_refused(site, since):
    result = site.run("report", f"--since={since}")
    assert (result.code, result.out) == (2, "")
    assert "such as 90m" in result.err
