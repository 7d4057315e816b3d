"""One JSON object a line, on standard error. A line never holds a user's data, an ID or a key."""

import asyncio
import logging
import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

_ATOMIC_BYTES = 4096  # a write to a pipe of up to this much cannot mix with another process's


def log(level: str, message: str, **fields: object) -> None:
    _write(_line(level, message, fields) + b"\n")


class RequestLog:
    """Lines from one turn of the event loop go out together, as a write costs more than a line."""

    def __init__(self) -> None:
        self._pending = b""

    def add(self, **fields: object) -> None:
        line = _line("info", "request", fields) + b"\n"
        if not self._pending:
            asyncio.get_running_loop().call_soon(self._flush)
        elif len(self._pending) + len(line) > _ATOMIC_BYTES:
            self._flush()
        self._pending += line

    def _flush(self) -> None:
        _write(self._pending)
        self._pending = b""


def _write(lines: bytes) -> None:
    with suppress(OSError):  # a full disk must not stop the answers
        os.write(2, lines)


def _line(level: str, message: str, fields: dict[str, object]) -> bytes:
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    return orjson.dumps(entry, option=orjson.OPT_UTC_Z)


class JsonFormatter(logging.Formatter):
    """For uvicorn and other libraries. An exception shows as its type alone."""

    def format(self, record: logging.LogRecord) -> str:
        kind = record.exc_info and record.exc_info[0]
        fields: dict[str, object] = {"error": kind.__name__} if kind else {}
        return _line(record.levelname.lower(), record.getMessage().strip(), fields).decode()


LOG_CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "loggers": {"uvicorn": {"level": "INFO"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
