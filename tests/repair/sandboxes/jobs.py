import contextlib
from pathlib import Path
from textwrap import dedent

from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Job
from selffix.repair.sandboxes.choose import open_sandbox

PRELUDE = """
import json, os, subprocess, sys, time
from pathlib import Path

def report(**record):
    print(json.dumps(record), flush=True)

def error_of(act):
    try:
        act()
    except OSError as error:
        return error.strerror
"""


def job(script, files=None):
    return Job(files={"job.py": PRELUDE + dedent(script), **(files or {})}, script="job.py")


def opened(**settings):
    warnings = []
    sandbox = open_sandbox(Settings(**settings), warnings.append)
    assert warnings == []
    return sandbox


def record(sandbox, script, files=None):
    result = sandbox.run(job(script, files))
    assert result.ended == "finished", result.stderr
    return result.record


def is_running(mark):
    """Whether any process on this machine, in a sandbox or not, has this argument."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if mark.encode() in path.read_bytes().split(b"\0"):
                return True
    return False
