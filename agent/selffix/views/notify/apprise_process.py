"""The only process that loads apprise. It takes one order as JSON, answers it, and ends.

The answer lists, for each URL, what went wrong or null. Without a message, nothing is sent.
"""

import json
import logging
import re
import signal
import sys
from logging.handlers import BufferingHandler
from urllib.parse import unquote

import apprise


def main() -> None:
    """Read the request from standard input, and write the answer to standard output."""
    order = json.load(sys.stdin)
    signal.alarm(order["timeout_s"])  # Fatal, wherever it hangs, and with no parent to see to it.
    json.dump([_problem(url, order["message"]) for url in order["urls"]], sys.stdout)


def _problem(url: str, message: dict[str, str] | None) -> str | None:
    heard = BufferingHandler(capacity=1000)
    heard.setLevel(logging.WARNING)
    logging.getLogger("apprise").handlers = [heard]
    asset = apprise.AppriseAsset(app_id="selffix", app_desc="selffix", image_url_mask="")
    target = apprise.Apprise.instantiate(url, asset=asset)
    if target is not None and (message is None or _sent(target, message)):
        return None
    said = heard.buffer[0].getMessage() if heard.buffer else "apprise gave no reason"
    return _without(url, said)[:200].rstrip(".")


def _sent(target: apprise.NotifyBase, message: dict[str, str]) -> bool:
    # Declared as text, it is escaped for a service that takes HTML or Markdown.
    sent = apprise.Apprise(target).notify(
        message["body"], message["title"], body_format=apprise.NotifyFormat.TEXT
    )
    return bool(sent)


def _without(url: str, text: str) -> str:
    """Apprise quotes parts of a URL, and any but the scheme may be the secret."""
    rest = re.sub(r"^\w+://", "", url)
    parts = {part for it in (rest, unquote(rest)) for part in re.findall(r"[^\W_]+", it)}
    for part in parts:
        text = re.sub(rf"(?i)(?<![^\W_]){re.escape(part)}(?![^\W_])", "…", text)
    return re.sub(r"…(?:[^\w\s]*…)+", "…", " ".join(text.split()))


if __name__ == "__main__":
    main()
