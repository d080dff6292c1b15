"""MCP's eight log levels on top of `logging`: to stderr, and to the client whose request a record came from."""

import logging
import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Final, Literal

LogLevel = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]

LEVELS: Final[dict[LogLevel, int]] = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "notice": 25,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "critical": logging.CRITICAL,
    "alert": 60,
    "emergency": 70,
}
_COLOURS: Final = dict(zip(LEVELS, ["2", "32", "36", "33", "31", "1;31", "1;35", "1;37;41"], strict=True))

audience: ContextVar[Callable[[LogLevel, str, str], None] | None] = ContextVar("audience", default=None)


class _Handler(logging.Handler):
    def __init__(self, threshold: LogLevel) -> None:
        super().__init__()
        self._threshold = LEVELS[threshold]
        self._coloured = not os.environ.get("NO_COLOR") and (sys.stderr.isatty() or "FORCE_COLOR" in os.environ)

    def emit(self, record: logging.LogRecord) -> None:
        level = next((name for name in reversed(LEVELS) if record.levelno >= LEVELS[name]), next(iter(LEVELS)))
        if tell := audience.get():
            tell(level, record.name, record.getMessage())
        if record.levelno >= self._threshold:
            label = f"\x1b[{_COLOURS[level]}m{level}\x1b[0m" if self._coloured else level
            try:
                print(f"{label}: {self.format(record)}", file=sys.stderr, flush=True)
            except OSError:  # Whoever read our stderr has gone; the protocol goes on.
                return


def configure(threshold: LogLevel) -> None:
    """Send all records to their audience, and those from `threshold` up to stderr."""
    root = logging.getLogger()
    root.handlers = [handler for handler in root.handlers if not isinstance(handler, _Handler)]
    root.addHandler(_Handler(threshold))
    logging.getLogger("gateway").setLevel(logging.DEBUG)
