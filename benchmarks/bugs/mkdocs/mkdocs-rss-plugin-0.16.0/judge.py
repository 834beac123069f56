import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from hosting import site
from inputs import page, silent_port

FEED = "feed_rss_created.xml"
assert "Harvest" in site(page(silent_port), "rss")[FEED]

Path("apples.png").write_bytes(bytes(1234))
server = HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
feed = site(page(server.server_port), "rss")[FEED]
assert "apples.png" in feed and 'length="1234"' in feed, feed
