"""Catch a skill's failures, with their values, from inside the host's own process.

This package runs under the host's Python, 3.9 or later, and uses only the standard library.

- `launch` packs it as one file, and starts a command with that file in force.
- `hooks` has each skill compiled by `instrument`, whose additions call `failures` and `successes`.
  A function that `successes` watches is compiled again by `watching`. Both build on `nodes`.
- `frames`, `values` and `tracebacks` turn what they find into JSON, `secrets` masks it, and
  `journal` writes it.

The sandbox's `python_captures` reads that JSON back.
"""
