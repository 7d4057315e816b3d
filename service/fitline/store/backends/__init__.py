"""All that differs between the kinds of database."""

from fitline.store.backends.base import Backend
from fitline.store.backends.postgres import Postgres
from fitline.store.backends.sqlite import SqliteFile, SqliteMemory, sqlite_path

__all__ = ["backend_for", "sqlite_path"]


def backend_for(store: str) -> Backend:
    if store == "memory":
        return SqliteMemory()
    path = sqlite_path(store)
    return SqliteFile(path) if path else Postgres(store)
