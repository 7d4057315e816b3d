"""From an upload's bytes to UTF-8."""

from bs4 import UnicodeDammit

from fitline.errors import UnreadableTableError

_UNAIDED = ("utf-8", "cp1252", "utf-16le", "utf-16be", "utf-32le", "utf-32be")


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text without its byte order mark, and the encoding that it was in."""
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
        except UnicodeError as error:
            where = f" at byte {error.start:,}" if isinstance(error, UnicodeDecodeError) else ""
            raise UnreadableTableError(
                f"The file is not valid {encoding}{where}. Correct `encoding`, or save the file "
                "as UTF-8.",
                "/encoding",
            ) from None

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    found, text = decoded.original_encoding, decoded.unicode_markup
    # Past the encodings that it was given, the library guesses, and then replaces characters.
    if text is None or found not in _UNAIDED or (text and decoded.contains_replacement_characters):
        raise UnreadableTableError(
            "The file is not text in UTF-8, UTF-16 or cp1252. Set `encoding`, such as gbk, or "
            "save the file as UTF-8."
        )
    return decoded.markup if found == "utf-8" else text.encode(), found
