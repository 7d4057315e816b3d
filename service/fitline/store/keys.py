"""The API key that the service makes for itself, kept with the store."""

import os
import secrets
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from fitline.errors import StoreUnavailableError
from fitline.store.database import Database
from fitline.store.engines import sqlite_path


def kept_key(store: str, data_directory: Path) -> tuple[str, str]:
    """The key, made on first use, and in words where it is."""
    proposal = secrets.token_hex(24)
    database_file = sqlite_path(store)
    if store != "memory" and database_file is None:
        with closing(Database(store)) as database:
            try:
                return database.secret("api_key", proposal), "the table fitline_secrets"
            except StoreUnavailableError:
                raise StoreUnavailableError(
                    "The API key is kept in the database, which does not answer. Start it, or "
                    "set FITLINE_API_KEY."
                ) from None
    path = (database_file.parent if database_file else data_directory) / "api-key"
    try:
        if not path.exists():
            _create(path, proposal)
        key = path.read_text().strip()
    except OSError as error:
        raise StoreUnavailableError(
            f"Cannot keep an API key in {path}: {error.strerror}. Set FITLINE_API_KEY."
        ) from None
    if not key:
        raise StoreUnavailableError(f"{path} is empty. Delete it, or write a key in it.")
    return key, str(path)


def _create(path: Path, key: str) -> None:
    """Owner-only, and whole or not at all. The first of several processes decides."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(key, file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, path)
