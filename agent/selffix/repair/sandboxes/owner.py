"""Name this process so that another can tell whether it has died."""

import os
from pathlib import Path


def this_process() -> str:
    return f"{_process_table() or 'unknown'} {os.getpid()}"


def is_dead(name: str) -> bool:
    """False when in doubt: one engine may serve many machines and containers."""
    table, _, pid = name.rpartition(" ")
    if table != _process_table() or not pid.isdecimal():
        return False
    try:
        os.kill(int(pid), 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return False


def _process_table() -> str | None:
    """A pid means something only within one boot and one namespace."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return None
