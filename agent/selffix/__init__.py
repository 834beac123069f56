"""selffix repairs the skills of a running host.

The command line is the public interface (see docs/cli.md). Every module here is private.
"""
