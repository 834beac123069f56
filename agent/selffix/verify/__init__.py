"""Show what can be shown of a draft: by the gate's rules, then by running it in the sandbox.

Start at `proving`. An `experiment` is a list of `steps`, which `job` has the sandbox answer for the
original and the draft. Each check turns those answers into `remarks`. `presence` is asked first,
before there is any draft.
"""

from selffix.verify.presence import still_fails
from selffix.verify.proving import verify
from selffix.verify.reproducing import reproduces

__all__ = ["reproduces", "still_fails", "verify"]
