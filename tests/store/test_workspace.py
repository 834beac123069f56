import pytest

from selffix.store.workspace import Workspace


@pytest.mark.parametrize(
    ("neighbour", "mode"),
    [("pulse.json", 0o700), ("edits", 0o700), (".DS_Store", 0o700), ("notes.txt", 0o755)],
)
def test_an_open_state_folder_is_closed_unless_it_holds_anothers_files(site, neighbour, mode):
    store = Workspace.claim(site.settings).store.path
    (store.parent / neighbour).touch()
    store.chmod(0o644)
    store.parent.chmod(0o755)
    Workspace.join(site.settings)
    assert [path.stat().st_mode & 0o777 for path in (store, store.parent)] == [0o600, mode]


def test_a_command_given_only_the_state_knows_a_host_of_the_users_own(site):
    site.configure(host="jobs", **{"hosts.jobs": {"extends": "python", "echo": ["(?i)^retrying"]}})
    id = site.propose()
    (site.folder / "selffix.toml").unlink()

    assert site.json("approve", id, "--state", "state")["state"] == "awaiting-reload"
