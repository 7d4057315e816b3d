"""A checksum that shows damage to a document."""

import struct
import zlib
from typing import Any

import numpy as np

from fitline.fields import to_json

_NUMBERS = {float, int, type(None)}
_pack_number = struct.Struct("<d").pack


def checksum(fields: dict[str, Any]) -> str:
    """Of the values and not their text, so that it survives any JSON library's rewriting."""
    return f"{_crc({key: value for key, value in fields.items() if key != 'checksum'}, 0):08x}"


def sealed(fields: dict[str, Any]) -> bytes:
    """As JSON, with their checksum."""
    return to_json(fields | {"checksum": checksum(fields)})


def _crc(value: Any, crc: int) -> int:
    if isinstance(value, float):
        return zlib.crc32(_pack_number(value + 0.0), crc)
    if isinstance(value, str):
        return zlib.crc32(value.encode(errors="replace"), crc)
    if isinstance(value, dict):
        for key in sorted(value):
            crc = _crc(value[key], zlib.crc32(key.encode(errors="replace"), crc))
        return crc
    if isinstance(value, (list, tuple)):
        if _NUMBERS.issuperset(map(type, value)):
            return zlib.crc32((np.array(value, "<f8") + 0.0).data, crc)
        for item in value:
            crc = _crc(item, crc)
        return crc
    return _crc(value + 0.0 if isinstance(value, int) else str(value), crc)
