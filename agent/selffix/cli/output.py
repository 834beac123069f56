"""The output of a command that answers a script, for which Rich need not be loaded."""

import json
import sys


def print_json(value: object) -> None:
    """Print a value as indented JSON."""
    sys.stdout.write(json.dumps(value, indent=2) + "\n")


def warn(text: str) -> None:
    """Print a warning on standard error."""
    from selffix.cli.terminal import err, escaped

    err.print(escaped(f"warning: {text}", "yellow"))
