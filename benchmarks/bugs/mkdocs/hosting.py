"""Build a site of one page with MkDocs, in a Git repository."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def build(page, plugin, **settings):
    """Return the finished process, whose stdout is the log, and the site's folder."""
    folder = Path(tempfile.mkdtemp(prefix="docs-", dir=Path.home()))
    (folder / "docs").mkdir()
    (folder / "docs/index.md").write_text(page)
    config = {"site_name": "Notes", "site_url": "https://example.org/", "site_description": "Notes"}
    (folder / "mkdocs.yml").write_text(json.dumps(config | {"plugins": [{plugin: settings}]}))
    git = ["git", "-c", "user.name=Writer", "-c", "user.email=writer@example.org"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *step], cwd=folder, check=True, capture_output=True)
    command = [sys.executable, "-m", "mkdocs", "build"]
    run = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return run, folder / "site"


def log(page, plugin, **settings):
    return build(page, plugin, **settings)[0].stdout


def site(page, plugin, **settings):
    """Require the build to succeed, and return the text of the site's top files by name."""
    run, folder = build(page, plugin, **settings)
    assert run.returncode == 0, run.stdout
    return {path.name: path.read_text() for path in folder.glob("*ml")}
