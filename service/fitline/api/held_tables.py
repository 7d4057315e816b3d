"""Files that the service holds briefly, so that a client who tries many fits sends one once.

Each server process holds its own. An ID follows from the content, so a client that meets another
process sends the file again, and goes on with the same ID.
"""

import asyncio
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fitline.api.table_tasks import Upload
from fitline.errors import TableNotFoundError

_OVERHEAD = 4096  # for each table, which bounds their number too


@dataclass
class _Held:
    upload: Upload
    expiry: asyncio.TimerHandle
    users: int = 0


class HeldTables:
    def __init__(self, most_bytes: int, seconds: float):
        self._most_bytes, self._seconds = most_bytes, seconds
        self._held: dict[str, _Held] = {}  # the least recently used first
        self._used = 0

    async def hold(self, upload: Upload) -> str | None:
        """Its ID, or None if there is no room for it."""
        if _cost(upload) > self._most_bytes:
            return None
        table_id, upload = await asyncio.to_thread(_in_memory, upload)
        if table_id in self._held:
            self._renew(table_id)
        elif self._make_room(_cost(upload)):
            self._held[table_id] = _Held(upload, self._expiry_of(table_id))
            self._used += _cost(upload)
        else:
            return None
        return table_id

    @contextmanager
    def using(self, table_id: str) -> Iterator[Upload]:
        if table_id not in self._held:
            raise TableNotFoundError(
                "This table is not held here: it has expired or made room for others, or another "
                "server process has it. Send the file again, with hold=true.",
                "/table_id",
            )
        held = self._renew(table_id)
        held.users += 1
        try:
            yield held.upload
        finally:
            held.users -= 1

    def _renew(self, table_id: str) -> _Held:
        held = self._held[table_id] = self._held.pop(table_id)
        held.expiry.cancel()
        held.expiry = self._expiry_of(table_id)
        return held

    def _expiry_of(self, table_id: str) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(self._seconds, self._expire, table_id)

    def _expire(self, table_id: str) -> None:
        if self._held[table_id].users:
            self._renew(table_id)
        else:
            self._drop(table_id)

    def _make_room(self, size: int) -> bool:
        """Dropping a table that a request is using would free nothing."""
        while self._used + size > self._most_bytes:
            idle = next((key for key, held in self._held.items() if not held.users), None)
            if idle is None:
                return False
            self._drop(idle)
        return True

    def _drop(self, table_id: str) -> None:
        held = self._held.pop(table_id)
        held.expiry.cancel()
        self._used -= _cost(held.upload)


def _cost(upload: Upload) -> int:
    return upload.body.size + len(upload.content_type) + _OVERHEAD


def _in_memory(upload: Upload) -> tuple[str, Upload]:
    """The ID covers all that decides how the bytes are read."""
    body = upload.body
    content = body.content.read_bytes() if isinstance(body.content, Path) else body.content
    digest = hashlib.sha256(f"{upload.content_type}\n{bool(body.gzip_limits)}\n".encode())
    digest.update(content)
    return digest.hexdigest(), replace(upload, body=replace(body, content=content))
