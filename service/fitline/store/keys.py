"""The API key that the service makes for itself, kept with the store."""

import os
import secrets
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sql

from fitline.errors import StoreMisconfiguredError, StoreUnavailableError
from fitline.store import schema
from fitline.store.backends import sqlite_path
from fitline.store.database import Database

_NAME = "api_key"


class KeptKey:
    def __init__(self, store: str, data_directory: Path):
        database_file = sqlite_path(store)
        folder = data_directory if store == "memory" else database_file and database_file.parent
        self._store, self._path = store, folder / "api-key" if folder else None
        self.place = str(self._path or f"the table {schema.secrets.name}")

    def read(self) -> str | None:
        return self._from_file(self._path, None) if self._path else self._from_table(None)

    def read_or_make(self) -> str:
        """The first process to propose a key decides it."""
        proposal = secrets.token_hex(24)
        key = self._from_file(self._path, proposal) if self._path else self._from_table(proposal)
        assert key
        return key

    def _from_table(self, proposal: str | None) -> str | None:
        table = schema.secrets
        try:
            with closing(Database(self._store)) as database, database.change() as connection:
                key = connection.scalar(sql.select(table.c.value).where(table.c.name == _NAME))
                if proposal and not key:
                    connection.execute(table.insert(), {"name": _NAME, "value": proposal})
                return str(key) if key else proposal
        except StoreMisconfiguredError:
            raise
        except StoreUnavailableError:
            raise StoreUnavailableError(
                "The API key is kept in the database, which does not answer. Start it, or "
                "set FITLINE_API_KEY."
            ) from None

    def _from_file(self, path: Path, proposal: str | None) -> str | None:
        try:
            if not path.exists():
                if proposal is None:
                    return None
                _create(path, proposal)
            key = path.read_text().strip()
        except OSError as error:
            raise StoreMisconfiguredError(
                f"Cannot keep an API key in {path}: {error.strerror}. Set FITLINE_API_KEY."
            ) from None
        if not key:
            raise StoreMisconfiguredError(f"{path} is empty. Delete it, or write a key in it.")
        return key


def _create(path: Path, key: str) -> None:
    """Owner-only, and whole or not at all."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(key, file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, path)
