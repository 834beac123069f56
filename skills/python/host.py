"""A small skill host, for trying selffix. It needs only the standard library.

A skill is a file in the skills folder with a function `handle`. The host plays the sample requests
in a loop, and loads a skill again when its file changes. It knows nothing of selffix.
"""

import argparse
import contextlib
import itertools
import json
import logging
import time
import traceback
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from types import ModuleType
from typing import Any

HERE = Path(__file__).absolute().parent
log = logging.getLogger("host")
call_log = logging.getLogger("calls")


@dataclass
class Call:
    skill: str
    function: str | None
    """None for loading."""
    args: list[Any] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)
    correlation_id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    started: float = field(default_factory=time.perf_counter)

    def record(self, **outcome: Any) -> float:
        """Write the call record, with a `result` or an `error`. Returns the milliseconds taken."""
        fields = asdict(self)
        duration_ms: float = round((time.perf_counter() - fields.pop("started")) * 1000, 3)
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        record = {"time": now, **fields, "duration_ms": duration_ms, **outcome}
        call_log.info(json.dumps(record, default=repr))
        return duration_ms


class Host:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.handlers: dict[str, Callable[..., Any]] = {}
        self.sources: dict[str, bytes] = {}

    def load_changed(self) -> None:
        for path in sorted(self.folder.glob("[!._]*.py")):
            source = path.read_bytes()
            if source != self.sources.get(path.stem):
                self.sources[path.stem] = source
                self.load(path, source)

    def load(self, path: Path, source: bytes) -> None:
        call = Call(path.stem, None)
        module = ModuleType(call.skill)
        module.__file__ = str(path)
        self.handlers.pop(call.skill, None)
        try:
            # Not importlib: its bytecode cache misses a same-length edit made within a second.
            exec(compile(source, path, "exec"), vars(module))
            self.handlers[call.skill] = module.handle
        except Exception:
            log.exception("could not load skill %s [%s]", call.skill, call.correlation_id)
            call.record(error=traceback.format_exc())
        else:
            log.info("loaded skill %s", call.skill)

    def dispatch(self, call: Call) -> None:
        if call.skill not in self.handlers:
            log.warning("%s is not loaded; request dropped", call.skill)
            return
        log.info("calling %s.%s [%s]", call.skill, call.function, call.correlation_id)
        try:
            result = self.handlers[call.skill](*call.args, **call.kwargs)
        except Exception:
            log.exception("skill %s failed [%s]", call.skill, call.correlation_id)
            call.record(error=traceback.format_exc())
        else:
            duration_ms = call.record(result=result)
            log.info("%s answered in %.1f ms [%s]", call.skill, duration_ms, call.correlation_id)


def serve(options: argparse.Namespace) -> None:
    requests = options.requests.read_bytes().splitlines()
    host = Host(options.skills.absolute())
    log.info("starting, skills in %s", host.folder)
    host.load_changed()
    log.info("ready with %d of %d skills", len(host.handlers), len(host.sources))
    for request in requests if options.once else itertools.cycle(requests):
        time.sleep(options.interval)
        host.load_changed()
        host.dispatch(Call(function="handle", **json.loads(request)))
    log.info("queue empty, stopping")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=Path, default=HERE / "skills", metavar="DIR")
    parser.add_argument("--requests", type=Path, default=HERE / "requests.jsonl", metavar="FILE")
    parser.add_argument("--log", metavar="FILE", help="default: standard error")
    parser.add_argument("--calls", metavar="FILE", help="also write call records, as JSON lines")
    parser.add_argument("--interval", type=float, default=0.5, metavar="SECONDS")
    parser.add_argument("--once", action="store_true", help="stop after the last request")
    options = parser.parse_args()

    layout = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    logging.basicConfig(filename=options.log, level=logging.INFO, format=layout, encoding="utf-8")
    call_log.propagate = False
    if options.calls:
        call_log.addHandler(logging.FileHandler(options.calls))
    with contextlib.suppress(KeyboardInterrupt):
        serve(options)


if __name__ == "__main__":
    main()
