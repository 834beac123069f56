"""Show what can be shown of a draft: by the gate's rules, then by running it in the sandbox.

Start at `verdict`. An `experiment` is a list of steps, which `job` has the sandbox answer for the
original and the draft. `still_failing` is asked first, before there is any draft.
"""

from selffix.repair.verify.reproducing import reproduces
from selffix.repair.verify.still_failing import still_fails
from selffix.repair.verify.verdict import verify

__all__ = ["reproduces", "still_fails", "verify"]
