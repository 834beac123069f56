import pytest


@pytest.mark.parametrize(
    ("code", "argument", "repairable"),
    [
        ("open(name)", "no such.txt", False),
        ("open(name)", "/", False),
        ("os.listdir(name)", "nowhere/", False),
        ("open(os.path.abspath(name))", "./absent.txt", False),
        ("open(f'{name}.json')", "absent", False),
        ("open(name['path'])", {"path": "absent.txt"}, False),
        ("open(os.path.join(name, 'out.csv'), 'w')", "nowhere", False),
        ("open(os.path.join('templates', name))", "absent.txt", False),
        ("open(os.path.join('tempaltes', name))", "a.txt", True),
        ("open(os.path.join(name, 'confg.json'))", "/tmp", True),
        ("open('config.json')", "config", True),
        ("open('absent.txt')", "other.txt", True),
    ],
)
def test_a_missing_file_is_the_fault_of_whoever_named_it(bench, code, argument, repairable):
    bench.write({"templates/a.txt": ""})
    crash = bench.crash(f"import os\ndef handle(name):\n    {code}\n", argument)
    record = bench.record(args=[argument], error=crash)
    for logs in ([record], [crash, record], [record, crash]):
        [incident] = bench.incidents(*logs)
        assert (incident.repairable, incident.id) == (repairable, bench.incidents(crash)[0].id)


def test_without_arguments_the_failing_line_tells(bench):
    crash = bench.crash("def handle(name):\n    open(name)\n", "absent.txt")
    assert [it.kind for it in bench.incidents(crash)] == ["rejection"]
    crash = bench.crash("def handle(name='absent.txt'):\n    open(name)\n")
    assert [it.kind for it in bench.incidents(crash)] == ["runtime"]


def test_a_callers_mistake_does_not_hide_the_skills_own_on_that_line(bench):
    source = "def handle(name='defualt.txt'):\n    open(name)\n"
    calls = [
        bench.record(args=args, error=bench.crash(source, *args)) for args in (["a"], [], ["b"])
    ]
    assert [it.repairable for it in bench.incidents(*calls)] == [True]
