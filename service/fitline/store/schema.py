"""The tables. A release may add one, which an existing database then gains on first use."""

import sqlalchemy as sql

from fitline.store.entries import now

metadata = sql.MetaData()
models = sql.Table(
    "fitline_models",
    metadata,
    sql.Column("id", sql.Text, primary_key=True),
    sql.Column("created_at", sql.BigInteger, nullable=False),
    sql.Column("expires_at", sql.BigInteger, index=True),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("name", sql.Text),
    sql.Column("n_used", sql.BigInteger, nullable=False),
    sql.Column("document", sql.LargeBinary, nullable=False),  # its first piece
    sql.Index("ix_fitline_models_age", "created_at", "id"),
)
pieces = sql.Table(
    "fitline_pieces",
    metadata,
    sql.Column("model_id", sql.Text, primary_key=True),
    sql.Column("part", sql.Text, primary_key=True),  # "rest" of the document, or the "brief" one
    sql.Column("number", sql.Integer, primary_key=True),
    sql.Column("content", sql.LargeBinary, nullable=False),
)
# Pieces with no model: it was deleted, or is still being written.
erasures = sql.Table(
    "fitline_erasures",
    metadata,
    sql.Column("model_id", sql.Text, primary_key=True),
    sql.Column("due_at", sql.BigInteger, nullable=False),
)
aliases = sql.Table(
    "fitline_aliases",
    metadata,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("model_id", sql.Text, nullable=False, index=True),
    sql.Column("previous", sql.Text, index=True),
    sql.Column("updated_at", sql.BigInteger, nullable=False),
)
retries = sql.Table(
    "fitline_retries",
    metadata,
    sql.Column("key", sql.Text, primary_key=True),
    sql.Column("request", sql.Text, nullable=False),
    sql.Column("model_id", sql.Text, nullable=False),
    sql.Column("expires_at", sql.BigInteger, nullable=False, index=True),
)
secrets = sql.Table(
    "fitline_secrets",
    metadata,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("value", sql.Text, nullable=False),
)

NOW = sql.bindparam("now", callable_=now, type_=sql.BigInteger)
# An alias keeps its previous model too, or there might be nothing to go back to.
_IS_KEPT = sql.or_(
    *(
        sql.exists().where(column == models.c.id).correlate(models)
        for column in (aliases.c.model_id, aliases.c.previous)
    )
)
_IS_LIVE = models.c.expires_at.is_(None) | (models.c.expires_at > NOW) | _IS_KEPT
HAS_EXPIRED = (models.c.expires_at <= NOW) & ~_IS_KEPT
RECORDS = sql.select(
    models.c.created_at,
    models.c.id,
    sql.case((~_IS_KEPT, models.c.expires_at)),
    models.c.kind,
    models.c.name,
    models.c.n_used,
).where(_IS_LIVE)
