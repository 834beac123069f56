"""Measure selffix's speed, each figure beside its baseline, and print a Markdown table."""

import argparse
import compileall
import importlib
import pkgutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import speeds
from speeds import Row


def main() -> int:
    modules = pkgutil.iter_modules(speeds.__path__)
    known = [module.name for module in modules if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(known)}")
    names = parser.parse_args().names or known
    if unknown := sorted(set(names) - set(known)):
        parser.error(f"no measurement {unknown[0]!r}; choose from: {', '.join(known)}")
    for source in ("agent", "sandbox"):  # As an install does, or each start might compile it anew.
        compileall.compile_dir(Path(__file__).parents[1] / source, quiet=1)
    print_cells(["Work", "Measured", "Baseline", "Target", "Met"])
    print_cells(["---"] * len(Row._fields))
    missed = False
    for row in rows(names):
        print_cells([*row[:-1], {True: "yes", False: "no", None: ""}[row.met]])
        missed |= row.met is False
    return int(missed)


def rows(names: Iterable[str]) -> Iterator[Row]:
    for name in names:
        with tempfile.TemporaryDirectory(prefix="selffix-speed-") as scratch:
            yield from importlib.import_module(f"speeds.{name}").measure(Path(scratch))


def print_cells(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    sys.exit(main())
