"""A request's body: in memory if small, else in a file that a job process can read."""

import asyncio
import secrets
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fitline.errors import BusyError, StoreFullError, TimedOutError
from fitline.jobs.runner import ClientLeftError
from fitline.jobs.work import IN_A_PROCESS
from fitline.limits import Limits
from fitline.tables.packed import gunzip

_SMALL_BODY = 2**19  # the event loop may parse this much
_IN_MEMORY = 2**20
Receive = Callable[[], Awaitable[Mapping[str, Any]]]  # as ASGI defines it


@dataclass(frozen=True, slots=True)
class Body:
    content: bytes | Path
    size: int
    gzip_limits: Limits | None = None  # if it is packed, what it is held to once unpacked

    def read(self) -> bytes:
        sent = self.content if isinstance(self.content, bytes) else self.content.read_bytes()
        return gunzip(sent, self.gzip_limits) if self.gzip_limits else sent

    @property
    def parse_seconds(self) -> float:
        """A guess that allows for text cells; 0 for a body that the event loop may parse."""
        if self.gzip_limits:
            return IN_A_PROCESS + self.size * 2e-7
        return 0.0 if self.size <= _SMALL_BODY else IN_A_PROCESS + self.size * 3e-8


class Spool:
    """Owner-only temporary files, a bounded number at a time."""

    def __init__(self, limits: Limits, most_files: int, seconds: float):
        self._limits, self._room, self._seconds = limits, most_files, seconds
        self.prefix = Path(tempfile.gettempdir()) / f"fitline-{secrets.token_hex(8)}-"

    async def receive(self, receive: Receive, announced: int) -> Body:
        """The caller must `release` the body."""
        self._limits.check("max_body_bytes", announced, "The size of the body in bytes")
        head, has_more = bytearray(), True
        while has_more and len(head) <= _IN_MEMORY:
            chunk, has_more = self._unpack(await receive(), len(head))
            head += chunk
        if len(head) <= _IN_MEMORY:
            return Body(bytes(head), len(head))
        return await self._to_file(bytes(head), receive if has_more else None)

    def release(self, body: Body) -> None:
        if isinstance(body.content, Path):
            self._room += 1
            # Freeing a large file's pages takes long enough to be felt on the event loop.
            asyncio.get_running_loop().run_in_executor(None, body.content.unlink, True)

    def _unpack(self, message: Mapping[str, Any], size_so_far: int) -> tuple[bytes, bool]:
        if message["type"] == "http.disconnect":
            raise ClientLeftError
        chunk = message.get("body", b"")
        self._limits.check(
            "max_body_bytes", size_so_far + len(chunk), "The size of the body so far"
        )
        return chunk, message.get("more_body", False)

    async def _to_file(self, head: bytes, receive: Receive | None) -> Body:
        if not self._room:
            raise BusyError(
                "Too many large requests are waiting (FITLINE_MAX_QUEUE). Try again shortly."
            )
        self._room -= 1
        path = Path(f"{self.prefix}{secrets.token_hex(8)}")
        try:
            return Body(path, await self._write(path, head, receive))
        except BaseException:
            self.release(Body(path, 0))
            raise

    async def _write(self, path: Path, head: bytes, receive: Receive | None) -> int:
        try:
            path.touch(mode=0o600, exist_ok=False)
            with path.open("ab") as file:
                size = file.write(head)
                async with asyncio.timeout(self._seconds):
                    while receive:
                        chunk, has_more = self._unpack(await receive(), size)
                        size += file.write(chunk)
                        receive = receive if has_more else None
        except TimeoutError:
            raise TimedOutError(
                f"The upload took more than {self._seconds:g} s (FITLINE_JOB_SECONDS)."
            ) from None
        except OSError as error:
            raise StoreFullError(
                f"The folder that holds large requests (TMPDIR) cannot take this one: "
                f"{error.strerror}. Make room there, or send less."
            ) from None
        return size
