"""The frozen records that the parts hand to each other and that the store keeps.

A failure passes through them in this order:

- `Signal`: one log record, read but not yet understood.
- `Event`: what that record says of a skill: it failed, succeeded or was loaded.
- `Incident`: all failures with one fingerprint. A `Ticket` adds the store's state of it.
- `Snapshot`: the files and calls needed to judge a draft. A `Case` adds what drafting needs.
- `Draft`: new text for a file. A `Candidate` is one with its `Verdict`.
- `Outcome`: how a repair ended, what it cost, and its best candidate.
- `Fix`: a candidate bound to the bytes that it replaces. A `Proposal` adds its state in review.

Field names are stored, so none can be renamed, and a new field needs a default.
"""
