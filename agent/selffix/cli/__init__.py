"""The command line.

`commands/` holds the commands, and `app` lists them. The other modules are what commands share:
their flags (`options`, `completion`, `help`), their output (`output`, `terminal`, the `display`
modules, `own_log`) and their way to the store (`review_queue`, `health`).
"""

import gc
import os
import sys

__all__ = ["main"]

_OBJECTS_AT_START = 200_000
_OBJECTS_LATER = 5000
"""So many new objects set off the first collection of garbage, and each later one."""


def main() -> None:
    """Run the `selffix` program, and exit."""
    # A host should not wait for the command line to load. Any error is told by the usual way.
    match sys.argv[1:]:
        case ["run", "--skills", skills, "--record", record, "--", *command] | [
            "run",
            "--record",
            record,
            "--skills",
            skills,
            "--",
            *command,
        ] if command and os.path.isdir(skills):  # noqa: PTH112
            from selffix.capture.launch import launch

            try:  # noqa: SIM105
                launch(skills, record, command)
            except OSError:
                pass
    # What is imported stays, and to walk it for garbage would take a fifth of a short command.
    gc.set_threshold(_OBJECTS_AT_START)
    gc.callbacks.append(lambda *_: gc.set_threshold(_OBJECTS_LATER))
    from selffix.cli.app import run

    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
