"""Models in the database.

A document is written, read and erased a piece at a time, so that no row is too long to dump, no
writer waits long, and deleting needs little space. Its model exists from the last commit on.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import sqlalchemy as sql

from fitline.errors import FitlineError
from fitline.store import aliases, retries
from fitline.store.database import Database
from fitline.store.entries import Bytes, Documents, Position, Record, Retry, now
from fitline.store.schema import HAS_EXPIRED, NOW, RECORDS, erasures, models, pieces

_PIECE = 2**20
_SLICE = 2**25  # release 0.1.0 kept a document in one row, which may be too long to read at once
_WRITING_TIME = 6 * 3600 * 10**6  # after which pieces with no model are taken for a crash's
_REST, _BRIEF = "rest", "brief"
_LATEST, _INSERT = sql.select(sql.func.max(models.c.created_at)), models.insert()


def insert(
    database: Database, record: Record, documents: Documents, alias: str | None, retry: Retry | None
) -> str:
    """Returns the ID of the model: an earlier one's, if a retry has got there first."""
    whole, brief = memoryview(documents.whole), documents.brief or b""
    database.require_room(len(whole) + len(brief))
    further = [*_cut(_REST, whole[_PIECE:]), *_cut(_BRIEF, brief)]
    try:
        if further:
            _write_pieces(database, record.id, further)
        with database.change() as connection:
            if retry and (earlier := retries.model_made_by(connection, retry)):
                return earlier
            _insert_rows(connection, [(record, whole[:_PIECE])])
            if further:
                connection.execute(erasures.delete().where(erasures.c.model_id == record.id))
            if alias:
                aliases.point(connection, alias, record.id)
            if retry:
                retries.remember(connection, retry, record.id)
        further = []
        return record.id
    finally:
        if further:  # this finds no erasure if the commit went through after all
            with suppress(FitlineError):
                hurry = erasures.update().where(erasures.c.model_id == record.id).values(due_at=0)
                database.free(lambda connection: connection.execute(hurry))


def insert_together(database: Database, short: Sequence[tuple[Record, Bytes]]) -> None:
    """Models whose documents are one piece each, in one commit."""
    database.require_room(sum(len(document) for _, document in short))
    with database.change() as connection:
        _insert_rows(connection, short)


def has_brief(connection: sql.Connection, model_id: str) -> bool:
    return _piece(connection, model_id, _BRIEF, 0) is not None


def read(database: Database, model_id: str, *, is_brief: bool) -> Iterator[bytes]:
    """The pieces of a document, each in a transaction of its own."""
    if not is_brief:
        yield from _first_piece(database, model_id)
    number = 0
    while True:
        with database.transaction() as connection:
            piece = _piece(connection, model_id, _BRIEF if is_brief else _REST, number)
            if piece is None:
                aliases.resolve(connection, model_id)  # or they ended because it was deleted
                return
        yield piece
        number += 1


def page(
    connection: sql.Connection, after: Position | None, size: int, name: str | None
) -> list[Record]:
    age = models.c.created_at, models.c.id
    query = RECORDS.order_by(*age).limit(size)
    if after:
        query = query.where(sql.tuple_(*age) > after)
    if name is not None:
        query = query.where(models.c.name == name)
    return [Record(*row) for row in connection.execute(query)]


def probe(database: Database) -> None:
    """Refuse unless the models can be listed."""
    database.ask(page, None, 1, None)


def delete(connection: sql.Connection, name: str) -> str:
    model_id = aliases.resolve(connection, name).id
    aliases.release(connection, model_id)
    _delete_row(connection, model_id, sql.true())
    return model_id


def sweep(database: Database) -> Iterator[str]:
    """Erase what has expired or was deleted, a step at a time. Each yields its model's ID."""
    with database.transaction() as connection:
        expired = connection.scalars(sql.select(models.c.id).where(HAS_EXPIRED)).all()
        has_old_keys = retries.any_expired(connection)
    for model_id in expired:
        if database.free(_delete_row, model_id, HAS_EXPIRED):
            yield model_id
    with database.transaction() as connection:
        due = sql.select(erasures.c.model_id).where(erasures.c.due_at <= NOW)
        deleted = connection.scalars(due).all()
    for model_id in deleted:
        while database.free(_erase_piece, model_id):
            yield model_id
    if has_old_keys:
        database.free(retries.forget_expired)


def _insert_rows(connection: sql.Connection, each: Sequence[tuple[Record, Bytes]]) -> None:
    """Dated as they commit, so that none appears behind a listing's cursor."""
    first = max(now(), (connection.scalar(_LATEST) or 0) + 1)
    rows = [
        record._asdict() | {"created_at": first + at, "document": memoryview(document)}
        for at, (record, document) in enumerate(each)
    ]
    connection.execute(_INSERT, rows)


def _cut(part: str, content: Bytes) -> Iterator[dict[str, object]]:
    view = memoryview(content)
    for number, start in enumerate(range(0, len(view), _PIECE)):
        yield {"part": part, "number": number, "content": view[start : start + _PIECE]}


def _write_pieces(database: Database, model_id: str, rows: list[dict[str, object]]) -> None:
    with database.transaction() as connection:
        due_at = now() + _WRITING_TIME
        connection.execute(erasures.insert(), {"model_id": model_id, "due_at": due_at})
    for row in rows:
        with database.transaction() as connection:
            connection.execute(pieces.insert(), row | {"model_id": model_id})


def _first_piece(database: Database, model_id: str) -> Iterator[bytes]:
    start = 1
    while True:
        part = sql.func.substr(models.c.document, start, _SLICE, type_=sql.LargeBinary)
        with database.transaction() as connection:
            content = connection.scalar(sql.select(part).where(models.c.id == model_id)) or b""
        if content:
            yield content
        if len(content) < _SLICE:
            return
        start += _SLICE


def _piece(connection: sql.Connection, model_id: str, part: str, number: int) -> bytes | None:
    place = pieces.c.model_id == model_id, pieces.c.part == part, pieces.c.number == number
    content: bytes | None = connection.scalar(sql.select(pieces.c.content).where(*place))
    return content


def _delete_row(connection: sql.Connection, model_id: str, only: sql.ColumnElement[bool]) -> bool:
    if not connection.execute(models.delete().where(models.c.id == model_id, only)).rowcount:
        return False
    if connection.scalar(sql.select(sql.exists().where(pieces.c.model_id == model_id))):
        connection.execute(erasures.insert(), {"model_id": model_id, "due_at": 0})
    return True


def _erase_piece(connection: sql.Connection, model_id: str) -> bool:
    own = pieces.c.model_id == model_id
    place = sql.select(pieces.c.part, pieces.c.number).where(own)
    last = connection.execute(place.order_by(sql.desc("part"), sql.desc("number")).limit(1)).first()
    if last is None:
        connection.execute(erasures.delete().where(erasures.c.model_id == model_id))
        return False
    part, number = last
    connection.execute(pieces.delete().where(own, pieces.c.part == part, pieces.c.number == number))
    return True
