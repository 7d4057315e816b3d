"""What passes between the server and its own job processes.

A message is a pickle with its arrays beside it, sent and received a piece at a time, so that
no copy of a large model ever holds up the event loop.
"""

import asyncio
import os
import pickle
import queue
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import numpy as np

_NUMBER = struct.Struct("<Q")
_PIECE = 2**20
Parts = list[memoryview]
inbox: "queue.SimpleQueue[Parts]" = queue.SimpleQueue()  # in a job process: what the server sent


class Lookup(NamedTuple):
    """From a job in mid-run, which waits for the answer."""

    key: str


@cache
def outbox() -> BinaryIO:
    """In a job process: the pipe to the server. Stray prints go to standard error instead."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe


def tell_server(pieces: Iterator[bytes | memoryview]) -> None:
    outbox().writelines(pieces)
    outbox().flush()


def ask_server(key: str) -> Any:
    tell_server(encode(Lookup(key)))
    answer = decode(inbox.get())
    if isinstance(answer, Exception):
        raise answer
    return answer


def encode(message: object) -> Iterator[bytes | memoryview]:
    """Pickles at once. Yields the number of parts, then the length and the pieces of each."""
    buffers: list[pickle.PickleBuffer] = []
    main = pickle.dumps(message, 5, buffer_callback=buffers.append)
    return _pieces([memoryview(main), *(buffer.raw() for buffer in buffers)])


def _pieces(parts: Parts) -> Iterator[bytes | memoryview]:
    yield _NUMBER.pack(len(parts))
    for part in parts:
        yield _NUMBER.pack(len(part))
        yield from (part[start : start + _PIECE] for start in range(0, len(part), _PIECE))


def decode(parts: Parts) -> Any:
    return pickle.loads(parts[0], buffers=parts[1:])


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
        part = np.empty(await number(), np.uint8).data
        for start in range(0, len(part), _PIECE):
            part[start : start + _PIECE] = await stream.readexactly(min(_PIECE, len(part) - start))
        parts.append(part)
    return parts
