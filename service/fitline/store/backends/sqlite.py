"""SQLite: in a file that forgets what is deleted and can be emptied when full, or in memory."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, QueuePool, create_engine, event

from fitline.errors import FitlineError, StoreMisconfiguredError, StoreUnavailableError
from fitline.store.backends.base import Backend, disk_full, misconfigured, unavailable

_PREFIX = "sqlite:///"
_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE
_REMEDIES = {
    sqlite3.SQLITE_NOTADB: "Set FITLINE_STORE to another file.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
    sqlite3.SQLITE_READONLY: "Let the service write to the file, and to its folder.",
    sqlite3.SQLITE_CANTOPEN: "Set FITLINE_STORE to a file that the service may write.",
}
_PRAGMAS = (
    "journal_mode = WAL",  # readers never wait for a writer
    "synchronous = FULL",  # a commit survives a power cut
    "secure_delete = ON",
    "wal_autocheckpoint = 256",  # so that the reserve always covers the log
    "journal_size_limit = 4194304",
)
_RESERVE_BYTES = 8 * 2**20
_LEAST_FREE_BYTES = 2**20


def sqlite_path(store: str) -> Path | None:
    if store.startswith(_PREFIX):
        return Path(store.removeprefix(_PREFIX)).expanduser().absolute()
    return None


class _Sqlite(Backend):
    def lock(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def explain(self, cause: BaseException) -> FitlineError:
        code = getattr(cause, "sqlite_errorcode", 0)
        if code in _FULL:
            return disk_full()
        if remedy := _REMEDIES.get(code & 0xFF):
            return misconfigured(str(cause), remedy)
        is_safe = isinstance(cause, sqlite3.OperationalError)
        return unavailable(str(cause) if is_safe else type(cause).__name__)


class SqliteMemory(_Sqlite):
    def __init__(self) -> None:
        """The one connection is the database, so threads take turns with it."""
        self.engine = create_engine(
            "sqlite://",
            poolclass=QueuePool,
            pool_size=1,
            max_overflow=0,
            connect_args={"check_same_thread": False},
            hide_parameters=True,
        )


class SqliteFile(_Sqlite):
    """A deletion writes before it frees anything, so a file beside it holds space for that."""

    def __init__(self, path: Path):
        self._path, self._reserve = path, path.with_name(f"{path.name}-reserve")
        self._create_file()
        url = URL.create("sqlite", database=path.as_uri(), query={"mode": "rw", "uri": "true"})
        self.engine = create_engine(url, connect_args={"timeout": 20}, hide_parameters=True)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", self._require_file)

    def require_room(self, size: int) -> None:
        free = shutil.disk_usage(self._path.parent).free
        if not self._reserve.exists():
            if free >= _RESERVE_BYTES + _LEAST_FREE_BYTES:
                self._lay_reserve()
            free -= _RESERVE_BYTES
        needed = size + _LEAST_FREE_BYTES
        if free < needed and free + self._unused_bytes() < needed:
            raise disk_full()

    def make_room(self) -> None:
        self._reserve.unlink(missing_ok=True)
        self.scrub()

    def scrub(self) -> bool:
        # On a connection of its own, because writers wait for as long as it waits for readers.
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"{self._path.as_uri()}?mode=rw", 0.1, uri=True)) as own,
        ):
            return not own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        return False

    def _unused_bytes(self) -> int:
        """Inside the file. Only one that was made without auto_vacuum has any."""
        query = "SELECT * FROM pragma_freelist_count, pragma_page_size"
        with self.engine.connect() as connection:
            n_pages, page_size = connection.exec_driver_sql(query).one()
        return int(n_pages * page_size)

    def _lay_reserve(self) -> None:
        try:
            self._reserve.touch(mode=0o600)
            # Random, since a file system may store zeros in no space at all.
            self._reserve.write_bytes(os.urandom(2**20) * (_RESERVE_BYTES // 2**20))
        except OSError:
            self._reserve.unlink(missing_ok=True)

    def _create_file(self) -> None:
        path = self._path
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives its journals the mode of this file
            elif path.is_file():
                with suppress(PermissionError):
                    path.chmod(0o600)  # a restored backup is often readable by all
        except OSError as error:
            raise StoreMisconfiguredError(
                f"Cannot create {path}: {error.strerror}. Set FITLINE_STORE to a writable place."
            ) from None

    def _require_file(self, _: Connection) -> None:
        """SQLite would go on committing to a deleted file, and lose it all on exit."""
        if not self._path.exists():
            raise StoreUnavailableError("The database file is gone.", f"{self._path} was deleted")


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        connection.execute("PRAGMA auto_vacuum = FULL")  # the file shrinks as models go
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
