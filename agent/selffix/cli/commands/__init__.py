"""The commands: a module for each, or for a small family.

To add one, write a function under `options.with_settings` and list it in `selffix.cli.app`. Its
docstring is its help. Import what is heavy inside the function, since `--help` loads them all.
"""
