import pytest

from selffix.repair.verify.job import NoRecordError
from tests.runners.support import call, load, run, run_apart, run_each

LOOK_ALIKE = """print('{"outcome": "ok"}\\n{"runs": [[{"outcome": "ok"}]]}', flush=True)"""


def test_leaving_early_or_printing_a_result_is_no_pass():
    outcomes = {
        "import os; os._exit(0)": "exited",
        "import sys; sys.exit(0)": "raised",
        f"import os; {LOOK_ALIKE}; os._exit(0)": "exited",
        f"{LOOK_ALIKE}; 1 / 0": "raised",
        "import os; os.closerange(0, 256)": "exited",
        "import os; os.system('sleep 600 &'); os._exit(0)": "exited",
        "import os; os.killpg(0, 15)": "exited",
        "input()": "raised",
    }
    answers = run_apart(outcomes, load())
    assert {text: answer.outcome for text, [answer] in answers.items()} == outcomes


def test_untidy_code_does_not_spoil_the_record():
    untidy = [
        "print('x' * 5_000_000, end='')",
        "import os; os.write(1, b'\\xff\\n')",
        "import sys; sys.stdin.close(); sys.stdout.close(); sys.stderr.close()",
        "import threading, time; threading.Thread(target=time.sleep, args=[600]).start()",
        "import os; os.fork()",
        "import os; os.chdir('/')",
    ]
    texts = [f"{text}\ndef handle(n): return n" for text in untidy]
    for text, answers in run_apart(texts, load(), call(1), call(2)).items():
        told = [(it.outcome, it.result) for it in answers]
        assert told == [("ok", None), ("ok", "1"), ("ok", "2")], text


@pytest.mark.parametrize(
    ("statement", "time_s", "words"),
    [
        ("while True: print('again')", 6, "did not finish in 1 s"),
        ("rows = [bytes(range(256)) * 4000 for _ in range(9999)]", 60, "out of memory"),
        ("print('bye', flush=True); os._exit(3)", 60, "status 3 after printing 'bye'"),
    ],
)
def test_a_step_that_is_lost_costs_no_other(statement, time_s, words):
    text = f"import os\ndef handle(bad):\n  if bad:\n    {statement}\n  return 1"
    steps = call(False), call(True), call(False)
    before, lost, after = run(text, *steps, time_s=time_s, memory_mb=128)
    assert before.ok and after.ok
    assert words in str(lost)


def test_a_slow_run_leaves_time_for_the_next():
    text = "import time\ndef handle(s): time.sleep(s)"
    slow, quick = run_each(text, [call(600)] * 9, [call(0)], time_s=5)
    assert slow[-1].outcome == "not-run"
    assert quick[0].ok


def test_no_run_sees_the_files_of_another():
    places = ["seen", "../../seen", "~/seen", "/tmp/seen", "/dev/shm/seen"]
    text = """
        import os
        def handle(place):
            os.mkdir(os.path.expanduser(place), 0)
    """
    runs = [[call(place)] for place in places for _ in range(2)]
    assert [str(answer) for [answer] in run_each(text, *runs) if not answer.ok] == []


def test_no_run_inherits_the_memory_or_the_runners_of_another():
    text = """
        import json, os, pathlib
        def handle():
            runner = pathlib.Path("../selffix_runners/probing.py")
            seen = [hasattr(json, "mark"), "MARK" in os.environ, not runner.read_text()]
            json.mark = os.environ["MARK"] = "left"
            runner.write_text("")
            return seen
    """
    first, second = run_each(text, [call(), call()], [call()])
    fresh, marked = "[false, false, false]", "[true, true, true]"
    assert [answer.result for answer in first + second] == [fresh, marked, fresh]


def test_a_probe_keeps_no_line_to_the_supervisor_but_its_answers():
    text = """
        import pathlib
        def handle():
            return sum(path.is_socket() for path in pathlib.Path("/proc/self/fd").iterdir())
    """
    assert run(text, call())[0].result == "0"


def test_killing_the_parent_of_probes_loses_the_job():
    with pytest.raises(NoRecordError, match="the process that starts probes has ended"):
        run("import os; os.kill(os.getppid(), 9)", load())


def test_no_process_outlives_its_run():
    text = """
        import pathlib, subprocess
        def handle():
            lines = [path.read_bytes() for path in pathlib.Path("/proc").glob("*/cmdline")]
            child = pathlib.Path(f"/proc/{subprocess.Popen(['sleep', '600']).pid}/cmdline")
            while not child.read_bytes().startswith(b"sleep"):  # It is filled in after the exec.
                pass
            return sum(line.startswith(b"sleep") for line in lines)
    """
    first, second = run_each(text, [call(), call()], [call()])
    assert [answer.result for answer in first + second] == ["0", "1", "0"]
