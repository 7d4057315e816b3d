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
    """Pickles at once. Yields the number of parts, then the length and the pieces of each."""
    buffers: list[pickle.PickleBuffer] = []
    main = io.BytesIO()
    _Pickler(main, 5, buffer_callback=buffers.append).dump(message)
    return _pieces([memoryview(main.getvalue()), *(buffer.raw() for buffer in buffers)])


def _pieces(parts: Parts) -> Iterator[bytes | memoryview]:
    yield _NUMBER.pack(len(parts))
    for part in parts:
        yield _NUMBER.pack(len(part))
        yield from (part[start : start + _PIECE] for start in range(0, len(part), _PIECE))


def decode(parts: Parts, long_bytes: type[bytes | memoryview] = bytes) -> Any:
    """The server takes long bytes as a view, which spares it a copy."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, buffer: Any) -> object:
            return long_bytes(buffer.data)

    return Unpickler(io.BytesIO(parts[0]), buffers=parts[1:]).load()


def read_blocking(stream: BinaryIO) -> Parts:
    """Raises struct.error at the end of the stream."""

    def number() -> int:
        return int(_NUMBER.unpack(stream.read(_NUMBER.size))[0])

    return [memoryview(bytearray(stream.read(number()))) for _ in range(number())]


async def read(stream: asyncio.StreamReader) -> Parts:
    async def number() -> int:
        return int(_NUMBER.unpack(await stream.readexactly(_NUMBER.size))[0])

    parts = []
    for _ in range(await number()):
        part, start = np.empty(await number(), np.uint8).data, 0
        while start < len(part):
            if not (piece := await stream.read(len(part) - start)):
                raise EOFError
            part[start : (start := start + len(piece))] = piece
        parts.append(part)
    return parts
