"""Which shell a script is for, and how shells complain. Used outside the sandbox too."""

from __future__ import annotations

import re
from pathlib import Path

from .scripts import interpreter_of

COMPLAINT = re.compile(
    r"^(?P<path>[^:\n]+): (?:line )?(?P<line>\d+): (?P<message>.+)", re.MULTILINE
)


def shell_of(text: str) -> str | None:
    """Return the shell that a script is for; None if it names some other interpreter."""
    shell = interpreter_of(text) or "bash"
    return shell if shell in ("bash", "dash", "sh") else None


def is_shell_script(path: Path) -> bool:
    """Whether a file is one by its extension, or else by its shebang."""
    if path.suffix:
        return path.suffix in (".sh", ".bash")
    return (interpreter_of(path.read_bytes().decode()) or "").endswith("sh")


def check_command(text: str) -> list[str]:
    """Return the command that reads the script and runs none of it; empty if there is none."""
    shell = shell_of(text)
    # The script's own `shopt` is not run, yet it changes what bash can read.
    options = ["-O", "extglob"] if shell == "bash" and "extglob" in text else []
    return [shell, *options, "-n"] if shell else []
