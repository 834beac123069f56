"""The command line.

`commands/` holds the commands, and `app` lists them. The other modules are what commands share:
their flags (`options`, `completion`, `help`), their output (`output`, `terminal`, the `display`
modules, `own_log`) and their way to the store (`review_queue`, `health`).
"""

import gc
import os
import sys

__all__ = ["main"]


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
    from selffix.core.garbage import collect_late

    collect_late()
    from selffix.cli.app import run

    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
