"""Measure selffix on real bugs of released plugins. See benchmarks/bugs/README.md."""

import argparse
import sys

from harness.bug_cases import HALVES, Bug, find_bugs
from harness.bug_validation import flaws_of
from harness.installs import installed

from selffix.core.errors import SelffixError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("action", choices=["validate", "log"])
    add("--half", choices=HALVES)
    add("--only", metavar="GLOBS", default="*")
    options = parser.parse_args()
    status = 0
    for bug in find_bugs(options.half, options.only):
        try:
            status |= {"validate": validate, "log": show_log}[options.action](bug)
        except SelffixError as error:
            print(f"{bug.id}: {error.message}")
            status = 1
    return status


def validate(bug: Bug) -> int:
    flaws, diagnosis = flaws_of(bug)
    print(f"{bug.id} ({bug.half}): {'; '.join(flaws) or 'valid'}. selffix sees: {diagnosis}")
    return bool(flaws)


def show_log(bug: Bug) -> int:
    with installed(bug, bug.broken) as broken:
        print(broken.trigger())
    return 0


if __name__ == "__main__":
    sys.exit(main())
