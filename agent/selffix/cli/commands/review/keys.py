"""Read a reviewer's key presses and short answers."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rich.text import Text

from selffix.cli.terminal import escaped, out

_QUIET_S = 0.3
_END_OF_INPUT = (b"", b"\x04")


def choose(choices: Mapping[str, str]) -> str:
    """Offer keys with their meanings, and wait for one. Raises EOFError as `input` does.

    Only a key pressed on its own, after the offer, counts: not one that was typed ahead or is
    held down, nor a letter in pasted text or in what an arrow key sends.
    """
    with _key_by_key() as terminal:
        while select.select([terminal], [], [], _QUIET_S)[0]:
            _read(terminal)
        offers = [escaped(f"[{key}]", "bold cyan") + f" {what}" for key, what in choices.items()]
        out.print(Text("\n") + Text("  ").join(offers), end=" > ")
        try:
            while (key := _read(terminal)) not in choices:
                pass
            out.print(key, end="")
        finally:
            out.print()
    return key


def ask(question: str) -> str | None:
    """Ask for a line of text. Return None if the person goes back with Ctrl-D."""
    out.print(escaped(f"{question} (optional; Ctrl-D to go back):", "bold"), end=" ")
    try:
        return input().strip()
    except EOFError:
        out.print()
        return None


def _read(terminal: int) -> str:
    typed = os.read(terminal, 4096)
    if typed in _END_OF_INPUT:
        raise EOFError
    return typed.decode(errors="replace").strip()


@contextmanager
def _key_by_key() -> Iterator[int]:
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSAFLUSH)
        yield terminal
    finally:
        termios.tcsetattr(terminal, termios.TCSADRAIN, before)
