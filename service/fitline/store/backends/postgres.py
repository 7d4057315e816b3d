"""PostgreSQL, directly or through a pooler, so nothing here outlasts a transaction."""

import re
from functools import partial
from typing import Any

from sqlalchemy import Connection, create_engine

from fitline.errors import FitlineError, InvalidInputError, StoreMisconfiguredError
from fitline.store.backends.base import Backend, disk_full, misconfigured, unavailable

_DEFAULTS = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
# A replica that freezes while it holds the lock loses its session, and the others carry on.
_LOCK = (
    "SELECT set_config('idle_in_transaction_session_timeout', '10s', true), "
    f"pg_advisory_xact_lock({int.from_bytes(b'fitline')})"
)
_DISK_FULL, _NOT_IN_ENCODING, _READ_ONLY = "53100", "22P05", "25006"
_REMEDIES = {
    "42501": "Grant its role CREATE on the schema, and all privileges on the fitline_* tables.",
    "3F000": "Grant its role USAGE and CREATE on a schema in its search_path.",
    "42703": "A fitline_* table is not fitline's. Use another database or schema.",
    "XX001": "Restore it from a backup.",
    _READ_ONLY: "Set FITLINE_STORE to the primary server.",
}
# libpq gives no code for a connection that it, or the server, refused.
_REFUSED = re.compile(
    r"\w+ authentication failed|no password supplied|no pg_hba\.conf entry|no such database"
    r'|(database|role) ".*" does not exist|not permitted to log in|permission denied for database'
    r"|invalid \w+ value|server does not support SSL|certificate verify failed"
)


class Postgres(Backend):
    def __init__(self, store: str):
        try:
            import psycopg
        except ImportError:
            raise StoreMisconfiguredError(
                "PostgreSQL needs psycopg. Install fitline with its extra: fitline[postgres]."
            ) from None
        try:
            given = psycopg.conninfo.conninfo_to_dict(store.replace("+psycopg://", "://", 1))
        except psycopg.ProgrammingError:
            raise StoreMisconfiguredError(
                "FITLINE_STORE is not a valid PostgreSQL URL. In a password, write % as %25, "
                "@ as %40 and / as %2F."
            ) from None
        parameters: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "UTF8"}
        if "," in parameters.get("host", ""):
            parameters.setdefault("target_session_attrs", "read-write")
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=partial(psycopg.connect, prepare_threshold=None, **parameters),
            pool_pre_ping=True,
            hide_parameters=True,
        )

    def lock(self, connection: Connection) -> None:
        connection.exec_driver_sql(_LOCK)

    def explain(self, cause: BaseException) -> FitlineError:
        state, message = getattr(cause, "sqlstate", None), str(cause).partition("\n")[0]
        if state == _DISK_FULL:
            return disk_full()
        if state == _NOT_IN_ENCODING:
            return InvalidInputError(
                "name has a character that the database's encoding cannot hold. Use another "
                "name, or a database in UTF8.",
                "/name",
            )
        if state == _READ_ONLY:
            self.engine.dispose()  # after a failover, a new connection finds the new primary
        if remedy := _REMEDIES.get(state or ""):
            return misconfigured(message, remedy)
        if state is None and (refusal := _REFUSED.search(message)):
            return misconfigured(refusal[0], "Mend FITLINE_STORE, or the server's setup.")
        is_safe = isinstance(cause, self.engine.dialect.loaded_dbapi.OperationalError)
        return unavailable(message if is_safe else f"{type(cause).__name__} {state}")
