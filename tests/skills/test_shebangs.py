"""A script without an extension is in the format of the program that its shebang names."""

import pytest

from selffix.skills.registry import owner_of
from tests.repair.gate.drafts import ruling

PYTHON = "#!/usr/bin/env python3\nimport sys\n\nprint(sys.argv[1].uper())\n"
NODE = "#!/usr/bin/env node\nconsole.log(process.argv[2].shout());\n"
SHELL = '#!/bin/bash\nset -u\nname=$1\necho "Hello, $nmae"\n'


@pytest.mark.parametrize(
    ("file", "first_line", "name"),
    [
        ("bin/run", "#!/usr/bin/env python3", "python"),
        ("run", "#! /usr/bin/python3.12 -u\r", "python"),
        ("run", "#!/usr/bin/env -S uv run --script", "python"),
        ("v1.2/run", "\ufeff#!/bin/sh", "shell"),
        ("run", "#!/usr/bin/env -S LC_ALL=C bash -e", "shell"),
        ("run", "#!/usr/bin/env -S npx --yes tsx", "javascript"),
        ("run.py", "#!/bin/sh", "python"),
        ("run.txt", "#!/bin/sh", None),
        ("run", "#!/usr/bin/env ruby", None),
        ("run", "#!", None),
        ("LICENSE", "Run it with #!/bin/sh", None),
    ],
)
def test_the_name_decides_and_else_the_shebang(file, first_line, name):
    assert getattr(owner_of(file, f"{first_line}\nbash\n"), "name", None) == name


@pytest.mark.parametrize(
    ("text", "slip", "meant"),
    [(PYTHON, "uper", "upper"), (SHELL, "nmae", "name"), (NODE, "shout", "trim")],
)
def test_it_is_blamed_proved_and_swapped_like_any_other(scripts, model, text, slip, meant):
    script = scripts.write("bin/run", text)
    scripts.run("bin/run pat")
    scripts.site.use(model)
    model.fix(text.replace(slip, meant))
    found = scripts.site.json("replay", "--enqueue")
    [incident], [fix] = found["incidents"], found["proposals"]
    assert (incident["file"], incident["line"]) == ("tool/bin/run", text.count("\n"))
    assert (fix["proof"], fix["verdict"]) == ("reproduced", "pass")
    scripts.site.json("approve", fix["id"])
    assert scripts.run("bin/run pat").returncode == 0
    assert script.stat().st_mode & 0o777 == 0o755


def test_scan_reads_it(scripts):
    scripts.write("bin/run", PYTHON + "print(\n")
    scripts.write("bin/notes", "print(\n")
    [skill] = scripts.site.run("scan", "--json").json["skills"]
    assert [it["file"] for it in skill["problems"]] == ["tool/bin/run"]


@pytest.mark.parametrize(
    ("file", "first_line", "found"),
    [
        ("run", "", {"reject nothing-dropped"}),
        ("run", "#!/usr/bin/python3", {"reject nothing-dropped"}),
        ("run", "#!/usr/bin/env bash", set()),
        ("run.sh", "", {"caution nothing-dropped"}),
    ],
)
def test_a_draft_keeps_the_shebang(file, first_line, found):
    draft = SHELL.replace("nmae", "name").replace("#!/bin/bash", first_line)
    assert ruling(SHELL, draft, file) == found
