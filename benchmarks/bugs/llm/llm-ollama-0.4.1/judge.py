import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from inputs import list_models, silent_port

run = list_models(silent_port)
assert run.returncode == 0 and "gpt-4" in run.stdout, run.stdout


class Tags(BaseHTTPRequestHandler):
    def do_GET(self):
        names = {"pear:7b": "a1", "pear:latest": "a1", "plum:2b": "b2"}
        models = [{"name": name, "digest": digest} for name, digest in names.items()]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"models": models}).encode())


server = HTTPServer(("127.0.0.1", 0), Tags)
threading.Thread(target=server.serve_forever, daemon=True).start()
run = list_models(server.server_port)
assert run.returncode == 0 and "gpt-4" in run.stdout, run.stdout
assert "pear:7b (aliases: pear:latest, pear)" in run.stdout and "plum:2b" in run.stdout, run.stdout
