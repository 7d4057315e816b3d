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
        with self._explaining():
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

    def ask(self, query: Callable[..., _T], *arguments: object) -> _T:
        """`query(connection, *arguments)`, in a transaction of its own."""
        with self.transaction() as connection:
            return query(connection, *arguments)

    def free(self, deletion: Callable[..., _T], *arguments: object) -> _T:
        """As `ask`, for a change that must work on a full disk too."""
        try:
            with self.change() as connection:
                return deletion(connection, *arguments)
        except StoreFullError:
            self.backend.make_room()
        with self.change() as connection:
            return deletion(connection, *arguments)

    def require_room(self, size: int) -> None:
        with self._explaining():
            self.backend.require_room(size)

    def close(self) -> None:
        self.backend.engine.dispose()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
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
