from inputs import report


def rows(extra):
    run = report(extra)
    assert run.returncode == 0 and "Traceback" not in run.stdout, run.stdout
    return {line.split()[0]: line.split()[1:4] for line in run.stdout.splitlines() if line.strip()}


for extra in ({"static/changes.txt": "Größe".encode("latin-1")}, {}):
    found = rows(extra)
    assert found["templates/page.html"] == ["4", "1", "75%"], found
    assert found["templates/unused.html"] == ["1", "1", "0%"], found
