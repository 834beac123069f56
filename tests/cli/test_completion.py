import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from selffix.cli.app import run
from selffix.store.workspace import Workspace


@pytest.fixture
def offered(site, monkeypatch, capsys):
    def offered(line):
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setenv("_SELFFIX_COMPLETE", "complete_fish")
            patch.setenv("_TYPER_COMPLETE_FISH_ACTION", "get-args")
            patch.setenv("_TYPER_COMPLETE_ARGS", f"selffix {line}")
            run([])
        out, err = capsys.readouterr()
        assert err == ""
        return dict(row.partition("\t")[::2] for row in out.splitlines() if row)

    return offered


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("appr", ["approve"]),
        ("--version appr", ["approve"]),
        ("watch --from", ["--from-start"]),
        ("watch --sandbox b", ["bubblewrap"]),
        ("watch --auto r", ["reproduced"]),
        ("scan --host err", ["errbot"]),
        ("scan --config missing.toml --host err", ["errbot"]),
        ("approve ", []),
        ("approve --config missing.toml ", []),
    ],
)
def test_words_are_completed_and_no_state_is_made(site, offered, line, values):
    assert list(offered(line)) == values
    assert not (site.folder / "state").exists()


def test_ids_fit_the_command_and_their_summaries_are_inert(site, offered):
    site.configure(sandbox="none")
    id = site.propose()
    assert "half.py NameError" in offered("approve ")[id]
    assert list(offered(f"review {id[:2]}")) == [id]
    assert offered("rollback ") == offered("approve --state elsewhere ") == {}

    with Workspace.join(site.settings).store.write() as tx:
        (ticket,) = tx.tickets.all()
        summary = "$(touch x) `id` \\\"'; [/red]\n\x1b[2J password=hunter22"
        tx.tickets.put(ticket.but(incident=ticket.incident.but(summary=summary)))
    description = offered("retry ")[ticket.incident.id]
    assert re.fullmatch(r"[\w ./]+", description) and "hunter22" not in description


def test_bash_completes_through_the_installed_command(site):
    script = """eval "$(_SELFFIX_COMPLETE=source_bash selffix)"
    COMP_WORDS=(selffix rollb) COMP_CWORD=1; _selffix_completion selffix; echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    out = subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path})
    assert out == b"rollback\n"
