"""Decide on proposals, swap them in, and watch what follows.

- `actions` and `edits` are what a reviewer can do, and `policy` what `--auto` may.
- `swap` writes a fix, `probation` judges it, and `freshness` ends one whose files have changed.
- `changes` tracks other people's edits, and `quarantine` moves a failing skill away.
"""
