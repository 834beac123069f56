"""Decide which fixes `--auto` may apply, and which actors' names are selffix's own."""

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
        and fix.source not in ("revert", "person")
        and at_least(verdict.proof, needed)
        and at_least(verdict.proof, "loads")
        and (not by_model or verdict.kept_behaviour)
    )
