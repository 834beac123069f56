"""Many sidecars on one Postgres: one queue, one budget and one memory (see docs/fleet.md).

A `node` keeps its own store and files. It makes its `presence` known, hands over its `faults`, and
keeps `copies` of the proposals that answer them in step with each `rollout`. A `worker` takes
`jobs` from the `queues`. People review at a `desk`. All of them meet in the `shared` store.
"""

from importlib.util import find_spec

from selffix.core.errors import UsageError

if not (find_spec("dbos") and find_spec("psycopg")):
    message = "a database is set, so install selffix[fleet]: in a clone, pip install '.[fleet]'"
    raise UsageError("no-fleet", message)
