"""Judge a draft: first by the gate's rules, then by running it beside the original in a sandbox.

- `evidence` runs the `checks`, and `verdict` rules on them; `invariants` and `results` sum them up.
- `still_failing` is asked before there is any draft: is the fault still there?
- `experiment` lists the steps to run, `job` runs them, and `protocol` defines step and answer.
- `match_failure`, `logged_line` and `static_problems` recognise the logged fault.
- `harness` runs a test, `cases` tells which of its cases reproduce, `tested` pairs those of the
  original and the draft, and `trying` words them for a model.
- `captured` makes such a test of the calls that the host's own process took down, and
  `variations` adds the same calls on other values.
- `reported` tells which results a draft may change, when a person has called one wrong.
- `samples` fills in a documented command, so that it can run.
- `rewrite` and `values` compare the two texts, and `variants` makes up inputs.
"""

from selffix.repair.verify.still_failing import still_fails
from selffix.repair.verify.trying import TriedTest, run_code, try_report, try_test
from selffix.repair.verify.verdict import verify

__all__ = ["TriedTest", "run_code", "still_fails", "try_report", "try_test", "verify"]
