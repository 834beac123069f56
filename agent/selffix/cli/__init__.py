"""The command line.

`commands/` holds the commands, and `app` lists them. The other modules are what commands share:
their flags (`options`, `completion`, `help`), their output (`terminal`, `display`,
`display_health`, `own_log`) and their way to the store (`review_queue`, `health`).
"""

from selffix.cli.app import main

__all__ = ["main"]
