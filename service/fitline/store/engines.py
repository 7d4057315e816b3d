"""Connections to SQLite and PostgreSQL: all that differs between the two."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event
from sqlalchemy.engine import URL, make_url
from sqlalchemy.exc import ArgumentError

from fitline.errors import StoreUnavailableError

_SQLITE_PREFIX = "sqlite:///"
_POSTGRES_DISK_FULL = "53100"
_SQLITE_DISK_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE


def sqlite_path(store: str) -> Path | None:
    if store.startswith(_SQLITE_PREFIX):
        return Path(store.removeprefix(_SQLITE_PREFIX)).expanduser().absolute()
    return None


def connect(store: str) -> Engine:
    path = sqlite_path(store)
    return _sqlite(path) if path else _postgres(store)


def is_disk_full(cause: BaseException | None) -> bool:
    return (
        getattr(cause, "sqlite_errorcode", None) in _SQLITE_DISK_FULL
        or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
    )


def _sqlite(path: Path) -> Engine:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its journals the mode of this file
        elif path.is_file():
            with suppress(PermissionError):
                path.chmod(0o600)  # a restored backup is often readable by all
    except OSError as error:
        raise StoreUnavailableError(
            f"Cannot create {path}: {error.strerror}. Set FITLINE_STORE to a writable place."
        ) from None
    url = URL.create("sqlite", database=path.as_uri(), query={"mode": "rw", "uri": "true"})
    engine = create_engine(url, connect_args={"timeout": 20}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")  # readers never wait for a writer
        connection.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
        connection.execute("PRAGMA journal_size_limit = 16777216")

    @event.listens_for(engine, "begin")
    def require_file(_: Connection) -> None:
        """SQLite would go on committing to a deleted file, and lose it all on exit."""
        if not path.exists():
            raise StoreUnavailableError("The database file is gone.", f"{path} was deleted")

    return engine


def _postgres(store: str) -> Engine:
    try:
        url = make_url(store).set(drivername="postgresql+psycopg")
        patience = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
        url = url.set(query=patience | dict(url.query))
        return create_engine(url, pool_pre_ping=True, hide_parameters=True)
    except (ArgumentError, ValueError):
        raise StoreUnavailableError("FITLINE_STORE is not a valid PostgreSQL URL.") from None
    except ImportError:
        raise StoreUnavailableError(
            "PostgreSQL needs psycopg. Install fitline with its extra: fitline[postgres]."
        ) from None
