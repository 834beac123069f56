import pytest

from selffix.hosts.hooks.agents.commands import invocations


@pytest.mark.parametrize(
    ("command", "path", "args"),
    [
        ("python3 -u /s/a.py 1 'two words' \"*\"", "/s/a.py", ("1", "two words", "*")),
        ("cd /s && ./a.sh x 2>&1", "/s/a.sh", ("x",)),
        ("cd s\nbash -eu -o pipefail a.sh", "/w/s/a.sh", ()),
        ("bash -lc 'cd /s && python a.py 1'", "/s/a.py", ("1",)),
        ("# first\npython ~/s/a.py \\\n  --flag", "~/s/a.py", ("--flag",)),
        ("timeout 5 uv run --with rich --python python3 a.py 1", "/w/a.py", ("1",)),
        ("python -m scripts.a 1", "/w/scripts/a.py", ("1",)),
        (r"py C:\s\a.py 1", "C:/s/a.py", ("1",)),
        ("python a.py $HOME", "/w/a.py", None),
        ("python a.py *.csv", "/w/a.py", None),
        ("python a.py < $IN", "/w/a.py", None),
        ("python a.py 1 < in > out", "/w/a.py", ("1",)),
        ("cat notes && python a.py ~/x 2>&1 | tail", "/w/a.py", ("~/x",)),
        ("echo 1 | python a.py", "/w/a.py", None),
        ("MODE=x python a.py", "/w/a.py", None),
        ("python a.py <<'EOF'\nit's\nEOF", "/w/a.py", None),
    ],
)
def test_the_script_and_its_literal_arguments_are_found(command, path, args):
    assert [(it.path, it.args) for it in invocations(command, "/w")] == [(path, args)]


@pytest.mark.parametrize(
    "command",
    [
        "cat /s/a.py",
        "bash -n /s/a.sh",
        "python -c 'import a' /s/a.py",
        "uv run ruff check /s/a.py",
        "cat > notes <<EOF\npython /s/a.py\nEOF",
        "echo 'python /s/a.py'",
        "python '/s/a.py",
        "python /s/",
        "",
    ],
)
def test_naming_a_file_is_not_running_it(command):
    assert invocations(command) == []


@pytest.mark.parametrize(
    ("command", "decides"),
    [
        ("./a.sh && ls", True),
        ("ls; ./a.sh;", True),
        ("./a.sh | head", False),
        ("./a.sh || true", False),
        ("true || ./a.sh", False),
        ("./a.sh; ls", False),
        ("./a.sh &", False),
    ],
)
def test_exit_zero_speaks_for_a_script_only_if_nothing_can_hide_its_failure(command, decides):
    assert [it.decides for it in invocations(command)] == [decides]
