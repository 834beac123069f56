import os
import subprocess
import sys
import tempfile
from pathlib import Path

FILES = {
    ".coveragerc": b"[run]\nsource = .\nplugins = django_coverage_plugin\n"
    b"[report]\nignore_errors = True\n",
    "settings.py": b"""\
SECRET_KEY = "dummy"
ENGINE = "django.template.backends.django.DjangoTemplates"
TEMPLATES = [{"BACKEND": ENGINE, "DIRS": ["templates"], "OPTIONS": {"debug": True}}]
""",
    "render.py": b"""\
import django
from django.template.loader import render_to_string

django.setup()
render_to_string("page.html")
""",
    "templates/page.html": b"<h1>Pears</h1>\n{% if ripe %}\nRipe\n{% endif %}\n<p>Bye</p>\n",
    "templates/unused.html": b"<p>Plums</p>\n",
}


def report(extra):
    """Measure a project that also has these files, and return the finished `coverage report`."""
    folder = Path(tempfile.mkdtemp(prefix="project-", dir=Path.home()))
    for name, content in (FILES | extra).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    command = [sys.executable, "-m", "coverage"]
    where = {"cwd": folder, "env": os.environ | {"DJANGO_SETTINGS_MODULE": "settings"}}
    subprocess.run([*command, "run", "render.py"], check=True, **where)
    return subprocess.run(
        [*command, "report"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **where
    )
