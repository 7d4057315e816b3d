"""Bodies and files that are packed with gzip."""

import gzip
import io
import zlib

from fitline.errors import InvalidInputError
from fitline.limits import Limits

GZIP = b"\x1f\x8b"
_PIECE_BYTES = 2**22


def gunzip(data: bytes, limits: Limits) -> bytes:
    """A piece at a time, so that a small file cannot fill the memory."""
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while unpacked.write(file.read(_PIECE_BYTES)):
                limits.check("max_body_bytes", unpacked.tell(), "The size unpacked so far")
    except (OSError, EOFError, zlib.error):
        raise InvalidInputError(
            "The gzip data are damaged or cut short. With curl, send them with --data-binary."
        ) from None
    return unpacked.getvalue()
