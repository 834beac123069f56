"""Pack the capture as one file that needs no selffix, and start a command with it in force."""

from __future__ import annotations

import os
import signal
import sys
import zlib

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_OWN = """failures frames hooks instrument journal nodes secrets successes tracebacks values
    watching""".split()
_MODULES = (*(f"capture/{it}" for it in _OWN), "core/masking/names", "core/masking/prefixes")
_SCRIPT = '''\
"""Captures the failures of skills for selffix. Import it first, or name it sitecustomize.py."""

SKILLS = {skills!r}
RECORD = {record!r}


def _start(sources):
    import os
    import sys

    name = {name!r}
    folder = os.path.join(os.path.dirname(RECORD), "." + os.path.basename(RECORD) + ".d")
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.stat(folder).st_uid != os.geteuid() or os.stat(folder).st_mode & 0o022:
        raise PermissionError(folder + " is not private to this user")
    package = sys.modules[name] = type(sys)(name)
    package.__path__ = [os.path.join(folder, name)]
    for module, text in sources.items():
        path = os.path.join(folder, name, module + ".py")
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            with open(path + str(os.getpid()), "w", encoding="utf-8") as file:
                file.write(text)
            os.replace(file.name, path)
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        __import__(name + ".capture.hooks", fromlist=["start"]).start(SKILLS, RECORD, folder)
    finally:
        sys.dont_write_bytecode = before


def _main(sources):
    import os
    import sys

    try:
        if sys.version_info >= (3, 9) and {name!r} not in sys.modules:
            _start(sources)
    except Exception as error:
        sys.stderr.write("selffix: failures are not captured: %s\\n" % error)
    here = os.path.dirname(os.path.abspath(__file__))
    others = [it for it in sys.path if os.path.abspath(it) != here]
    if __name__ == "sitecustomize" and not here.endswith("-packages"):
        # This file hides any other of its name, which must still run.
        sys.path[:] = others
        own = sys.modules.pop(__name__)
        try:
            __import__(__name__)
        except ImportError as error:
            sys.modules[__name__] = own
            if error.name != __name__:
                raise


_main({sources!r})
'''


def script(skills: str, record: str) -> str:
    """Return the file that turns capture on in the process that imports it."""
    sources = {}
    for module in _MODULES:
        with open(os.path.join(_PACKAGE, f"{module}.py"), encoding="utf-8") as file:
            sources[module] = file.read()
    # Under a name of its own, so that neither an installed selffix nor an older copy is met.
    name = f"_selffix_{zlib.crc32(repr(sources).encode()):08x}"
    sources = {it: text.replace("from selffix.", f"from {name}.") for it, text in sources.items()}
    paths = {"skills": os.path.abspath(skills), "record": os.path.abspath(record)}
    return _SCRIPT.format(name=name, sources=sources, **paths)


def launch(skills: str, record: str, command: list[str]) -> None:
    """Become the command, which so gets this process's signals and gives its exit code.

    Raises OSError if the record cannot be written, or the command cannot be run.
    """
    record = os.path.abspath(record)
    private = os.path.join(os.path.dirname(record), f".{os.path.basename(record)}.d")
    text = script(skills, record)
    folder = os.path.join(private, f"site-{zlib.crc32(text.encode()):08x}")
    os.makedirs(private, 0o700, exist_ok=True)
    if os.stat(private).st_uid != os.geteuid() or os.stat(private).st_mode & 0o022:
        raise PermissionError(f"{private} is not private to this user")
    os.close(os.open(record, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
    if not os.path.exists(path := os.path.join(folder, "sitecustomize.py")):
        os.makedirs(folder, 0o700, exist_ok=True)
        with open(f"{path}{os.getpid()}", "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(file.name, path)
    paths = os.pathsep.join(filter(None, (folder, os.environ.get("PYTHONPATH"))))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    sys.stdout.flush()
    os.execvpe(command[0], command, {**os.environ, "PYTHONPATH": paths})
