"""Run a Python file as the script that it is: with arguments, standard input and output."""

from __future__ import annotations

import io
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from .scripts import MAIN


class Arguments(list):  # type: ignore[type-arg]
    """A `sys.argv` that notes whether more than the script's name was looked at."""

    asked = False

    def __getitem__(self, index: Any) -> Any:
        self.asked = self.asked or index != 0
        return super().__getitem__(index)

    def __len__(self) -> int:
        self.asked = True
        return super().__len__()

    def __iter__(self) -> Iterator[str]:
        self.asked = True
        return super().__iter__()

    def pop(self, index: Any = -1) -> Any:
        self.asked = True
        return super().pop(index)


class Input(io.RawIOBase):
    """A standard input that notes whether it was read."""

    asked = False

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        self.asked = True
        return os.readv(0, [buffer])


class Invocation:
    """What a script is given, and what it printed."""

    def __init__(self, script: Path, folder: Path, args: Sequence[object] = ()) -> None:
        self._script, self._folder = script, folder
        self.argv = Arguments([str(script), *map(str, args)])
        self.stdin = Input()
        self.printed = {1: "", 2: ""}
        """By file descriptor."""

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Within this context the process has the script's arguments, input and folder."""
        argv, stdin, folder = sys.argv, sys.stdin, Path.cwd()
        sys.argv, sys.stdin = self.argv, io.TextIOWrapper(io.BufferedReader(self.stdin))
        os.chdir(self._folder)
        try:
            yield
        finally:
            sys.argv, sys.stdin = argv, stdin
            os.chdir(folder)

    def run(self) -> None:
        """Run it as `python script args` would. Exiting with status 0 is no error."""
        code = compile(self._script.read_bytes(), str(self._script), "exec", dont_inherit=True)
        module = ModuleType(MAIN)
        module.__file__ = str(self._script)
        probe, path = sys.modules[MAIN], sys.path[:]
        sys.modules[MAIN], sys.path[:] = module, [str(self._script.parent), *path]
        try:
            with self.in_force(), self._capturing(1), self._capturing(2):
                # A logged run names this frame so too: it is the script's work, not its loading.
                exec(code.replace(co_name=MAIN), vars(module))
        except SystemExit as ending:
            if ending.code not in (None, 0):
                raise
        finally:
            sys.modules[MAIN], sys.path[:] = probe, path

    @contextmanager
    def _capturing(self, descriptor: int) -> Iterator[None]:
        """By descriptor, so that what its child processes print counts too."""
        _flush()
        saved = os.dup(descriptor)
        with tempfile.TemporaryFile() as file:
            os.dup2(file.fileno(), descriptor)
            try:
                yield
            finally:
                _flush()
                os.dup2(saved, descriptor)
                os.close(saved)
                file.seek(0)
                self.printed[descriptor] = file.read().decode(errors="replace")


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if not stream.closed:
            stream.flush()
