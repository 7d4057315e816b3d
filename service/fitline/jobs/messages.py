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
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np

_NUMBER = struct.Struct("<Q")
_PIECE, _LONG = 2**20, 2**16
Parts = list[memoryview]
inbox: "queue.SimpleQueue[Parts]" = queue.SimpleQueue()  # in a job process: what the server sent


class Lookup(NamedTuple):
    """From a job in mid-run, which waits for the answer."""

    question: object


class _Chunked(tuple[bytes, ...]):
    __slots__ = ()


def joined_on_arrival(chunks: list[bytes]) -> bytes:
    """For the answer of a job: these go as one part, and so are joined with no copy."""
    return cast(bytes, _Chunked(chunks))


class _Pickler(pickle.Pickler):
    chunked: list[_Chunked]

    def persistent_id(self, obj: Any) -> object:
        """Long bytes go beside the pickle, as an array.

        A PickleBuffer of a memoryview would crash Python 3.11 when it is collected in a cycle.
        """
        if type(obj) is _Chunked:
            self.chunked.insert(0, obj)
            return -len(self.chunked)  # its place among the parts
        is_long = isinstance(obj, memoryview) or (isinstance(obj, bytes) and len(obj) > _LONG)
        return np.frombuffer(obj, np.uint8) if is_long else None


class _Unpickler(pickle.Unpickler):
    long_bytes: type[bytes | memoryview]
    parts: Parts

    def persistent_load(self, sent: Any) -> object:
        return self.long_bytes(self.parts[sent] if isinstance(sent, int) else sent.data)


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
    pickler = _Pickler(main, 5, buffer_callback=buffers.append)
    pickler.chunked = []
    pickler.dump(message)
    return _pieces([[main.getvalue()], *([buffer.raw()] for buffer in buffers), *pickler.chunked])


def _pieces(parts: Sequence[Sequence[bytes | memoryview]]) -> Iterator[bytes | memoryview]:
    lengths = [sum(map(len, part)) for part in parts]
    head = struct.pack(f"<{len(parts) + 1}Q", len(parts), *lengths)
    chunks = [memoryview(chunk) for part in parts for chunk in part]
    if sum(lengths) <= _LONG:
        yield b"".join([head, *chunks])
        return
    yield head
    for chunk in chunks:
        yield from (chunk[start : start + _PIECE] for start in range(0, len(chunk), _PIECE))


def decode(
    parts: Parts, long_bytes: type[bytes | memoryview] = bytes, *, only_if_quick: bool = False
) -> Any:
    """The server takes long bytes as a view, which spares it a copy."""
    if only_if_quick and sum(map(len, parts)) > _LONG:
        raise NotQuickError
    unpickler = (_QuickUnpickler if only_if_quick else _Unpickler)(
        io.BytesIO(parts[0]), buffers=parts[1:]
    )
    unpickler.long_bytes, unpickler.parts = long_bytes, parts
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
