"""Run selffix's command line, and write to `waited` the seconds that it waited for HTTP replies."""

import runpy
import time
from pathlib import Path
from typing import Any

import httpx

send = httpx.Client.send
waits: list[float] = []


def timed_send(*args: Any, **kwargs: Any) -> httpx.Response:
    started = time.monotonic()
    try:
        return send(*args, **kwargs)
    finally:
        waits.append(time.monotonic() - started)


httpx.Client.send = timed_send  # type: ignore[method-assign]
try:
    runpy.run_module("selffix", run_name="__main__")
finally:
    Path("waited").write_text(str(sum(waits)))
