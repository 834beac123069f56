"""Which shell a script is for, and how shells complain. Used outside the sandbox too."""

from __future__ import annotations

import re

COMPLAINT = re.compile(
    r"^(?P<path>[^:\n]+): (?:line )?(?P<line>\d+): (?P<message>.+)", re.MULTILINE
)
_SHEBANG = re.compile(r"#! *\S*?(?:env +(?:-\S+ +)*)?([\w.-]+)(?:\s|$)")


def shell_of(text: str) -> str | None:
    """Return the shell that a script is for; None if it names some other interpreter."""
    named = _SHEBANG.match(text)
    shell = named[1] if named else "bash"
    return shell if shell in ("bash", "dash", "sh") else None


def check_command(text: str) -> list[str]:
    """Return the command that reads the script and runs none of it; empty if there is none."""
    shell = shell_of(text)
    # The script's own `shopt` is not run, yet it changes what bash can read.
    options = ["-O", "extglob"] if shell == "bash" and "extglob" in text else []
    return [shell, *options, "-n"] if shell else []
