"""What selffix may do with no person looking, and the names that it does so under."""

from selffix.core.records.proposals import Fix
from selffix.core.records.tickets import AUTO, SELFFIX
from selffix.core.records.verdicts import Proof, at_least


def is_reserved(actor: str) -> bool:
    """Budgets and rollbacks go by these names in the trail, so no person may act under one."""
    return actor.strip().casefold() in (SELFFIX, AUTO)


def may_apply(fix: Fix, needed: Proof) -> bool:
    verdict = fix.verdict
    return (
        verdict.verdict == "pass"
        and fix.source not in ("revert", "person")
        and at_least(verdict.proof, needed)
        and at_least(verdict.proof, "loads")
        and (fix.source != "model" or verdict.kept_behaviour)
    )
