"""Run a test that comes with a draft, and report each of its cases.

test.json, beside the plan, holds the test. The host's packages are imported once, before any run.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path

from . import lisp_cases, node_cases, python_captures, python_cases, shell_cases
from .notes import ORDER, OUTPUT_CHARS, cases_in
from .probing import Json, clipped, serve
from .python_overlay import ChangedFileError, Overlay, outside_imports
from .python_packages import Packages
from .python_probe import PythonProbe

_JOB = Path.cwd().parent
_LENT, _PREPARED = _JOB / "lent", _JOB / "prepared"
_OWN_FOLDERS = ("home", "tmp")
_PREPARES_IMPORTS = re.compile(
    r"environ\[[^]]*\] *=[^=]|(?:environ|modules)\.(?:setdefault|update)|putenv|monkey\.patch"
)
_SITE = """import sys
sys.path.append({folder!r})
from selffix_runners.python_watcher import watch
sys.path.pop()
watch()
"""
_KINDS = {
    "module": ("test_selffix.py", python_cases.run_module),
    "script": ("selffix_script.py", python_cases.run_script),
    "lisp": ("selffix_test.lisp", lisp_cases.run),
    "shell": ("selffix_test.sh", shell_cases.run),
    "javascript": ("selffix_test.js", node_cases.run),
}


class ReproductionProbe:
    """Answers a `reproduce` step. Any other is the Python probe's, with the host imported."""

    def __init__(self, request: Json) -> None:
        self._request, self._folder = request, Path.cwd()
        self._test = _test()
        self._python: PythonProbe | None = None
        for name in _OWN_FOLDERS:
            with suppress(OSError):
                shutil.copytree(_PREPARED / name, name, symlinks=True, dirs_exist_ok=True)

    def __call__(self, step: Json) -> Json:
        if step["action"] != "reproduce":
            if self._python is None:
                Overlay.uninstall()
                self._python = PythonProbe(self._request)
            return self._python(step)
        test = self._test
        name, run = _KINDS[test["kind"]]
        path, notes, printed = (self._folder / it for it in (f"work/{name}", "notes", "printed"))
        self._arrange({**_order(self._request), **step["order"]}, path, notes)
        if not (child := os.fork()):
            os.dup2(opened := os.open(printed, os.O_WRONLY | os.O_CREAT), 1)
            os.dup2(opened, 2)
            try:
                os.chdir(path.parent)
                sys.meta_path.append(Packages(_JOB / "plan.json", replaying=False))
                self._offer_captures()
                run(path, test["case_s"])
            except BaseException:  # noqa: BLE001 - a child must not return into the probe
                sys.excepthook(*sys.exc_info())
            finally:
                for stream in (sys.__stdout__, sys.__stderr__):
                    with suppress(Exception):
                        stream.flush()  # type: ignore[union-attr]
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output = clipped(printed.read_text(errors="replace"), test["output_chars"])
        cases = cases_in(notes)
        for case in cases:
            died = "the process was killed, most likely because it ran out of memory"
            if "outcome" not in case:
                words = died if status == -9 else f"the process exited with status {status}"
                case.update(outcome="crashed", message=words)
            if len(cases) == 1 or case["outcome"] != "passed":
                case.setdefault("output", clipped(output, OUTPUT_CHARS))
        return {"outcome": "ok", "cases": cases, "output": output}

    def _offer_captures(self) -> None:
        if calls := self._test["captures"]:
            order, files = _order(self._request), json.loads((_JOB / "plan.json").read_bytes())
            originals = {name.partition("/")[2]: text for name, text in files["files"].items()}
            python_captures.install(Path(order["root"]), order["names"], originals, calls)

    def _arrange(self, order: Json, test: Path, notes: Path) -> None:
        hooks, root = self._folder / "hooks", Path(order["root"])
        for folder in (hooks, test.parent):
            folder.mkdir()
        notes.touch()
        test.write_bytes(self._test["text"].encode())
        on_disk = {file: (root / file).read_bytes().decode() for file in order["watched"]}
        order.update(test=str(test), notes=str(notes), sources=on_disk)
        for file, text in order["disguise"].items():
            (root / file).write_bytes(text.encode())
        (hooks / "order.json").write_text(json.dumps(order))
        (hooks / "sitecustomize.py").write_text(_SITE.format(folder=str(self._folder)))
        path = ":".join(filter(None, (str(hooks), os.environ.get("PYTHONPATH"))))
        os.environ.update({ORDER: str(hooks / "order.json")}, PYTHONPATH=path)
        os.environ.update(SELFFIX_SKILLS=str(root), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        shell_cases.arrange(order, hooks)
        node_cases.arrange(order, hooks)


def _test() -> Json:
    return dict(json.loads((_JOB / "test.json").read_bytes()))


def _order(request: Json) -> Json:
    test = _test()
    given = {name: test[name] for name in ("file", "files", "original")}
    return {**given, "names": request["names"], "root": str(_JOB / "run" / request["root"])}


def _import_ahead(plan: Json, left_out: list[str]) -> None:
    """Import what every run will. A module that a fork would spoil is left for the runs."""
    test, order = _test(), _order(plan["request"])
    root, overlay = Path(order["root"]), Overlay(order)
    for name, text in plan["files"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    if test["kind"] == "module":
        with suppress(ImportError, SyntaxError):
            _import_pytest()
    overlay.install()
    overlay.forbidden = {str(root / file) for file in test["on_trial"]}
    wanted = outside_imports(overlay, root, test["text"], test["on_trial"])
    for name in [] if _PREPARES_IMPORTS.search(test["text"]) or left_out[1:] else wanted:
        if name not in left_out and not _imports_cleanly(name):
            again = [sys.executable, "-B", "-m", f"{__package__}.reproduction_probe"]
            os.execv(sys.executable, [*again, *left_out, name])
    overlay.forbidden = ()
    shutil.rmtree(_PREPARED, ignore_errors=True)  # A job has one such process for each seed.
    for name in _OWN_FOLDERS:
        shutil.copytree(name, _PREPARED / name, symlinks=True)


def _imports_cleanly(name: str) -> bool:
    try:
        importlib.import_module(name)
    except ChangedFileError:
        return False
    except (Exception, SystemExit):  # noqa: BLE001 - a run that needs it will say so
        pass
    return threading.active_count() == 1


def _import_pytest() -> None:
    sys.path += ["/selffix/lent", str(_LENT)]  # Bubblewrap shows the first, with its bytecode.
    from _pytest.config import default_plugins

    importlib.import_module("pytest")
    for name in default_plugins:
        importlib.import_module(f"_pytest.{name}")


if __name__ == "__main__":
    if _test()["kind"] in ("module", "script"):
        _import_ahead(json.loads((_JOB / "plan.json").read_bytes()), sys.argv[1:])
    serve(ReproductionProbe)
