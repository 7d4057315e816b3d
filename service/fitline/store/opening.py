"""From the `store` setting to a store. SQLAlchemy is loaded only for a database."""

from contextlib import closing

from fitline.errors import StoreUnavailableError
from fitline.store.entries import Store
from fitline.store.memory import MemoryStore


def open_store(store: str, memory_bytes: int) -> Store:
    if store == "memory":
        return MemoryStore(memory_bytes)
    from fitline.store.database import Database
    from fitline.store.durable import DurableStore

    return DurableStore(Database(store), memory_bytes)


def check_store(store: str) -> None:
    """Refuse to start on a setting that cannot work. PostgreSQL may come up later."""
    if store == "memory":
        return
    from fitline.store.database import Database
    from fitline.store.engines import sqlite_path

    with closing(Database(store)) as database:
        if path := sqlite_path(store):
            try:
                database.has("")
            except StoreUnavailableError as error:
                raise StoreUnavailableError(f"Cannot open {path}: {error.cause}.") from None
