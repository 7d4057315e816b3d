"""The durable copy of the models. Every call blocks, and commits before it returns."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sql
from sqlalchemy.exc import DBAPIError, IntegrityError, OperationalError, SQLAlchemyError

from fitline.errors import StoreFullError, StoreUnavailableError
from fitline.store.engines import connect, is_disk_full
from fitline.store.entries import Position, Record, now

_schema = sql.MetaData()
_models = sql.Table(
    "fitline_models",
    _schema,
    sql.Column("id", sql.Text, primary_key=True),
    sql.Column("created_at", sql.BigInteger, nullable=False),
    sql.Column("expires_at", sql.BigInteger, index=True),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("name", sql.Text),
    sql.Column("n_used", sql.BigInteger, nullable=False),
    sql.Column("document", sql.LargeBinary, nullable=False),
    sql.Index("ix_fitline_models_age", "created_at", "id"),
)
_secrets = sql.Table(
    "fitline_secrets",
    _schema,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("value", sql.Text, nullable=False),
)
_RECORD = [_models.c[field] for field in Record._fields]
_IS_LIVE = _models.c.expires_at.is_(None) | (
    _models.c.expires_at > sql.bindparam("now", callable_=now)
)
_IS_ASKED_FOR = (_models.c.id == sql.bindparam("model_id")) & _IS_LIVE


class Database:
    def __init__(self, store: str):
        self._engine = connect(store)
        self._has_tables = False

    def insert(self, record: Record, document: bytes) -> None:
        with self._transaction() as connection:
            connection.execute(_models.insert(), record._asdict() | {"document": document})

    def read(self, model_id: str) -> tuple[Record, bytes] | None:
        query = sql.select(*_RECORD, _models.c.document).where(_IS_ASKED_FOR)
        with self._transaction() as connection:
            row = connection.execute(query, {"model_id": model_id}).first()
        return (Record(*row[:-1]), row[-1]) if row else None

    def has(self, model_id: str) -> bool:
        query = sql.select(_models.c.id).where(_IS_ASKED_FOR)
        with self._transaction() as connection:
            return connection.execute(query, {"model_id": model_id}).first() is not None

    def delete(self, model_id: str) -> bool:
        statement = _models.delete().where(_IS_ASKED_FOR)
        with self._transaction() as connection:
            return connection.execute(statement, {"model_id": model_id}).rowcount > 0

    def delete_expired(self) -> None:
        with self._transaction() as connection:
            connection.execute(_models.delete().where(_models.c.expires_at <= now()))

    def page(self, after: Position | None, size: int) -> list[Record]:
        age = _models.c.created_at, _models.c.id
        query = sql.select(*_RECORD).where(_IS_LIVE).order_by(*age).limit(size)
        if after:
            query = query.where(sql.tuple_(*age) > after)
        with self._transaction() as connection:
            return [Record(*row) for row in connection.execute(query)]

    def secret(self, name: str, proposal: str) -> str:
        """The value kept under `name`. The first replica to propose one decides it."""
        with self._transaction() as connection:
            with suppress(IntegrityError), connection.begin_nested():
                connection.execute(_secrets.insert(), {"name": name, "value": proposal})
            kept = connection.execute(sql.select(_secrets.c.value).where(_secrets.c.name == name))
            return str(kept.scalar_one())

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            if not self._has_tables:
                self._create_tables()
            with self._engine.begin() as connection:
                yield connection
        except SQLAlchemyError as error:
            self._has_tables = False  # it may come back as a new, empty database
            cause = getattr(error, "orig", error)
            if is_disk_full(cause):
                raise StoreFullError(
                    "The store's disk is full, so this change was not made. Every stored model "
                    "is intact. Free some space, or delete models."
                ) from None
            # Only an operational error is about the server, and never quotes a row.
            is_safe = isinstance(error, OperationalError)
            raise StoreUnavailableError(
                "The database does not answer. Models in memory still predict. Try again shortly.",
                str(cause).partition("\n")[0] if is_safe else type(cause).__name__,
            ) from None

    def _create_tables(self) -> None:
        with self._engine.connect() as connection:
            try:
                _schema.create_all(connection)
            except DBAPIError:  # another replica may have created them at the same moment
                connection.rollback()
                _schema.create_all(connection)
            connection.commit()
        self._has_tables = True
