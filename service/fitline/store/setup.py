"""Whether a `store` setting can work, asked before the service starts."""

from contextlib import closing

from fitline.errors import StoreFullError, StoreMisconfiguredError, StoreUnavailableError
from fitline.store import models
from fitline.store.backends import sqlite_path
from fitline.store.database import Database


def check_store(store: str) -> None:
    """A PostgreSQL that is down may come up later, and a full disk may be emptied."""
    path = sqlite_path(store)
    with closing(Database(store)) as database:
        try:
            models.probe(database)
        except StoreFullError:
            pass
        except StoreUnavailableError as error:
            if path:
                raise StoreMisconfiguredError(f"Cannot open {path}: {error.cause}.") from None
            if isinstance(error, StoreMisconfiguredError):
                raise
