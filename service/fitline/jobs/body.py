"""A request's body: in memory if small, else in a file that a job process can read."""

import asyncio
import secrets
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fitline.errors import BusyError, StoreFullError, TimedOutError
from fitline.jobs.allowance import FREE_BYTES, Allowance
from fitline.jobs.census import NEGLIGIBLE, Census, take_census
from fitline.jobs.runner import ClientLeftError
from fitline.jobs.work import IN_A_PROCESS, LOOP_SECONDS, THREAD_SECONDS
from fitline.limits import Limits
from fitline.tables.packed import gunzip

_TINY_BODY, _SMALL_BODY, _IN_MEMORY = 2**9, 2**19, 2**20
_WRITTEN_AT_ONCE = 2**20  # whole pages are quicker to write than the chunks that arrive
_LONGEST_PARSE = 0.012  # seconds on the event loop, at worst
Receive = Callable[[], Awaitable[Mapping[str, Any]]]  # as ASGI defines it


@dataclass(frozen=True, slots=True)
class Body:
    content: bytes | Path
    size: int
    census: Census = NEGLIGIBLE  # taken only where it can decide anything
    gzip_limits: Limits | None = None  # if it is packed, what it is held to once unpacked

    def read(self) -> bytes:
        sent = self.content if isinstance(self.content, bytes) else self.content.read_bytes()
        return gunzip(sent, self.gzip_limits) if self.gzip_limits else sent

    @property
    def unpack_seconds(self) -> float:
        """A guess for gzip or for a file, which may hold more than its size suggests."""
        return IN_A_PROCESS + self.size * 2e-7

    @property
    def parse_seconds(self) -> float:
        """A guess; 0 for JSON that the event loop may parse."""
        if self.gzip_limits:
            return self.unpack_seconds
        if self.size > _SMALL_BODY:
            return IN_A_PROCESS + self.size * 3e-8
        return 0.0 if self.census.parsing <= _LONGEST_PARSE else THREAD_SECONDS

    @property
    def read_seconds(self) -> float:
        """For its cells too. Never 0, since the shortest formula may expand to a long one."""
        is_brief = self.census.cells <= THREAD_SECONDS
        return self.parse_seconds or (LOOP_SECONDS if is_brief else THREAD_SECONDS)


class Spool:
    """A bounded amount of memory, and a bounded number of owner-only temporary files."""

    def __init__(self, most_bytes: int, most_files: int, seconds: float):
        self._room, self._seconds = most_files, seconds
        self._memory = Allowance(
            most_bytes, "Too many bodies are in flight (FITLINE_BODIES_BYTES)."
        )
        self.prefix = Path(tempfile.gettempdir()) / f"fitline-{secrets.token_hex(8)}-"

    async def receive(self, receive: Receive, announced: int, limits: Limits) -> Body:
        """The caller must `release` the body."""
        limits.check("max_body_bytes", announced, "The size of the body in bytes")
        chunk, has_more = _unpack(await receive(), 0, limits)
        if not has_more and len(chunk) <= _TINY_BODY:
            return Body(chunk, len(chunk))
        self._memory.resize(0, len(chunk))
        head = bytearray(chunk)
        try:
            while has_more and len(head) <= _IN_MEMORY:
                chunk, has_more = _unpack(await receive(), len(head), limits)
                self._memory.resize(len(head), len(head) + len(chunk))
                head += chunk
        except BaseException:
            self._memory.resize(len(head), 0)
            raise
        if len(head) <= _IN_MEMORY:
            content, is_counted = bytes(head), _TINY_BODY < len(head) <= _SMALL_BODY
            return Body(content, len(head), take_census(content) if is_counted else NEGLIGIBLE)
        self._memory.resize(len(head), 0)
        return await self._to_file(head, receive if has_more else None, limits)

    def release(self, body: Body) -> None:
        if isinstance(body.content, Path):
            self._room += 1
            # Freeing a large file's pages takes long enough to be felt on the event loop.
            asyncio.get_running_loop().run_in_executor(None, body.content.unlink, True)
        elif body.size > FREE_BYTES:
            self._memory.resize(body.size, 0)

    async def _to_file(self, head: bytearray, receive: Receive | None, limits: Limits) -> Body:
        if not self._room:
            raise BusyError(
                "Too many large requests are waiting (FITLINE_MAX_QUEUE). Try again shortly."
            )
        self._room -= 1
        path = Path(f"{self.prefix}{secrets.token_hex(8)}")
        try:
            return Body(path, await self._write(path, head, receive, limits))
        except BaseException:
            self.release(Body(path, 0))
            raise

    async def _write(
        self, path: Path, head: bytearray, receive: Receive | None, limits: Limits
    ) -> int:
        try:
            path.touch(mode=0o600, exist_ok=False)
            with path.open("ab", _WRITTEN_AT_ONCE) as file:
                size = file.write(head)
                head.clear()
                async with asyncio.timeout(self._seconds):
                    while receive:
                        chunk, has_more = _unpack(await receive(), size, limits)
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


def _unpack(message: Mapping[str, Any], size_so_far: int, limits: Limits) -> tuple[bytes, bool]:
    if message["type"] == "http.disconnect":
        raise ClientLeftError
    chunk = message.get("body", b"")
    limits.check("max_body_bytes", size_so_far + len(chunk), "The size of the body so far")
    return chunk, message.get("more_body", False)
