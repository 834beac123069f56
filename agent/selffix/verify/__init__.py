"""Show what can be shown of a draft: by the gate's rules, then by running it in the sandbox."""

from selffix.verify.presence import still_fails
from selffix.verify.proving import verify
from selffix.verify.reproducing import reproduces

__all__ = ["reproduces", "still_fails", "verify"]
