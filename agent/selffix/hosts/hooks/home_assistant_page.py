"""Read an entry that was copied from the log page of Home Assistant's web interface.

It is a paragraph of labels in the user's language, a line for each message, and any traceback.
"""

import re

from selffix.core.logtext.tracebacks import CAUSE, CONTEXT, OPENING
from selffix.core.records.signals import Signal

SOURCE = re.compile(r": ?(?P<path>\S+)\.py:\d+ *$", re.MULTILINE)
_CLOCK = re.compile(r"\d[:.]\d\d[:.]\d\d")
_MOST_LABELS = 4
_BREAK = re.compile(rf" ?({'|'.join(map(re.escape, (OPENING, CAUSE, CONTEXT)))}) ?")
_FRAME = re.compile(r' ?(File "[^"]+", line \d+(?:, in \S+)?) ?')
_CARETS = re.compile(r" ~*\^[~^]*(?= |$)", re.MULTILINE)
_RAISED = re.compile(
    r"^(    .*?) ?(?<![\w.])(?<!raise )([\w.]*(?:Error|Exception|Failed)(?:: .*)?)$", re.MULTILINE
)


def copied_entry(signal: Signal) -> list[Signal]:
    """Return the records that a copied entry stands for, or none if it is no such entry.

    The page copies no level, and what someone took the trouble to paste counts as an error.
    """
    if signal.level or not signal.logger:
        return []
    lines = signal.text.strip().split("\n")
    if not (source := SOURCE.search(lines[0])):
        return []
    labels = lines[:_MOST_LABELS]
    labels = labels[: labels.index("")] if "" in labels else labels
    last = max((n for n, line in enumerate(labels) if _CLOCK.search(line)), default=0)
    module = source["path"].removesuffix("/__init__").replace("/", ".")
    logger = module if module.startswith("custom_components.") else signal.logger
    texts = _messages("\n".join(lines[last + 1 :]).strip())
    return [signal.but(text=text, level="ERROR", logger=logger) for text in texts]


def _messages(body: str) -> list[str]:
    if f"\n{OPENING}\n" in f"\n{body}":
        return [body]
    lines = body.partition("\n\n")[0].split("\n")
    return [_unflattened(line) for line in lines if line.strip("`) ")]


def _unflattened(message: str) -> str:
    """A traceback that is part of the message has lost its line breaks in the browser."""
    if OPENING not in message:
        return message
    text = _FRAME.sub(r"\n  \1\n    ", _BREAK.sub(r"\n\1\n", message))
    text = _RAISED.sub(r"\1\n\2", _CARETS.sub("", text))
    return "\n".join(line for line in text.split("\n") if line.strip())
