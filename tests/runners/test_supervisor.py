import pytest

from tests.runners.support import call, load, run, run_each

LOOK_ALIKE = """print('{"outcome": "ok"}\\n{"runs": [[{"outcome": "ok"}]]}', flush=True)"""


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("import os; os._exit(0)", "exited"),
        ("import sys; sys.exit(0)", "raised"),
        (f"import os; {LOOK_ALIKE}; os._exit(0)", "exited"),
        (f"{LOOK_ALIKE}; 1 / 0", "raised"),
        ("import os; os.closerange(0, 256)", "exited"),
        ("import os; os.system('sleep 600 &'); os._exit(0)", "exited"),
        ("import os; os.killpg(0, 15)", "exited"),
        ("input()", "raised"),
    ],
)
def test_leaving_early_or_printing_a_result_is_no_pass(text, outcome):
    assert [answer.outcome for answer in run(text, load())] == [outcome]


@pytest.mark.parametrize(
    "text",
    [
        "print('x' * 5_000_000, end='')",
        "import os; os.write(1, b'\\xff\\n')",
        "import sys; sys.stdin.close(); sys.stdout.close(); sys.stderr.close()",
        "import threading, time; threading.Thread(target=time.sleep, args=[600]).start()",
        "import os; os.fork()",
        "import os; os.chdir('/')",
    ],
)
def test_untidy_code_does_not_spoil_the_record(text):
    answers = run(f"{text}\ndef handle(n): return n", load(), call(1), call(2))
    assert [(it.outcome, it.result) for it in answers] == [("ok", None), ("ok", "1"), ("ok", "2")]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("while True: print('again')", "did not finish in 3 s"),
        ("rows = [bytes(range(256)) * 4000 for _ in range(9999)]", "out of memory"),
        ("print('bye', flush=True); os._exit(3)", "status 3 after printing 'bye'"),
    ],
)
def test_a_step_that_is_lost_costs_no_other(statement, words):
    text = f"import os\ndef handle(bad):\n  if bad:\n    {statement}\n  return 1"
    before, lost, after = run(text, call(False), call(True), call(False), time_s=18, memory_mb=128)
    assert before.ok and after.ok
    assert words in str(lost)


def test_a_slow_run_leaves_time_for_the_next():
    text = "import time\ndef handle(s): time.sleep(s)"
    slow, quick = run_each(text, [call(600)] * 9, [call(0)], time_s=9)
    assert slow[-1].outcome == "not-run"
    assert quick[0].ok


@pytest.mark.parametrize("place", ["seen", "../../seen", "~/seen", "/tmp/seen", "/dev/shm/seen"])
def test_no_run_sees_the_files_of_another(place):
    text = """
        import os
        def handle(place):
            os.mkdir(os.path.expanduser(place), 0)
    """
    first, second = run_each(text, [call(place)], [call(place)])
    assert first[0].ok and second[0].ok


def test_no_process_outlives_its_run():
    text = """
        import pathlib, subprocess
        def handle():
            lines = [path.read_bytes() for path in pathlib.Path("/proc").glob("*/cmdline")]
            subprocess.Popen(["sleep", "600"])
            return sum(line.startswith(b"sleep") for line in lines)
    """
    first, second = run_each(text, [call(), call()], [call()])
    assert [answer.result for answer in first + second] == ["0", "1", "0"]
