"""Transactions on a database, whose failures become refusals. Every call blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from fitline.errors import StoreFullError
from fitline.store.backends import backend_for
from fitline.store.backends.base import unavailable
from fitline.store.schema import metadata

_T = TypeVar("_T")


class Database:
    def __init__(self, store: str):
        self.backend = backend_for(store)
        self._has_tables = False

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        with self.explaining():
            if not self._has_tables:
                self._create_tables()
            with self.backend.engine.begin() as connection:
                yield connection

    @contextmanager
    def change(self) -> Iterator[sql.Connection]:
        """One at a time over all replicas, so what it reads holds until it commits."""
        with self.transaction() as connection:
            self.backend.lock(connection)
            yield connection

    def free(self, deletion: Callable[[sql.Connection], _T]) -> _T:
        """A change that must work on a full disk too."""
        try:
            with self.change() as connection:
                return deletion(connection)
        except StoreFullError:
            self.backend.make_room()
        with self.change() as connection:
            return deletion(connection)

    def require_room(self, size: int) -> None:
        with self.explaining():
            self.backend.require_room(size)

    def close(self) -> None:
        self.backend.engine.dispose()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            self._has_tables = False  # it may come back as a new, empty database
            raise self.backend.explain(getattr(error, "orig", error)) from None
        except OSError as error:  # of the folder that holds the database
            raise unavailable(str(error)) from None

    def _create_tables(self) -> None:
        with self.backend.engine.begin() as connection:
            is_complete = metadata.tables.keys() <= set(sql.inspect(connection).get_table_names())
            if not is_complete:
                self.backend.lock(connection)
                metadata.create_all(connection)
        self._has_tables = True
