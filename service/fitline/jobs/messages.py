"""What passes between the server and its own job processes.

A message is a pickle with its arrays beside it, sent and received a piece at a time, so that
no copy of a large model ever holds up the event loop.
"""

import asyncio
import io
import os
import pickle
import queue
import struct
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import numpy as np

_NUMBER = struct.Struct("<Q")
_PIECE, _LONG = 2**20, 2**16
Parts = list[memoryview]
inbox: "queue.SimpleQueue[Parts]" = queue.SimpleQueue()  # in a job process: what the server sent


class Lookup(NamedTuple):
    """From a job in mid-run, which waits for the answer."""

    question: object


class _Pickler(pickle.Pickler):
    def persistent_id(self, obj: Any) -> object:
        """Long bytes go beside the pickle, as an array.

        A PickleBuffer of a memoryview would crash Python 3.11 when it is collected in a cycle.
        """
        is_long = isinstance(obj, memoryview) or (isinstance(obj, bytes) and len(obj) > _LONG)
        return np.frombuffer(obj, np.uint8) if is_long else None


class _Unpickler(pickle.Unpickler):
    long_bytes: type[bytes | memoryview]

    def persistent_load(self, buffer: Any) -> object:
        return self.long_bytes(buffer.data)


class NotQuickError(Exception):
    """The message is long, or is the first to need some library."""


class _QuickUnpickler(_Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module not in sys.modules:
            raise NotQuickError
        return super().find_class(module, name)


@cache
def outbox() -> BinaryIO:
    """In a job process: the pipe to the server. Stray prints go to standard error instead."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe


def tell_server(pieces: Iterator[bytes | memoryview]) -> None:
    outbox().writelines(pieces)
    outbox().flush()


def ask_server(question: object) -> Any:
    tell_server(encode(Lookup(question)))
    answer = decode(inbox.get())
    if isinstance(answer, Exception):
        raise answer
    return answer


def encode(message: object) -> Iterator[bytes | memoryview]:
    """Pickles at once. Yields the number of parts, their lengths, and the pieces of each."""
    buffers: list[pickle.PickleBuffer] = []
    main = io.BytesIO()
    _Pickler(main, 5, buffer_callback=buffers.append).dump(message)
    return _pieces([memoryview(main.getvalue()), *(buffer.raw() for buffer in buffers)])


def _pieces(parts: Parts) -> Iterator[bytes | memoryview]:
    head = struct.pack(f"<{len(parts) + 1}Q", len(parts), *map(len, parts))
    if sum(map(len, parts)) <= _LONG:
        yield b"".join([head, *parts])
        return
    yield head
    for part in parts:
        yield from (part[start : start + _PIECE] for start in range(0, len(part), _PIECE))


def decode(
    parts: Parts, long_bytes: type[bytes | memoryview] = bytes, *, only_if_quick: bool = False
) -> Any:
    """The server takes long bytes as a view, which spares it a copy."""
    if only_if_quick and sum(map(len, parts)) > _LONG:
        raise NotQuickError
    unpickler = (_QuickUnpickler if only_if_quick else _Unpickler)(
        io.BytesIO(parts[0]), buffers=parts[1:]
    )
    unpickler.long_bytes = long_bytes
    return unpickler.load()


def read_blocking(stream: BinaryIO) -> Parts:
    """Raises struct.error at the end of the stream."""

    (count,) = _NUMBER.unpack(stream.read(_NUMBER.size))
    lengths = struct.unpack(f"<{count}Q", stream.read(count * _NUMBER.size))
    return [memoryview(bytearray(stream.read(length))) for length in lengths]


async def read(stream: asyncio.StreamReader) -> Parts:
    (count,) = _NUMBER.unpack(await stream.readexactly(_NUMBER.size))
    parts = []
    for length in struct.unpack(f"<{count}Q", await stream.readexactly(count * _NUMBER.size)):
        part, start = np.empty(length, np.uint8).data, 0
        while start < length:
            if not (piece := await stream.read(length - start)):
                raise EOFError
            part[start : (start := start + len(piece))] = piece
        parts.append(part)
    return parts
