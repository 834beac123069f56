"""The results on real bugs, added up."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from .cases import Json


def summarise(results: Iterable[Json]) -> list[Json]:
    """A row for each half and arm. A case that ended in an error counts against the shares."""
    groups = defaultdict(list)
    for result in results:
        groups[result["half"], result["arm"]].append(result)
    return [
        {"collection": half, "arm": arm, **_counts(group)} for (half, arm), group in groups.items()
    ]


def _counts(results: list[Json]) -> Json:
    ran = [result for result in results if "outcome" in result]
    outcomes = Counter(result["outcome"] for result in ran)
    right = [result["offers"] for result in ran if result["outcome"] == "right"]
    reproduced = sum(any(it["proof"] == "reproduced" for it in offers) for offers in right)
    wrong = [offer for result in ran for offer in result["offers"] if offer["fault"]]
    shams = [result["shams"] for result in ran if "shams" in result]
    return {
        "cases": len(results),
        "right": _share(outcomes["right"], len(results)),
        "right_and_reproduced": _share(reproduced, len(results)),
        "right_with_pass": sum(any(it["verdict"] == "pass" for it in offers) for offers in right),
        "wrong": outcomes["wrong"],
        "wrong_with_pass": sum(offer["verdict"] == "pass" for offer in wrong),
        "no_fix": outcomes["abstained"],
        "errors": sum("error" in result for result in results),
        **{
            f"{kind}_drafts_with_pass": f"{sum(it[kind] == 'pass' for it in shams)} of {len(shams)}"
            for kind in ("idle", "refusing")
        },
        "median_model_calls": _median(ran, "calls"),
        "median_own_seconds": _median(ran, "own_s"),
        "median_processor_seconds": _median(ran, "cpu_s"),
    }


def _share(part: int, whole: int) -> str:
    return f"{part} ({part / whole:.0%})"


def _median(results: list[Json], key: str) -> float | str:
    """Of the repairs that offered a fix: giving up is quick, and must not flatter the figure."""
    values = [result[key] for result in results if key in result and result["offers"]]
    return round(float(median(values)), 1) if values else "-"


def line_about(result: Json) -> str:
    parts = [result.get("outcome"), result.get("error")]
    parts += [f"{offer['verdict']}/{offer['proof']}" for offer in result.get("offers", ())]
    parts += [f"{result['calls']} calls, {result['own_s']:.1f} s"] if "own_s" in result else []
    parts += [f"{kind} draft: {verdict}" for kind, verdict in result.get("shams", {}).items()]
    return f"{result['case']} {result['arm']}: {', '.join(filter(None, parts))}"
