"""Measure selffix's repairs, beside one unchecked call to the same model, and its gate."""

import argparse
import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from harness.baseline import ask_once
from harness.cases import ROOT, Case, Json, find_cases
from harness.hosts import working_sandbox
from harness.judge import fault_in
from harness.product import Product
from harness.report import outcome_of, summarise, table
from harness.results import Results
from harness.shams import find_shams
from rich.console import Console

from selffix.core.errors import SelffixError

judges_sandbox = cache(working_sandbox)


def main() -> int:
    options = parse_options()
    saved, results = Results(options.out), []
    for case, trial in trials(options):
        result = saved.earlier(trial) if options.resume else None
        if result is None:
            result = trial | attempt(case, trial, options)
            saved.add(result)
        outcome = result.get("outcome") or f"error: {result['error']}"
        print(f"{case.id} {trial['arm']}: {outcome}", file=sys.stderr)
        results.append(result)
    if not results:
        print("no case matches these options; see --only and --suite", file=sys.stderr)
        return 2
    show(summarise(results), options)
    return 3 if any("error" in result for result in results) else 0


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", help="any litellm name; without one, the model-free rungs are measured")
    add("--api-base", metavar="URL", help="the model's address")
    add("--suite", choices=["repair", "gate", "all"], default="all")
    add("--arm", choices=["baseline", "selffix"], help="run one side only")
    add("--only", metavar="GLOB", default="*", help="a case's name, or its path in the repository")
    add("--sandbox", choices=["auto", "docker", "bubblewrap", "none"], default="auto")
    add("--deadline-s", type=float, default=1800, help="for the model calls of one case")
    add("--out", type=Path, default=ROOT / ".cache/benchmark.jsonl", help="results are added here")
    add("--resume", action="store_true", help="keep the results that --out already holds")
    add("--json", action="store_true", help="print the summary as JSON")
    options = parser.parse_args()
    if options.arm == "baseline" and not options.model:
        parser.error("the baseline is a call to a model; name one with --model")
    return options


def trials(options: argparse.Namespace) -> Iterator[tuple[Case, Json]]:
    sides = [("repair", "baseline")] if options.model else []
    for suite, arm in [*sides, ("repair", "selffix"), ("gate", "selffix")]:
        if options.suite in (suite, "all") and options.arm in (arm, None):
            model = options.model if suite == "repair" else None
            sandbox = options.sandbox if arm == "selffix" else None
            shams = find_shams(options.only) if suite == "gate" else ()
            for case in (*find_cases(suite, options.only), *shams):
                names = {"case": case.id, "collection": case.collection, "suite": suite}
                yield case, names | {"arm": arm, "model": model, "sandbox": sandbox}


def attempt(case: Case, trial: Json, options: argparse.Namespace) -> Json:
    product = Product(options.sandbox, options.model, options.api_base, options.deadline_s)
    try:
        if trial["suite"] == "gate":
            checked = product.check(case)
            labels = {"good": case.expected["good"], "sham": getattr(case, "kind", None)}
            return checked | labels | {"outcome": checked["verdict"]}
        sandbox = judges_sandbox(options.sandbox)
        if trial["arm"] == "baseline":
            made = ask_once(case, options.model, options.api_base, options.deadline_s)
        else:
            made = product.repair(case)
        for offer in made["offers"]:
            offer["fault"] = fault_in(sandbox, case, offer["file"], offer["content"])
    except SelffixError as error:
        return {"error": error.message}
    return made | {"outcome": outcome_of(made["offers"])}


def show(summary: dict[str, list[Json]], options: argparse.Namespace) -> None:
    if options.json:
        print(json.dumps({"model": options.model, **summary}, indent=2))
        return
    for suite, rows in summary.items():
        Console(width=120).print(table(suite, rows))
    print(f"Each case's result, with its drafts, is in {options.out}")


if __name__ == "__main__":
    sys.exit(main())
