"""A checksum that shows damage to a document."""

import struct
import zlib
from typing import Any

import numpy as np


def checksum(fields: dict[str, Any]) -> str:
    """Of the values and not their text, so that it survives any JSON library's rewriting."""
    return f"{_crc({key: value for key, value in fields.items() if key != 'checksum'}, 0):08x}"


def _crc(value: Any, crc: int) -> int:
    if isinstance(value, dict):
        for key in sorted(value):
            crc = _crc(value[key], _crc(key, crc))
        return crc
    if isinstance(value, list | tuple):
        if set(map(type, value)) <= {float, int, type(None)}:
            return zlib.crc32((np.array(value, "<f8") + 0.0).data, crc)
        for item in value:
            crc = _crc(item, crc)
        return crc
    if isinstance(value, int | float):
        return zlib.crc32(struct.pack("<d", value + 0.0), crc)
    return zlib.crc32(str(value).encode(errors="replace"), crc)
