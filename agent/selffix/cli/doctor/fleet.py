"""Does the fleet's database answer, and what is this machine's job in the fleet?"""

from collections.abc import Iterator
from contextlib import closing

from selffix.cli.doctor.result import Remark
from selffix.core.settings import Settings


def check_database(settings: Settings) -> Iterator[Remark]:
    from selffix.sidecar.fleet import roster, shared
    from selffix.sidecar.fleet.queues import NO_WORKER

    with closing(shared.SharedStore(settings)) as store, store.write() as ledger:
        nodes, workers = (len(roster.present(ledger, role)) for role in ("node", "worker"))
    role = "a node" if settings.has_host else "no node, as it has no skills folder or log"
    yield "ok", f"it answers (nodes: {nodes}, workers: {workers}); this machine is {role}"
    if not workers:
        yield "warning", NO_WORKER
