"""A small host for `selffix demo`, with the weather service that its one skill asks.

The service changes the shape of its reply after two requests. The host logs only text, loads the
skill again when its file changes, and knows nothing of selffix.
"""

import itertools
import json
import logging
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SKILL = Path(__file__).absolute().parent / "skills/forecast.py"
WEATHER = {"temperature": 17, "sky": "overcast"}
replies = itertools.chain([WEATHER] * 2, itertools.repeat({"version": 2, "current": WEATHER}))
log = logging.getLogger("host")


class Service(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(next(replies)).encode())

    def log_message(self, format: str, *args: object) -> None:
        """Its requests are no part of the host's log."""


def main() -> None:
    layout = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    logging.basicConfig(filename="host.log", level=logging.INFO, format=layout, encoding="utf-8")
    service = HTTPServer(("127.0.0.1", 0), Service)
    threading.Thread(target=service.serve_forever, daemon=True).start()
    settings = {"url": f"http://127.0.0.1:{service.server_port}", "api_key": "dummy-4f9a2c71"}
    loaded = None
    while True:
        if (source := SKILL.read_bytes()) != loaded:
            module = {"__name__": "forecast", "__file__": str(SKILL)}
            exec(compile(source, SKILL, "exec"), module)
            loaded, skill = source, module["Forecast"](settings)
        try:
            print(skill.handle("garden"), flush=True)
        except Exception as error:
            log.exception("the forecast failed")
            print(f"{type(error).__name__}: {error}", flush=True)
        time.sleep(0.2)


if __name__ == "__main__":
    main()
