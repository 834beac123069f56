"""What the maker of the first release's store and its test must agree on."""

from pathlib import Path

HERE = Path(__file__).parent
SITE = "@SITE@"
"""Stands for the folder that holds the skills, the log and the state."""


def kept(site, name):
    return (HERE / name).read_text().replace(SITE, str(site.folder))


def shown(site, monkeypatch, now):
    """The public JSON at that instant."""
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: now)
        patch.setattr("selffix.store.postgres.Postgres.now", lambda *_: now)
        history, status = site.json("history"), site.json("status")
        return {
            "history": history,
            "incidents": status["incidents"],
            "fleet": status["fleet"],
            "spent_today": status["spent_today"],
            "trail": site.json("trail", "--limit", 1000),
        }
