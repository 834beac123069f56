import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from selffix.core.errors import UnavailableError, UsageError
from tests.repair.sandboxes.jobs import is_running, opened, record
from tests.support.site import until

SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "my home"
    home.mkdir(mode=0o700)
    monkeypatch.setenv("HOME", str(home))
    return home


def make_venv(folder, *options):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", *options, folder], check=True)
    (folder / SITE / "the_host.py").write_text("NAME = 'host'")
    return folder / "bin/python"


def imports_the_host(python):
    return record(opened(host_python=python), "import the_host; report(name=the_host.NAME)")


def visible(sandbox, *paths):
    script = f"report(seen=[path for path in {list(map(str, paths))} if os.path.exists(path)])"
    return record(sandbox, script)["seen"]


@pytest.mark.parametrize("allowed", [False, True])
def test_npm_packages_behind_a_link_are_there_only_within_the_roots(tmp_path, allowed):
    skills, elsewhere = tmp_path / "skills", tmp_path / "elsewhere"
    for folder in (skills / "own", elsewhere):
        (folder / "node_modules").mkdir(parents=True)
    (skills / "link").symlink_to(elsewhere)
    own, linked = (f"/selffix/packages/{it}/node_modules" for it in ("own", "link"))
    sandbox = opened(sandbox="bubblewrap", skills=skills, roots=[elsewhere] * allowed)
    assert visible(sandbox, own, linked) == [own] + [linked] * allowed


def test_a_real_hosts_packages_are_there(appdaemon_python):
    script = "import appdaemon.adapi as api; report(name=api.ADAPI.__name__)"
    assert record(opened(host_python=appdaemon_python), script) == {"name": "ADAPI"}


@pytest.mark.parametrize("option", ["--symlinks", "--copies"])
def test_a_venv_in_a_private_home_works(home, option):
    assert imports_the_host(make_venv(home / "venv", option)) == {"name": "host"}


def test_a_venv_behind_a_symlinked_folder_works(home):
    make_venv(home / "releases/7")
    (home / "current").symlink_to("releases/7")
    assert imports_the_host(home / "current/bin/python") == {"name": "host"}


def test_an_interpreter_behind_a_chain_of_symlinks_works(home):
    python = make_venv(home / "venv")
    (home / "python").symlink_to(python.resolve())
    python.unlink()
    python.symlink_to("../../python")
    assert imports_the_host(python) == {"name": "host"}


def test_a_shim_leads_to_its_interpreter(home):
    shim = home / "shim"
    shim.write_text(f'#!/bin/sh\nexec "{make_venv(home / "venv")}" "$@"\n')
    shim.chmod(0o755)
    assert imports_the_host(shim) == {"name": "host"}


def test_packages_installed_for_the_user_are_there(home):
    (home / ".local" / SITE).mkdir(parents=True)
    (home / ".local" / SITE / "the_host.py").write_text("NAME = 'host'")
    assert imports_the_host(Path(sys.executable).resolve()) == {"name": "host"}


def test_a_home_that_is_itself_the_venv_stays_private(home):
    sandbox = opened(host_python=make_venv(home))
    (home / "secrets.yaml").touch()
    assert visible(sandbox, home / "secrets.yaml", "/etc/passwd", "/run", "/var") == []


@pytest.mark.parametrize("setting", ["skills", "state"])
def test_our_folders_are_hidden_even_among_the_packages(home, setting):
    python, packages = make_venv(home / "venv"), home / "venv" / SITE
    (packages / "live").mkdir()
    (packages / "live/file").touch()
    sandbox = opened(host_python=python, **{setting: packages / "live"})
    seen = visible(sandbox, packages / "live/file", packages / "the_host.py")
    assert seen == [str(packages / "the_host.py")]


def test_packages_that_the_job_cannot_read_are_reported(home):
    python = make_venv(home / "venv")
    (home / "venv" / SITE).chmod(0o300)
    with pytest.raises(UnavailableError, match=r"Permission denied.*readable by all users"):
        opened(sandbox="bubblewrap", host_python=python)


@pytest.mark.parametrize("python", ["/absent/python", "/usr", "/bin/true"])
def test_a_host_python_that_is_no_python_is_a_usage_error(python):
    with pytest.raises(UsageError, match="--host-python"):
        opened(host_python=python)


def test_a_sandbox_that_is_dropped_while_it_starts_leaves_no_process(tmp_path, mark):
    sandbox, paused = opened(sandbox="bubblewrap"), tmp_path / "bwrap"
    # With these it forks, says so, and waits for a word from us before it lets its child go on.
    pause = "--unshare-user --info-fd 1 --userns-block-fd 0"
    paused.write_text(f'#!/bin/sh\nexec {sandbox.program} {pause} --setenv MARK {mark} "$@"\n')
    paused.chmod(0o755)
    with replace(sandbox, program=str(paused)).started() as link:
        assert b"child-pid" in link.receive()
    until(lambda: not is_running(mark))


def test_a_missing_program_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="apt install bubblewrap"):
        opened(sandbox="bubblewrap")


def test_a_machine_without_user_namespaces_is_explained(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match=r"\(bwrap: No permissions\).*user namespaces"):
        opened(sandbox="bubblewrap")


RESTRICTS = "sys/kernel/apparmor_restrict_unprivileged_userns"


@pytest.mark.parametrize(
    ("complaint", "file", "text", "cure"),
    [
        ("setting up uid map: Permission denied", RESTRICTS, "1", "AppArmor.*apparmor_parser"),
        ("loopback: Operation not permitted", RESTRICTS, "1", "AppArmor.*apparmor_parser"),
        ("Permission denied", "self/attr/current", "docker-default (enforce)", "apparmor=unconf"),
        ("Permission denied", "self/attr/current", "unconfined", "max_user_namespaces"),
        ("Permission denied", RESTRICTS, "0", "max_user_namespaces"),
        ("Unknown option --size", RESTRICTS, "1", "version 0.8"),
    ],
)
def test_apparmor_is_named_if_it_is_the_cause(tmp_path, monkeypatch, complaint, file, text, cure):
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"{text}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("selffix.repair.sandboxes.apparmor.PROC", tmp_path)
    monkeypatch.setattr("os.getuid", lambda: 1000)
    with pytest.raises(UnavailableError, match=cure):
        opened(sandbox="bubblewrap")
