"""What a job can count on, in both sandboxes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from selffix.repair.sandboxes.base import Job
from tests.repair.sandboxes.jobs import job, record


def test_files_arrive_byte_for_byte_in_an_otherwise_empty_folder(sandbox):
    text = "\ufeffcafé\r\n\tno final newline"
    found = record(
        sandbox,
        "report(top=sorted(os.listdir()), text=Path('a b/ü/x.txt').read_bytes().decode())",
        {"a b/ü/x.txt": text},
    )
    assert found == {"top": ["a b", "job.py"], "text": text}


def test_a_large_job_and_a_large_record_arrive_whole(sandbox):
    script = "report(size=os.path.getsize('big'), echo='y' * 900_000)"
    found = record(sandbox, script, {"big": "x" * 5_000_000})
    assert found == {"size": 5_000_000, "echo": "y" * 900_000}


def test_a_script_in_a_subfolder_imports_its_neighbour(sandbox):
    files = {"run/main.py": "import other", "run/other.py": "print('{\"ok\": true}')"}
    assert sandbox.run(Job(files=files, script="run/main.py")).record == {"ok": True}


@pytest.mark.parametrize(
    "script",
    [
        "os._exit(0)",
        "print('all is well')",
        "print('[1]')",
        "print('[' * 100_000)",
        "report(a=1); report(b=2)",
        "report(ok=True); sys.exit(1)",
        "sys.stdout.buffer.write(b'\\xff')",
        "os.abort()",
        "input()",
    ],
)
def test_without_one_record_and_a_clean_exit_the_job_crashed(sandbox, script):
    result = sandbox.run(job(script))
    assert (result.ended, result.record) == ("crashed", None)


def test_a_traceback_comes_back(sandbox):
    assert sandbox.run(job("raise KeyError('città')")).stderr.endswith("KeyError: 'città'\n")


def test_a_job_that_does_not_fit_is_not_blamed_on_the_sandbox(limited):
    result = limited(disk_mb=1).run(job("report()", {"big": "x" * 2_000_000}))
    assert result.ended == "crashed"
    assert "No space left" in result.stderr


def test_ruff_and_sbcl_run_within_the_default_limits(sandbox):
    script = """
        ruff = subprocess.getoutput('ruff check --select F821 --output-format concise bad.py')
        report(ruff=ruff, sbcl=subprocess.getoutput('sbcl --script sum.lisp'))
    """
    found = record(sandbox, script, {"bad.py": "missing", "sum.lisp": "(princ (+ 1 2))"})
    assert "Undefined name `missing`" in found["ruff"]
    assert found["sbcl"] == "3"


def test_threads_locks_and_temporary_files_work(sandbox):
    script = """
        import getpass, multiprocessing, tempfile
        from concurrent.futures import ThreadPoolExecutor
        with multiprocessing.Lock(), tempfile.TemporaryFile(), ThreadPoolExecutor(20) as pool:
            report(slept=len(list(pool.map(time.sleep, [0.05] * 20))), user=getpass.getuser())
    """
    assert record(sandbox, script) == {"slept": 20, "user": "sandbox"}


def test_jobs_at_the_same_time_keep_their_own_files(sandbox):
    def echo(text):
        return record(sandbox, "time.sleep(0.2); report(x=Path('x').read_text())", {"x": text})

    with ThreadPoolExecutor(3) as pool:
        assert [found["x"] for found in pool.map(echo, "abc")] == ["a", "b", "c"]
