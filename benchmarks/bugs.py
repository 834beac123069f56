"""Measure selffix on real bugs of released plugins. See benchmarks/bugs/README.md."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import bug_captures
from harness.bug_cases import BUGS, HALVES, Bug, find_bugs
from harness.bug_report import line_about, summarise
from harness.bug_trials import Trial
from harness.bug_validation import flaws_of
from harness.cases import Json
from harness.installs import CACHE, installed
from harness.report import table
from rich.console import Console

from selffix.core.errors import SelffixError, UsageError

Options = argparse.Namespace


def main() -> int:
    options = parse_options()
    share, shares = options.share
    try:
        bugs = list(find_bugs(options.half, options.only, options.cases))[share - 1 :: shares]
        if not bugs:
            raise UsageError("no-case", "no case matches --half, --only and --share")
        actions = {"run": run, "report": report, "validate": validate, "log": show_logs}
        actions["capture"] = capture
        return actions[options.action](bugs, options)
    except SelffixError as error:
        print(error.message, file=sys.stderr)
        return 2


def parse_options() -> Options:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("action", choices=["run", "report", "capture", "validate", "log"])
    add("--half", choices=HALVES, help="default: both, but `run` wants this or --only")
    add("--only", metavar="GLOBS", default="*", help="hosts or HOST/NAME, with commas between")
    add("--share", metavar="K/N", type=share_of, default=(1, 1), help="each Nth case from the Kth")
    add("--jobs", type=int, choices=range(1, 65), metavar="N", default=1, help="cases at a time")
    add("--model", help="any litellm name; without one, the model-free rungs are measured")
    add("--api-base", metavar="URL", help="the model's address")
    add("--arm", choices=["selffix", "baseline"], default="selffix")
    add("--deadline-s", type=float, default=3600, help="for the model calls of one case")
    add("--out", type=Path, default=CACHE.parent / "bug-results", help="a folder for the results")
    add("--resume", action="store_true", help="keep the results that --out already holds")
    add("--cases", type=Path, default=BUGS, help="another folder of cases")
    add("--json", action="store_true", help="print the summary as JSON")
    options = parser.parse_args()
    if options.arm == "baseline" and not options.model:
        parser.error("the baseline is a call to a model; name one with --model")
    if options.action == "run" and not options.half and options.only == "*":
        parser.error("choose --half, so that the held-out cases are not run by mistake")
    if not options.cases.is_dir():
        parser.error(f"{options.cases} is not a folder")
    options.cases = options.cases.resolve()
    return options


def share_of(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError("write it as 2/4, for the second of four shares")
    return int(match[1]), int(match[2])


def run(bugs: list[Bug], options: Options) -> int:
    """The sham drafts come last, so that checking them slows no repair that is being timed."""
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(partial(attempt, options), bugs))
        if options.arm == "selffix":
            results = list(pool.map(partial(add_shams, options), bugs, results))
    return show(results, options)


def attempt(options: Options, bug: Bug) -> Json:
    about = {"case": bug.id, "half": bug.half, "arm": options.arm, "model": options.model}
    path = result_file(options, options.arm, bug)
    earlier: Json = json.loads(path.read_bytes()) if options.resume and path.exists() else {}
    if "outcome" in earlier and about.items() <= earlier.items():
        return earlier
    arm = Trial.repair if options.arm == "selffix" else Trial.ask_once
    model = options.model, options.api_base, options.deadline_s
    return extended(options, bug, about, lambda trial: arm(trial, *model))


def add_shams(options: Options, bug: Bug, result: Json) -> Json:
    if "shams" in result or "outcome" not in result:
        return result
    test = next((offer["test"] for offer in result["offers"] if offer["test"]), None)
    return extended(options, bug, result, lambda trial: {"shams": trial.check_shams(test)})


def extended(options: Options, bug: Bug, result: Json, step: Callable[[Trial], Json]) -> Json:
    """Add what a step finds on a fresh copy of the broken release to the result, and save it."""
    path = result_file(options, options.arm, bug)
    path.parent.mkdir(parents=True, exist_ok=True)
    result = {key: value for key, value in result.items() if key != "error"}
    try:
        with installed(bug, bug.broken) as broken:
            result |= step(Trial(broken, path.parent))
    except SelffixError as error:
        result["error"] = error.message
    path.with_suffix(".new").write_text(json.dumps(result, indent=2))
    path.with_suffix(".new").replace(path)
    print(line_about(result), file=sys.stderr)
    return result


def result_file(options: Options, arm: str, bug: Bug) -> Path:
    return Path(options.out, arm, bug.id, "result.json")


def report(bugs: list[Bug], options: Options) -> int:
    """Add up what --out holds. In an arm that was begun, a case that was not run is an error."""
    results = []
    for arm in ("baseline", "selffix"):
        for half in HALVES:
            paths = {bug: result_file(options, arm, bug) for bug in bugs if bug.half == half}
            if any(path.exists() for path in paths.values()):
                for bug, path in paths.items():
                    missing = {"case": bug.id, "half": half, "arm": arm, "error": "not run"}
                    results.append(json.loads(path.read_bytes()) if path.exists() else missing)
    if not results:
        raise UsageError("no-results", f"{options.out} holds no result of these cases")
    print(*map(line_about, results), sep="\n", file=sys.stderr)
    return show(results, options)


def show(results: list[Json], options: Options) -> int:
    if options.json:
        print(json.dumps(summarise(results), indent=2))
    else:
        Console(width=120).print(table("real bugs", summarise(results)))
        print(f"Each case's log, output and result are in {options.out}")
    return 3 if any("error" in result for result in results) else 0


def capture(bugs: list[Bug], options: Options) -> int:
    def tried(bug: Bug) -> Json:
        kept = Path(options.out, "capture", bug.id)
        kept.mkdir(parents=True, exist_ok=True)
        try:
            with installed(bug, bug.broken) as broken:
                result = bug_captures.try_capture(Trial(broken, kept))
        except SelffixError as error:
            result = {"error": error.message}
        print(f"{bug.id}: {json.dumps(result)}", file=sys.stderr, flush=True)
        return result

    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(tried, bugs))
    print(json.dumps(bug_captures.summary(results), indent=2))
    return 3 if any("error" in result for result in results) else 0


def validate(bugs: list[Bug], options: Options) -> int:
    def flawed(bug: Bug) -> bool:
        try:
            flaws, seen = flaws_of(bug)
        except SelffixError as error:
            flaws, seen = [error.message], "not asked"
        said = "; ".join(flaws) or "valid"
        print(f"{bug.id} ({bug.half}): {said}. selffix sees: {seen}", flush=True)
        return bool(flaws)

    with ThreadPoolExecutor(options.jobs) as pool:
        return int(sum(pool.map(flawed, bugs)) > 0)


def show_logs(bugs: list[Bug], options: Options) -> int:
    for bug in bugs:
        with installed(bug, bug.broken) as broken:
            print(broken.trigger())
    return 0


if __name__ == "__main__":
    sys.exit(main())
