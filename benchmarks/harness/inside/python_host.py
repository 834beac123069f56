"""A small skill host, for the sandbox. It serves requests.json and prints what it logged."""

import asyncio
import contextlib
import importlib
import io
import json
import logging
import sys
import time
import traceback
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

SKILLS = Path("skills").resolve()
log = logging.getLogger("host")
records: list[dict[str, Any]] = []


def begin(skill: str, function: str | None, args: Any, kwargs: Any) -> dict[str, Any]:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    call = json.loads(json.dumps({"function": function, "args": args, "kwargs": kwargs}))
    return {"time": now, "skill": skill, **call, "correlation_id": uuid.uuid4().hex[:12]}


def load(skill: str) -> bool:
    record = begin(skill, None, [], {})
    try:
        importlib.import_module(skill)
    except Exception:
        log.exception("could not load skill %s [%s]", skill, record["correlation_id"])
        records.append(record | {"duration_ms": 0, "error": traceback.format_exc()})
        return False
    log.info("loaded skill %s", skill)
    return True


def dispatch(skill: str, args: Any, kwargs: Any) -> None:
    record, started = begin(skill, "handle", args, kwargs), time.perf_counter()
    log.info("calling %s.handle [%s]", skill, record["correlation_id"])
    try:
        result = sys.modules[skill].handle(*args, **kwargs)
        if asyncio.iscoroutine(result):
            result = asyncio.run(result)
        record["result"] = json.loads(json.dumps(result))
    except Exception:
        log.exception("skill %s failed [%s]", skill, record["correlation_id"])
        record["error"] = traceback.format_exc()
    records.append(record | {"duration_ms": round((time.perf_counter() - started) * 1000, 3)})


def main() -> None:
    text, layout = io.StringIO(), "%(asctime)s %(levelname)s %(name)s: %(message)s"
    logging.basicConfig(stream=text, level=logging.INFO, format=layout)
    sys.path.insert(0, str(SKILLS))
    requests = json.loads(Path("requests.json").read_text("utf-8"))
    with contextlib.redirect_stdout(sys.stderr):
        log.info("starting, skills in %s", SKILLS)
        loaded = {skill for skill in sorted({r["skill"] for r in requests}) if load(skill)}
        for request in requests:
            if request["skill"] in loaded:
                dispatch(request["skill"], request["args"], request["kwargs"])
    print(json.dumps({"log": text.getvalue(), "calls": records}))


main()
