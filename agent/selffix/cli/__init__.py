"""The command line: a module for each command, which `app` lists."""

from selffix.cli.app import main

__all__ = ["main"]
