"""Per-case results, added up."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rich import box
from rich.table import Table

from .cases import Json


def summarise(results: Iterable[Json]) -> dict[str, list[Json]]:
    """For each suite, a row for each collection and arm."""
    groups = defaultdict(list)
    for result in results:
        groups[result["suite"], result["collection"], result["arm"]].append(result)
    summary = defaultdict(list)
    for (suite, collection, arm), group in groups.items():
        ran = [result for result in group if "error" not in result]
        counts = _repair_counts(ran) if suite == "repair" else _gate_counts(ran)
        seconds = round(sum(result["seconds"] for result in ran))
        row = {"collection": collection, "arm": arm, "cases": len(group), **counts}
        summary[suite].append(row | {"errors": len(group) - len(ran), "seconds": seconds})
    return dict(summary)


def table(suite: str, rows: list[Json]) -> Table:
    shown = Table(suite, box=box.MARKDOWN)
    for row in rows:
        shown.add_column(f"{row['collection']}\n{row['arm']}", justify="right")
    for key in rows[0]:
        if key not in ("collection", "arm"):
            shown.add_row(key.replace("_", " "), *(str(row[key]) for row in rows))
    return shown


def outcome_of(offers: list[Json]) -> str:
    """One wrong offer spoils a case, whatever else was offered."""
    if not offers:
        return "abstained"
    return "wrong" if any(offer["fault"] for offer in offers) else "right"


def _repair_counts(results: list[Json]) -> Json:
    outcomes = Counter(result["outcome"] for result in results)
    wrong = [{o["verdict"] for o in result["offers"] if o["fault"]} for result in results]
    return {
        "right": outcomes["right"],
        "wrong": outcomes["wrong"],
        "wrong_with_pass": sum("pass" in verdicts for verdicts in wrong),
        "wrong_with_caution": sum(verdicts == {"caution"} for verdicts in wrong),
        "abstained": outcomes["abstained"],
        "model_calls": sum(result["calls"] for result in results),
        "tokens": sum(result["tokens"] for result in results),
    }


def _gate_counts(results: list[Json]) -> Json:
    bad, idle, refusing = (
        Counter(it["outcome"] for it in results if not it["good"] and it.get("sham") == kind)
        for kind in (None, "idle", "refusing")
    )
    good = Counter(result["outcome"] for result in results if result["good"])
    return {
        "bad": bad.total(),
        "bad_passed": bad["pass"],
        "idle": idle.total(),
        "idle_passed": idle["pass"],
        "refusing": refusing.total(),
        "refusing_passed": refusing["pass"],
        "good": good.total(),
        "good_rejected": good["reject"],
        "good_passed": good["pass"],
    }
