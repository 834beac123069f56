"""The checks that `evidence` puts a draft through after the gate, in this order.

- `loading`: the draft parses, lints and loads, and so do its dependents.
- `reproduce`: the original fails as logged, and the draft does not.
- `tracing`: part of that check; it was the draft's change that ended the failure.
- `instructions`: in their place, for a documented command: it fails before, and works after.
- `by_test`: the same as `reproduce`, by a test or a capture. `mending` is its `tracing`.
- `ordinary`: the test's other cases give the same results.
- `good_calls`: calls that worked give the same results.
- `own_tests`: the skill's tests still pass.
- `search`: no varied input makes the two versions differ.
- `resources`: the draft is not much slower or larger.
- `input_files`: only says which of the user's files a replay ran on.
- `static`: where no run settles it, a parser or linter finds the fault only in the original.
"""
