"""What people and programs are shown.

- `public_json` turns records into masked JSON, and `queries` reads that from the store.
- `review_queue` is what the commands and the server act on.
- `health` and `report` sum up the present and a past period.
- `web` serves the page and the API, `notify` sends notifications, `export` writes patches and
  bundles, and `annotations` writes a scan for code hosts.
"""
