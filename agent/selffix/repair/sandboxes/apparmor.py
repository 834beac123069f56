"""Tell when it is AppArmor that stops bubblewrap, whose own error never says so."""

import os
import re
from pathlib import Path

from selffix.core.regexes import regex

PROC = Path("/proc")
_REFUSED = regex(r"(?i)permission denied|not permitted|no permissions")


def apparmor_cure(complaint: str) -> str | None:
    """Return what to do about AppArmor, if it explains this complaint of bubblewrap's."""
    if not _REFUSED.search(complaint):
        return None
    if confined := re.fullmatch(r"(.+) \(enforce\)", _read("self/attr/current")):
        return (
            f"AppArmor confines selffix with the profile {confined[1]}. Start its container with"
            " `--security-opt apparmor=unconfined`, or use the Docker sandbox"
        )
    if os.getuid() and _read("sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor restricts user namespaces here. To allow them for bubblewrap, write"
            " `abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` to"
            " /etc/apparmor.d/bwrap, and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
        )
    return None


def _read(name: str) -> str:
    try:
        return (PROC / name).read_text("utf-8", "replace").strip("\0\n")
    except OSError:
        return ""
