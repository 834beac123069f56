"""Many sidecars on one Postgres: one queue, one budget and one memory (see docs/fleet.md).

A `node` keeps its own store and files. It makes its `presence` known, hands over its `faults`, and
keeps `copies` of the proposals that answer them in step with each `rollout`. A `worker` takes
`jobs` from the `queues`. People review its `review_queue`. All of them meet in the `shared` store.
"""
