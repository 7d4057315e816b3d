"""The file in a multipart body, which has one part."""

import logging
import math

from python_multipart import create_form_parser
from python_multipart.multipart import Field, File

from fitline.errors import InvalidInputError, UnreadableTableError, listing

logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its log quotes the upload


def file_in(body: bytes, content_type: str) -> bytes:
    parts: list[Field | File] = []
    headers = {"Content-Type": content_type.encode("latin-1")}
    try:
        parser = create_form_parser(
            headers, parts.append, parts.append, {"MAX_MEMORY_FILE_SIZE": math.inf}
        )
        parser.write(body)
        parser.finalize()
    except ValueError:
        parts = []
    if not parts:
        raise UnreadableTableError(
            "The multipart body is damaged, or holds no file. Send one file."
        )
    if len(parts) > 1:
        names = listing([(part.field_name or b"").decode(errors="replace") for part in parts])
        raise InvalidInputError(
            f"The form has several parts: {names}. Send the file alone, and put options in the "
            "query string, as in ?y=price."
        )
    if isinstance(parts[0], Field):
        return parts[0].value or b""
    parts[0].file_object.seek(0)
    return parts[0].file_object.read()
