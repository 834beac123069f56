"""selffix repairs the skills of a running host.

The command line and `selffix.recorder.record` are public (docs/commands.md). The rest is private.
"""
