"""A plugin loads in the sandbox as its host would load it, whatever lies above it."""

import pytest

from selffix.repair.snapshot import snapshot_of
from selffix.repair.verify.job import ProbeRun, run_job
from selffix.repair.verify.protocol import ProbeStep
from selffix.skills.catalog import Catalog
from tests.repair.verify.support import SETTINGS, sandbox_for

HOSTS_OWN = "from .. import callbacks\nimport the_host\n"


def loaded(folder, files, *wanted):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    settings = SETTINGS.model_copy(update={"skills": folder})
    snapshot = snapshot_of(Catalog(settings), wanted[0])
    run = ProbeRun(steps=[ProbeStep(action="load", file=file) for file in wanted])
    return run_job(snapshot, [run], sandbox_for(), settings)[0]


@pytest.mark.parametrize(
    ("folder", "files"),
    [
        ("plugins", {"lamp.py": "assert __name__ == 'lamp'", "__init__.py": HOSTS_OWN}),
        (
            "plugins",
            {
                "Lamp/plugin.py": "from . import config\nassert __name__ == 'Lamp.plugin'",
                "Lamp/__init__.py": "from . import plugin",
                "Lamp/config.py": "",
                "__init__.py": HOSTS_OWN,
            },
        ),
        ("bot", {"plugins/lamp.py": "", "plugins/__init__.py": "raise SystemExit(1)"}),
        (
            "plugins",
            {"lamp/__init__.py": "from ..util import X", "util.py": "X = 1", "__init__.py": "1/0"},
        ),
        ("plugins", {"lamp.py": "from . import X", "__init__.py": "X = 1"}),
        (
            "custom_components",
            {
                "lamp/light.py": "from custom_components.hub.const import X\nfrom . import Y",
                "lamp/__init__.py": "Y = 1",
                "hub/__init__.py": "",
                "hub/const.py": "X = 1",
            },
        ),
        (
            "custom_components/lamp",
            {
                "light.py": "from custom_components.lamp.const import X\nfrom .const import X as Y"
                "\nassert X is Y",
                "const.py": "X = object()",
                "__init__.py": "from .const import X",
            },
        ),
        ("apps", {"rooms/hall.py": "import dimming", "lib/deep/dimming.py": ""}),
    ],
)
def test_a_plugin_loads(tmp_path, folder, files):
    [answer] = loaded(tmp_path / folder, files, next(iter(files)))
    assert answer.ok, answer


def test_a_plugin_that_needs_a_failing_package_fails_for_that_packages_reason(tmp_path):
    files = {"lamp/light.py": "from . import X", "lamp/__init__.py": "import the_host\nX = 1"}
    [answer] = loaded(tmp_path, files, "lamp/light.py")
    assert answer.lacks.name == "the_host"


def test_a_failing_package_is_not_said_to_load_because_its_module_did(tmp_path):
    files = {"lamp/light.py": "", "lamp/__init__.py": "from .light import gone"}
    light, package = loaded(tmp_path, files, *files)
    assert (light.ok, package.error_type) == (True, "ImportError")
