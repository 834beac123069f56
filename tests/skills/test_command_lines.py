import pytest

from selffix.skills.command_lines import commands_in
from selffix.skills.registry import format_of


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("```sh\nrun.py <a file> [--as json|csv] # why\n```", ['run.py "<a file>" [--as] [json]']),
        ("```\n$ run.py a \\\n  --all\nit printed this\n```", ["run.py a --all"]),
        ("Type:\n\n    run.py a > out.txt 2>&1\n", ["run.py a"]),
        ('```sh\nT="python3 t.py"\n```\nThen `$T list`.', ["python3 t.py list"]),
        ("```sh\nrun.py <<'END'\nno command\nEND\nls\n```", ["run.py", "ls"]),
        ("Never run `rm -r a`, but `rmdir a`.", ["rmdir a"]),
        ("**Wrong:**\n\n```sh\na --x\n```\n\nRight:\n\n```sh\na --y\n```", ["a --y"]),
        ("```sh\n# ❌\na --x\n# ✅\na --y\na --z  # wrong\n```", ["a --y"]),
        ("Do not forget to run:\n\n```sh\na\n```", ["a"]),
        ("On macOS:\n\n```sh\nbase64 -D a\nrun.py a\n```", ["run.py a"]),
        ('```sh\nOUT="$(run.py a)"\n```', ["run.py a"]),
        ("```python\nprint(1)\n```", []),
    ],
)
def test_the_commands_of_a_skill_md_are_found(body, found):
    text = f"---\nname: a\n---\n{body}\n"
    assert [*map(str, format_of("SKILL.md").commands(text))] == found


@pytest.mark.parametrize(
    ("text", "program", "stdin"),
    [
        ("A=1 uv run --with rich python3 -u s/a.py x", "s/a.py", None),
        ("cat 'my data.csv' | node a.js", "a.js", "my data.csv"),
        ("sort -r <in.txt >out.txt", "sort", "in.txt"),
        ("npx -y @acme/cli --all", "@acme/cli", None),
        ("uv run ruff check a.py", "ruff", None),
        ("uv pip install rich", "uv", None),
        ("python3 -c pass a.py", "python3", None),
    ],
)
def test_a_command_tells_what_it_runs_and_reads(text, program, stdin):
    command = commands_in(text)[-1]
    assert (command.program, command.stdin) == (program, stdin)
