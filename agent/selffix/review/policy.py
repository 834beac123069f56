"""Decide which fixes `--auto` may apply or an agent replace, and which names are selffix's own."""

from selffix.core.records.proposals import Fix
from selffix.core.records.tickets import AUTO, SELFFIX
from selffix.core.records.verdicts import Proof, at_least


def is_reserved(actor: str) -> bool:
    """Whether no person may act under this name, since budgets and rollbacks go by it."""
    return actor.strip().casefold() in (SELFFIX, AUTO)


def may_apply(fix: Fix, needed: Proof) -> bool:
    """Whether a fix may be applied without review, when `--auto` asks for proof `needed`."""
    verdict = fix.verdict
    by_model = fix.source == "model" or bool(verdict.test and verdict.test.by == "model")
    return (
        verdict.verdict == "pass"
        and fix.source not in ("revert", "person", "agent")
        and at_least(verdict.proof, needed)
        and at_least(verdict.proof, "loads")
        and (not by_model or verdict.kept_behaviour)
    )


def why_kept(pending: Fix, new: Fix) -> str | None:
    """Return why a new fix may not take a pending one's place. Only an agent's can be barred."""
    if new.source != "agent":
        return None
    if pending.source in ("person", "revert"):
        return "only a person may replace it"
    if pending.incident.id != new.incident.id:
        return "it is for another incident of this skill"
    return "it has the better verdict" if standing(pending) > standing(new) else None


def standing(fix: Fix) -> tuple[bool, bool]:
    """Rank a fix: a `pass` above a `caution`, and a proven one above an unproven one."""
    return fix.verdict.verdict == "pass", not fix.verdict.unproven
