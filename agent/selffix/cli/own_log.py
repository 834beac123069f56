"""selffix's own log: lines on the terminal for a person, and JSON lines in a file for programs."""

import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from selffix.cli.display import detail_with_actor
from selffix.cli.output import warn
from selffix.cli.terminal import err, escaped
from selffix.core.errors import UnavailableError, UsageError
from selffix.core.logtext.headers import OWN_LOGGER
from selffix.core.settings import Settings
from selffix.core.wording import Json, stamp

Mask = Callable[[str], str]

log = logging.getLogger(OWN_LOGGER)
_CHATTY = {"sandbox-run"}
_OLD_FILES = 3
_LINE_START = json.dumps({"logger": OWN_LOGGER}).removesuffix("}").encode()


def log_entry(entry: Json) -> None:
    """Log an entry of the trail, given as public JSON."""
    about = entry["proposal"] or entry["incident"]
    thread = entry["correlation_id"] and f"[{entry['correlation_id']}]"
    line = " ".join(filter(None, (entry["event"], about, detail_with_actor(entry), thread)))
    log.info("%s", line, extra={"entry": entry})


def logging_to_terminal(mask: Mask, *, entries: bool) -> AbstractContextManager[None]:
    """Log to standard error inside `with`; trail entries too, if `entries`."""

    def wanted(record: logging.LogRecord) -> bool:
        entry = getattr(record, "entry", None)
        return entry is None or (entries and entry["event"] not in _CHATTY)

    handler = _Terminal(mask)
    handler.addFilter(wanted)
    return _attached(handler)


def logging_to_file(settings: Settings, mask: Mask) -> AbstractContextManager[None]:
    """Log to the rotating file `health.log` inside `with`."""
    path = settings.state_dir / settings.health.log.expanduser()
    cure = "name another file in the setting health.log"
    try:
        if _is_anothers(path):
            message = f"{path} is not selffix's own log, and rotation would delete it; {cure}"
            raise UsageError("bad-setting", message)
        handler = _PrivateFile(path, maxBytes=settings.health.log_bytes, backupCount=_OLD_FILES)
    except OSError as error:
        message = f"cannot write selffix's own log {path}: {error.strerror}; {cure}"
        raise UnavailableError("own-log", message) from error
    handler.setFormatter(_JsonLines(mask))
    return _attached(handler)


def _is_anothers(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return not _LINE_START.startswith(file.read(len(_LINE_START)))


@contextmanager
def _attached(handler: logging.Handler) -> Iterator[None]:
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    with closing(handler):
        try:
            yield
        finally:
            log.removeHandler(handler)


class _Terminal(logging.Handler):
    def __init__(self, mask: Mask) -> None:
        super().__init__()
        self._mask = mask
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s selffix: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else ""
        err.print(escaped(self._mask(self.format(record)), style))


class _PrivateFile(RotatingFileHandler):
    _warned = False

    def _open(self) -> TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return os.fdopen(descriptor, "a", encoding="utf-8")

    def handleError(self, record: logging.LogRecord) -> None:
        """The standard one prints each record that is lost, unmasked."""
        if not self._warned:
            self._warned = True
            warn(f"cannot write {self.baseFilename}: {sys.exception()}")

    def close(self) -> None:
        try:
            super().close()
        except OSError:
            self.handleError(logging.makeLogRecord({}))


class _JsonLines(logging.Formatter):
    def __init__(self, mask: Mask) -> None:
        super().__init__()
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        line: Json = {
            "logger": OWN_LOGGER,  # By which selffix knows its own words, should it read them.
            "time": stamp(record.created),
            "level": record.levelname.lower(),
            "event": "trouble" if record.levelno >= logging.WARNING else "notice",
            "message": self._mask(super().format(record)),
            **dict.fromkeys(("incident", "proposal", "correlation_id")),
        }
        if entry := getattr(record, "entry", None):
            line |= entry
            line["message"] = line.pop("detail")
        return json.dumps(line)
