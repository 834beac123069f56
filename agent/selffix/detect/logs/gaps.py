"""Tell whether a reading can have missed what the host logged."""

import os
from collections.abc import Sequence

from selffix.core.records.signals import Reading
from selffix.detect.logs.patterns import STDIN, covers, expand


def is_whole(reading: Reading, patterns: Sequence[str]) -> bool:
    """No log is unreadable or has vanished. One that the host has yet to create hides nothing,
    unless it has created none.
    """
    missing = [it for it in patterns if it != STDIN and not any(map(os.path.exists, expand(it)))]
    read = [cursor.log for cursor in reading.cursors if cursor.marks]
    vanished = any(covers(pattern, log) for pattern in missing for log in read)
    return not (reading.problems or vanished or (missing and len(missing) == len(patterns)))
