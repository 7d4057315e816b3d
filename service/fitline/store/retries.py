"""Idempotency keys in the database: which model each one made."""

import sqlalchemy as sql

from fitline.errors import InvalidInputError
from fitline.store.entries import Retry, now
from fitline.store.schema import NOW, retries

_LIFE = 24 * 3600 * 10**6
_HAS_EXPIRED = retries.c.expires_at <= NOW


def model_made_by(connection: sql.Connection, retry: Retry) -> str | None:
    query = retries.select().where(retries.c.key == retry.key, ~_HAS_EXPIRED)
    row = connection.execute(query).first()
    if row and row.request != retry.request:
        raise InvalidInputError(
            "This Idempotency-Key came with another request in the last 24 hours. Send that "
            "request unchanged, or use a new key."
        )
    return str(row.model_id) if row else None


def remember(connection: sql.Connection, retry: Retry, model_id: str) -> None:
    connection.execute(retries.delete().where(retries.c.key == retry.key))
    values = retry._asdict() | {"model_id": model_id, "expires_at": now() + _LIFE}
    connection.execute(retries.insert(), values)


def any_expired(connection: sql.Connection) -> bool:
    return bool(connection.scalar(sql.select(sql.exists().where(_HAS_EXPIRED))))


def forget_expired(connection: sql.Connection) -> None:
    connection.execute(retries.delete().where(_HAS_EXPIRED))
