"""selffix as people install it: from a wheel, away from the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile

from tests.support import ROOT

SHIPPED = {"agent/selffix": "", "prompts": "prompts/", "sandbox": "runners/", "skills": "examples/"}


def test_the_wheel_is_whole_and_runs_the_demo_and_replay(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for folder in SHIPPED:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {
        f"selffix/{package}{path.relative_to(source / folder)}"
        for folder, package in SHIPPED.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("selffix/")} == wanted
        wheel.extractall(installed)

    def run(*arguments):
        # With bytecode, as an installer leaves it: the demo starts several processes.
        variables = [f"PYTHONPATH={installed}", "PYTHONDONTWRITEBYTECODE="]
        argv = ["env", *variables, sys.executable, *arguments]
        return subprocess.check_output(argv, cwd=tmp_path, text=True)

    assert str(installed) in run("-c", "import selffix.runners as r; print(r.__file__)")
    assert json.loads(run("-m", "selffix", "demo", "--json"))["state"] == "healed"
    case = ROOT / "tests/cases/repair/bill_split"
    shown = run(
        "-m", "selffix", "replay", case / "calls.jsonl", "--skills", case / "skills", "--json"
    )
    assert [proposal["proof"] for proposal in json.loads(shown)["proposals"]] == ["reproduced"]
