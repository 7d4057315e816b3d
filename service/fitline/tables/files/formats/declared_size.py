"""How large a Parquet or Arrow file says that it will be once unpacked, and Arrow's metadata.

polars unpacks a file without telling, and a megabyte of zstd can hold thirty gigabytes.
"""

import io
import struct
from collections.abc import Iterator
from mmap import mmap
from typing import Any, NamedTuple

Content = bytes | mmap
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3
_MOST_KEYS = 8  # which may all point at one long text


class Size(NamedTuple):
    cells: int
    bytes: int


def parquet_size(data: Content) -> Size:
    """The numbers are those of the fields in parquet.thrift."""
    length = int.from_bytes(data[-8:-4], "little")
    footer = _thrift(io.BytesIO(data[-8 - length : -8]), 12)
    chunks = [chunk[3] for group in footer[4] for chunk in group[1]]
    n_rows = max(footer[3], sum(abs(group[3]) for group in footer[4]))
    fixed_width = sum(abs(field.get(2, 0)) for field in footer[2] if field.get(1) == 7)
    return Size(
        max(n_rows, sum(abs(chunk[5]) for chunk in chunks)),
        max(n_rows * fixed_width, sum(abs(chunk[6]) for chunk in chunks)),
    )


def _thrift(file: io.BytesIO, kind: int) -> Any:
    """One value of Thrift's compact protocol. A structure is a dict by field number."""
    if kind in (4, 5, 6):
        number = _varint(file)
        return (number >> 1) ^ -(number & 1)
    if kind in (9, 10):
        first = file.read(1)[0]
        count = _varint(file) if first >> 4 == 15 else first >> 4
        return [_thrift(file, max(first & 15, 3)) for _ in range(count)]
    if kind == 12:
        fields, number = {}, 0
        while first := file.read(1)[0]:
            number = number + (first >> 4) if first >> 4 else _thrift(file, 4)
            fields[number] = _thrift(file, first & 15) if first & 15 > 2 else None
        return fields
    length = _varint(file) if kind == 8 else {3: 1, 7: 8}[kind]
    return struct.unpack(f"{length}s", file.read(length))


def _varint(file: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number


def arrow_size(data: Content) -> Size:
    """The numbers are those of the fields in Message.fbs and File.fbs."""
    cells = size = 0
    for message, body in _messages(data):
        kind = data[at] if (at := _field(data, message, 1)) else 0
        if kind not in (_DICTIONARY_BATCH, _RECORD_BATCH):
            continue
        batch = _target(data, _field(data, message, 2))
        batch = _target(data, _field(data, batch, 1)) if kind == _DICTIONARY_BATCH else batch
        cells += sum(length for length, _ in _structures(data, batch, 1, "<QQ"))
        is_packed = _field(data, batch, 3)
        for offset, length in _structures(data, batch, 2, "<QQ"):
            size += max(length, _number(data, "<q", body + offset) if is_packed and length else 0)
    return Size(cells, size)


def arrow_metadata(data: Content) -> dict[str, str]:
    is_file = data[:6] == b"ARROW1"
    at = _field(data, _footer(data), 1) if is_file else _field(data, _target(data, 8), 2)
    places = _vector(data, _target(data, at), 2, 4)[:_MOST_KEYS]
    pairs = [_target(data, place) for place in places]
    return {_text(data, pair, 0): _text(data, pair, 1) for pair in pairs}


def _text(data: Content, table: int, number: int) -> str:
    places = _vector(data, table, number, 1)
    return data[places.start : places.stop].decode(errors="replace")


def _footer(data: Content) -> int:
    return _target(data, len(data) - 10 - _number(data, "<I", len(data) - 10))


def _messages(data: Content) -> Iterator[tuple[int, int]]:
    """Where each message's table and its body start."""
    if data[:6] == b"ARROW1":
        for field in (2, 3):
            for start, length, _ in _structures(data, _footer(data), field, "<QI4xQ"):
                yield _target(data, start + 8), start + length
        return
    start = 0
    while start < len(data) and (length := _number(data, "<I", start + 4)):
        message, start = _target(data, start + 8), start + 8 + length
        yield message, start
        start += _number(data, "<Q", at) if (at := _field(data, message, 3)) else 0


def _number(data: Content, form: str, at: int) -> int:
    return int(struct.unpack_from(form, data, at)[0])


def _target(data: Content, at: int) -> int:
    return at + _number(data, "<I", at)


def _field(data: Content, table: int, number: int) -> int:
    """Where a field of a FlatBuffers table is, or 0 if it is absent."""
    directory = table - _number(data, "<i", table)
    is_listed = 4 + 2 * number < _number(data, "<H", directory)
    offset = _number(data, "<H", directory + 4 + 2 * number) if is_listed else 0
    return offset and table + offset


def _vector(data: Content, table: int, number: int, item_size: int) -> range:
    """Where the items of a field are. One that is absent has none."""
    if not (at := _field(data, table, number)):
        return range(0)
    start = _target(data, at) + 4
    return range(start, start + item_size * _number(data, "<I", start - 4), item_size)


def _structures(data: Content, table: int, number: int, form: str) -> Iterator[tuple[int, ...]]:
    places = _vector(data, table, number, struct.calcsize(form))
    return struct.iter_unpack(form, data[places.start : places.stop])
