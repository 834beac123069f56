"""What `--auto` may apply with no person looking."""

from selffix.records.proposals import Fix
from selffix.records.verdicts import Proof, at_least


def may_apply(fix: Fix, needed: Proof) -> bool:
    verdict = fix.verdict
    return (
        verdict.verdict == "pass"
        and fix.source not in ("revert", "person")
        and at_least(verdict.proof, needed)
        and at_least(verdict.proof, "loads")
        and (fix.source != "model" or verdict.kept_behaviour)
    )
