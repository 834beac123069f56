import os

from selffix.core.masking import credentials
from selffix.core.masking.masker import Masker
from selffix.core.settings import Settings


def test_each_of_selffixs_own_secrets_is_masked(tmp_path, monkeypatch):
    monkeypatch.setenv("SELFFIX_TOKEN", "operators")
    (team := tmp_path / "team.toml").write_text('on-call = "reviewers"')
    url = "postgresql://me:let%20me%20in@db/selffix?sslpassword=keyphrase"
    with credentials.withheld():
        assert "SELFFIX_TOKEN" not in os.environ
        masker = Masker(Settings(database=url, web={"tokens_file": team}))
    shown = masker.blank("operators reviewers let me in keyphrase db")
    assert shown == "(masked) " * 4 + "db"


def test_a_reload_command_inherits_no_token(site, monkeypatch):
    site.configure(sandbox="none", reload={"command": "sh -c 'env > seen'"})
    monkeypatch.setenv("SELFFIX_TOKEN", "operators")
    site.json("approve", site.propose())
    assert "operators" not in (site.folder / "seen").read_text()
