"""Aliases in the database: names that move from one model to the next."""

import sqlalchemy as sql

from fitline.errors import AliasNotFoundError, InUseError, excerpt, listing
from fitline.store.entries import Alias, Record, is_id, not_found, now
from fitline.store.schema import RECORDS, aliases, models

_BY_ID = RECORDS.where(models.c.id == sql.bindparam("asked"))
_TARGET = sql.select(aliases.c.model_id).where(aliases.c.name == sql.bindparam("asked"))
_BY_ALIAS = RECORDS.where(models.c.id == _TARGET.scalar_subquery())


def resolve(connection: sql.Connection, name: str) -> Record:
    """The model that has this ID or alias."""
    row = connection.execute(_BY_ID if is_id(name) else _BY_ALIAS, {"asked": name}).first()
    if row is None:
        raise not_found(name)
    return Record(*row)


def get(connection: sql.Connection, name: str) -> Alias:
    if found := _find(connection, name):
        return found
    raise AliasNotFoundError(f"There is no alias {excerpt(name)}. GET /aliases lists them.")


def page(connection: sql.Connection, after: str, size: int) -> list[Alias]:
    query = aliases.select().where(aliases.c.name > after).order_by(aliases.c.name).limit(size)
    return [Alias(*row) for row in connection.execute(query)]


def move(connection: sql.Connection, name: str, id_or_alias: str) -> Alias:
    return point(connection, name, resolve(connection, id_or_alias).id)


def point(connection: sql.Connection, name: str, model_id: str) -> Alias:
    """Pointing it to where it already is changes nothing, so a retry keeps `previous`."""
    old = _find(connection, name)
    if old and old.model_id == model_id:
        return old
    new = Alias(name, model_id, old.model_id if old else None, now())
    statement = aliases.update().where(aliases.c.name == name) if old else aliases.insert()
    connection.execute(statement.values(new._asdict()))
    return new


def delete(connection: sql.Connection, name: str) -> Alias:
    deleted = get(connection, name)
    connection.execute(aliases.delete().where(aliases.c.name == name))
    return deleted


def release(connection: sql.Connection, model_id: str) -> None:
    """Before a model is deleted."""
    query = sql.select(aliases.c.name).where(aliases.c.model_id == model_id).order_by("name")
    if names := connection.scalars(query).all():
        raise InUseError(
            f"This model is in use under the alias {listing(names)}. Move or delete that first."
        )
    connection.execute(aliases.update().where(aliases.c.previous == model_id).values(previous=None))


def _find(connection: sql.Connection, name: str) -> Alias | None:
    row = connection.execute(aliases.select().where(aliases.c.name == name)).first()
    return Alias(*row) if row else None
