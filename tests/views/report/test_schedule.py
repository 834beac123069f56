from pathlib import Path

import pytest

from selffix.core.errors import UsageError
from selffix.sidecar.upkeep import Upkeep
from tests.support.history import DAY


def reports_after(history, seconds):
    """Each time by a sidecar that has just started."""
    history.wait(seconds)
    Upkeep(history.workspace).step()
    with history.read() as tx:
        return tx.trail.between(0, tx.now, "report")


def test_one_report_a_period_and_one_for_all_the_downtime(history):
    waits = (0, 6 * DAY, DAY, 600, 30 * DAY, 600, 6 * DAY)
    assert [len(reports_after(history, wait)) for wait in waits] == [0, 0, 1, 1, 2, 2, 2]
    entry = reports_after(history, 0)[-1]
    path = Path(entry.facts["path"])
    assert entry.detail.startswith("Last 30 days")
    assert entry.detail in path.read_text()
    assert (path.parent.name, path.stat().st_mode & 0o777) == ("reports", 0o600)


def test_it_can_be_turned_off(history):
    history.configure(report={"every": "off"})
    assert reports_after(history, 0) == reports_after(history, 30 * DAY) == []


def test_a_wrong_period_is_refused(history):
    with pytest.raises(UsageError, match=r"report\.every: 'weekly' is not a period"):
        history.configure(report={"every": "weekly"})


def test_a_report_that_cannot_be_written_stays_due(history):
    history.configure(report={"folder": "out"})
    (blocker := history.site.folder / "out").touch()
    reports_after(history, 0)
    with pytest.raises(FileExistsError):
        reports_after(history, 7 * DAY)
    blocker.unlink()
    assert len(reports_after(history, 600)) == 1


def test_old_reports_go_and_other_files_stay(history):
    history.configure(report={"folder": "out"}, keep={"days": 10})
    (folder := history.site.folder / "out").mkdir()
    (folder / "report-mine.md").touch()
    for _ in range(5):
        entries = reports_after(history, 7 * DAY)
    kept = {Path(entry.facts["path"]) for entry in entries[-2:]}
    assert set(folder.iterdir()) == kept | {folder / "report-mine.md"}


@pytest.mark.parametrize("into_hour_s", [0, 1800])
def test_reports_in_a_row_share_no_failure(history, into_hour_s):
    history.wait(1800 + into_hour_s)
    reports_after(history, 0)
    history.wait(7 * DAY - 60)
    history.fail("a", count=3)
    reports_after(history, 60)
    history.fail("b", count=5)
    first, second = reports_after(history, 7 * DAY)
    assert " 3 failures" in first.detail and " 5 failures" in second.detail
    assert history.report(30 * DAY).outcomes.failures == 8
