"""Ask the Lisp host to load a skill. It never answers: only its log tells what came of it."""

import re
import socket
from typing import TextIO

from selffix.core.settings.watching import loopback_address

_HEADER = re.compile(r"[0-9A-Fa-f]{6}")


def request_load(address: str, path: str, timeout_s: float) -> str | None:
    """Returns what went wrong."""
    try:
        with (
            socket.create_connection(loopback_address(address), timeout_s) as connection,
            connection.makefile(encoding="utf-8", errors="replace", newline="") as incoming,
        ):
            if not _greets(incoming):
                return (
                    f"what listens on {address} does not greet as the host does; see reload.socket"
                )
            connection.sendall(_framed(_request(path)).encode())
    except OSError as error:
        cause = error.strerror or error
        return f"cannot reach the host on {address} ({cause}); start it, or see reload.socket"
    return None


def _greets(incoming: TextIO) -> bool:
    """All of the greeting is read: closing on unread data resets the connection."""
    header = incoming.read(6)
    return bool(_HEADER.fullmatch(header)) and incoming.read(int(header, 16)).startswith("(")


def _request(path: str) -> str:
    loader = "load-skill-from-lisp" if path.endswith(".lisp") else "load-skill-from-org"
    # In a Lisp file name these are wildcards.
    literal = re.sub(r"[\\*?\[]", r"\\\g<0>", path)
    code = f"(opencortex::{loader} {_string(literal)})"
    return f"(:TYPE :REQUEST :TARGET :SYSTEM :PAYLOAD (:ACTION :EVAL :CODE {_string(code)}))"


def _string(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _framed(message: str) -> str:
    return f"{len(message):06x}{message}"  # In characters, not bytes.
