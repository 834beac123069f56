"""Build a site with Pelican."""

import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

AS_LIBRARY = "import pelican; pelican.Pelican(pelican.read_settings('pelicanconf.py')).run()"
SETTINGS = {
    "AUTHOR": "Ann",
    "SITENAME": "Orchard",
    "SITEURL": "https://example.org",
    "TIMEZONE": "UTC",
    "PATH": "content",
    "THEME": "simple",
}


def document(title, body="<p>Ripe.</p>", **metadata):
    tags = "".join(f'<meta name="{name}" content="{value}">' for name, value in metadata.items())
    return f"<html><head><title>{title}</title>{tags}</head><body>{body}</body></html>"


def build(files, **settings):
    """Return the finished process, whose stdout is the log, and the output folder."""
    folder = Path(tempfile.mkdtemp(prefix="blog-", dir=Path.home()))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    lines = [f"{name} = {value!r}\n" for name, value in (SETTINGS | settings).items()]
    (folder / "pelicanconf.py").write_text("".join(lines))
    command = [sys.executable, "-m", "pelican", "--debug"]
    if version("pelican") != "4.6.0":
        # Later commands draw a traceback in a box, which the harness does not read.
        command = [sys.executable, "-c", AS_LIBRARY]
    run = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return run, folder / "output"


def log(files, **settings):
    return build(files, **settings)[0].stdout


def site(files, **settings):
    """Require the build to succeed, and return the output folder."""
    run, output = build(files, **settings)
    assert run.returncode == 0, run.stdout
    return output
