"""Build a project with Sphinx, as plain text."""

import subprocess
import sys
import tempfile
from pathlib import Path


def build(files):
    """Return the finished process, whose stdout is the log, and the text of each page by name."""
    folder = Path(tempfile.mkdtemp(prefix="docs-", dir=Path.home()))
    for name, text in files.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "sphinx", "-T", "-N", "-b", "text", ".", "_build"]
    run = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return run, {
        page.stem: " ".join(page.read_text().split()) for page in folder.glob("_build/*.txt")
    }


def log(files):
    return build(files)[0].stdout


def pages(files):
    """Require the build to succeed, and return its pages."""
    run, built = build(files)
    assert run.returncode == 0, run.stdout
    return built


def autodoc(extension, **modules):
    """Return a project with a page for each of these Python modules."""
    files = {"conf.py": f"extensions = ['sphinx.ext.autodoc', {extension!r}]", "index.rst": "API"}
    for name, source in modules.items():
        files[f"{name}.py"] = source
        files[f"{name}.rst"] = f":orphan:\n\n.. automodule:: {name}\n   :members:\n"
    return files


def bibliography(**documents):
    """Return a project with these pages, which can cite `ant` and `bee`."""
    entry = "@misc{%s, author={%s}, title={%s}, year={2001}}\n"
    return {
        "conf.py": "extensions = ['sphinxcontrib.bibtex']\nbibtex_bibfiles = ['refs.bib']",
        "refs.bib": entry % ("ant", "Ann Abel", "Anthills")
        + entry % ("bee", "Bo Berg", "Beehives"),
    } | {f"{name}.rst": text for name, text in documents.items()}
