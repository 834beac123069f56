"""The report that `watch` writes by itself, once a period."""

import os
from datetime import UTC, datetime
from pathlib import Path

from selffix.core.settings import Settings
from selffix.core.wording import seconds_in
from selffix.store.values import Name
from selffix.store.workspace import Workspace


def report_if_due(workspace: Workspace) -> None:
    """Write a report if a period has passed. It covers all the time since the one before."""
    if (period_s := seconds_in(workspace.settings.report.every)) is None:
        return
    with workspace.store.read() as tx:
        last, now = tx.values.parsed(Name.REPORTED_UNTIL, float), tx.now
    if last is None or last > now + period_s:  # The first start, or the clock was put back.
        with workspace.store.write() as tx:
            tx.occurrences.cut()
            tx.values.put(Name.REPORTED_UNTIL, tx.now)
    elif now >= last + period_s:
        # Imported here, to keep a sidecar small that writes no reports.
        from selffix.views.report.build import compile_report
        from selffix.views.report.render import as_markdown

        with workspace.store.write() as tx:
            tx.occurrences.cut()
            now = tx.now
        report = compile_report(workspace, now - last, cut_at=now)
        # Named for its start, so that a crash before the commit leaves no second file.
        name = f"report-{datetime.fromtimestamp(last, UTC):%Y-%m-%dT%H%M%SZ}.md"
        path = _folder(workspace.settings) / name
        _write_privately(path, as_markdown(report))
        with workspace.store.write() as tx:
            tx.values.put(Name.REPORTED_UNTIL, now)
            tx.trail.add("report", report.headline, facts={"path": str(path)})


def _folder(settings: Settings) -> Path:
    if chosen := settings.report.folder:
        return (settings.workdir or Path.cwd()) / chosen.expanduser()
    return settings.state_dir.absolute() / "reports"


def _write_privately(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}")
    unfinished.unlink(missing_ok=True)
    descriptor = os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "wb") as file:
        file.write(text.encode())
    unfinished.replace(path)
