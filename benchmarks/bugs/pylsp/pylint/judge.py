from pathlib import Path

from hosting import diagnostics


def codes(**options):
    return {it["code"] for it in diagnostics("pylint", "import os\n", **options)}


assert codes(workspace=False) == {"C0114", "W0611"}
assert codes() == {"C0114", "W0611"}

# In a workspace, pylint still runs in its root.
hook = "--init-hook=\"import os; open(os.path.expanduser('~/where'), 'w').write(os.getcwd())\""
codes(args=[hook])
assert Path(Path("where").read_text()).name.startswith("project-")
