"""One JSON object a line, on standard error. A line never holds a user's data, an ID or a key."""

import logging
import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson


def log(level: str, message: str, **fields: object) -> None:
    # One write of a whole line is quick, and cannot mix with another process's.
    with suppress(OSError):  # a full disk must not stop the answers
        os.write(2, _line(level, message, fields) + b"\n")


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
