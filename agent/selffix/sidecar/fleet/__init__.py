"""Many sidecars on one Postgres: one queue, one budget and one memory.

A `node` keeps its own store and files. It makes its `presence` known, hands over its `faults`, and
keeps `copies` of the proposals that answer them in step with each `rollout`. A `worker` takes
`jobs` from the `job_queues`. People decide through the `review_queue`. All of them meet in the
`shared` store.
"""
