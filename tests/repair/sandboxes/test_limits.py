"""Every promise of the sandbox, against the real engine and real bubblewrap."""

import socket
import subprocess
import sys

import pytest

from tests.repair.sandboxes.jobs import is_running, job, record
from tests.support import ROOT
from tests.support.site import until


def test_the_only_interface_is_loopback(sandbox):
    script = "import socket; report(names=[name for _, name in socket.if_nameindex()])"
    assert record(sandbox, script) == {"names": ["lo"]}


def test_a_listener_on_our_loopback_is_out_of_reach(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        socket.create_connection(address).close()
        script = f"import socket; report(e=error_of(lambda: socket.create_connection({address})))"
        assert record(sandbox, script) == {"e": "Connection refused"}


def test_the_system_and_the_interpreter_are_read_only(sandbox):
    script = """
        paths = ['/', '/usr', '/etc', os.__file__, sys.executable]
        report(
            writable=[path for path in paths if not os.statvfs(path).f_flag & os.ST_RDONLY],
            dev=bool(error_of(Path('/dev/file').touch)),
        )
    """
    assert record(sandbox, script) == {"writable": [], "dev": True}


def test_the_job_is_not_root_and_can_gain_nothing(sandbox):
    found = record(sandbox, "report(status=Path('/proc/self/status').read_text())")
    status = {line.split(":")[0]: line.split()[1:] for line in found["status"].splitlines()}
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
    assert [int(status[name][0], 16) for name in ("CapEff", "CapPrm", "CapAmb")] == [0, 0, 0]
    assert status["NoNewPrivs"] == ["1"]


def test_none_of_our_environment_gets_in(sandbox, monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", "made-up-key")
    assert "made-up-key" not in record(sandbox, "report(**os.environ)").values()


def test_our_files_and_processes_are_not_there(sandbox, tmp_path):
    script = f"""
        pids = [name for name in os.listdir('/proc') if name.isdigit()]
        report(file=os.path.exists({str(tmp_path)!r}), processes=len(pids))
    """
    assert record(sandbox, script) == {"file": False, "processes": 2}


@pytest.mark.parametrize(
    ("script", "ended"),
    [
        ("kept = b'x' * (48 << 20); time.sleep(0.2)", "finished"),
        ("kept = b'x' * (400 << 20); time.sleep(30)", "memory"),
        ("kept = []\nwhile True: kept.append(b'x' * (1 << 20))", "memory"),
        ("kept = b'x' * (1 << 50)", "memory"),
    ],
)
def test_memory_is_limited(limited, script, ended):
    assert limited(memory_mb=128).run(job(f"{script}\nreport()")).ended == ended


def test_memory_is_counted_over_all_processes(limited):
    script = """
        hog = [sys.executable, '-c', 'import time; kept = b"x" * (80 << 20); time.sleep(30)']
        children = [subprocess.Popen(hog), subprocess.Popen(hog)]
        report(first_to_end=os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert record(limited(memory_mb=128), script) == {"first_to_end": -9}


def test_processes_are_limited(limited):
    script = """
        errors = [error_of(lambda: subprocess.Popen(['sleep', '30'])) for _ in range(40)]
        report(started=errors.count(None), last=errors[-1])
    """
    found = record(limited(processes=16), script)
    assert found == {"started": 14, "last": "Resource temporarily unavailable"}


@pytest.mark.parametrize(
    "script",
    [
        "while True: pass",
        "os.close(1); os.close(2); time.sleep(600)",
        "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)",
    ],
)
def test_time_is_limited(limited, script):
    assert limited(time_s=0.5).run(job(script)).ended == "timeout"


@pytest.mark.parametrize("folder", [".", "/tmp", "/dev/shm"])
def test_disk_is_limited(limited, folder):
    script = f"""
        write = lambda size: error_of(lambda: Path({folder!r}, 'file').write_bytes(bytes(size)))
        report(small=write(500_000), large=write(2_000_000))
    """
    assert record(limited(disk_mb=1), script) == {"small": None, "large": "No space left on device"}


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_output_is_limited(limited, stream):
    result = limited(output_kb=8).run(job(f"while True: sys.{stream}.write('\\0' * 999)"))
    assert result.ended == "output"
    assert len(result.stderr) <= 8 * 1024


def test_no_file_reaches_the_next_job(sandbox):
    paths = ["left", "/tmp/left", "/dev/shm/left"]
    record(sandbox, f"[Path(path).touch() for path in {paths}]; report()")
    assert record(sandbox, f"report(left=any(map(os.path.exists, {paths})))") == {"left": False}


def test_a_background_process_ends_with_the_job(sandbox, mark):
    record(sandbox, f"subprocess.Popen(['sleep', '{mark}'], start_new_session=True); report()")
    until(lambda: not is_running(mark))


def test_a_job_ends_when_its_caller_is_killed(kind, mark, docker_engine):
    code = f"""
from tests.repair.sandboxes.jobs import job, opened
opened(sandbox={kind!r}, limits={{"time_s": 600}}).run(job("os.system('sleep {mark}')"))
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as caller:
        try:
            until(lambda: is_running(mark))
            during = _containers(docker_engine)
        finally:
            caller.kill()
    until(lambda: not is_running(mark))
    until(lambda: not during & _containers(docker_engine))


def _containers(client):
    """Those that have started. Other tests' end soon enough."""
    listed = client.api.containers(all=True, filters={"label": "selffix.expires"})
    return {container["Id"] for container in listed if container["State"] != "created"}
