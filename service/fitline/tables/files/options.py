"""What a user may say about a file, where the file does not say it itself."""

import re
from typing import Literal

from pydantic import Field, field_validator

from fitline.errors import InvalidInputError
from fitline.tables.cells.options import CellOptions

FileFormat = Literal["csv", "xlsx", "parquet", "arrow"]
WrittenFormat = Literal["csv", "arrow", "feather", "parquet"]  # Arrow as a stream, or as a file

# A raw semicolon or tab is awkward in a URL.
_DELIMITER_WORDS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
}
_NOT_FOR: dict[FileFormat, tuple[str, ...]] = {
    "csv": ("sheet",),
    "xlsx": ("delimiter", "encoding"),
    "parquet": ("header", "lines", "delimiter", "encoding", "sheet"),
    "arrow": ("header", "lines", "delimiter", "encoding", "sheet"),
}
_LINES = re.compile("([1-9][0-9]{0,9})-([1-9][0-9]{0,9})?")


class ReadOptions(CellOptions):
    header: bool | int | None = Field(
        default=None,
        description="Whether the table has a row of names (true, false), or the line that they "
        "are on, counted from 1. Text and xlsx.",
    )
    lines: str | None = Field(
        default=None,
        description="The lines that hold the data, as an editor counts them: 61-74, or 61- for "
        "the rest of the file. It overrules every guess about titles, footers and totals.",
    )
    delimiter: str | None = Field(
        default=None,
        description="What separates the cells of a text file: one character, or comma, "
        "semicolon, tab, pipe or space.",
    )
    encoding: str | None = Field(
        default=None,
        max_length=100,
        description="The encoding of a text file, such as gbk. UTF-8, cp1252 and UTF-16 with a "
        "byte order mark need none.",
    )
    sheet: str | None = Field(
        default=None,
        min_length=1,
        description="The sheet of an xlsx file: its name, or its position counted from 1.",
    )

    @field_validator("header", mode="before")
    @classmethod
    def _flag_or_line(cls, header: object) -> object:
        if header is None or isinstance(header, bool):
            return header
        text = str(header).lower()
        if text in ("true", "false"):
            return text == "true"
        # 0 is refused: it means "the first line" to pandas, and "no" to others.
        if re.fullmatch("[1-9][0-9]{0,3}", text):
            return int(text)
        raise ValueError("header must be true, false, or a line number from 1 to 9999")

    @field_validator("lines")
    @classmethod
    def _first_to_last(cls, lines: str | None) -> str | None:
        found = _LINES.fullmatch(lines or "")
        if lines is None or (found and int(found[1]) <= int(found[2] or found[1])):
            return lines
        raise ValueError("lines must be a first and a last line, as in 61-74, or 61- for the rest")

    @property
    def line_range(self) -> range | None:
        """The lines that `lines` names."""
        found = _LINES.fullmatch(self.lines or "")
        return range(int(found[1]), int(found[2] or 2**62) + 1) if found else None

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        character = _DELIMITER_WORDS.get(delimiter.lower(), delimiter)
        if not re.fullmatch(r"[\t\x1f -~]", character) or re.match(r'["A-Za-z0-9.+-]', character):
            raise ValueError(
                "delimiter must be comma, semicolon, tab, pipe, space, or one ASCII character "
                "that is no letter, no quote and no part of a number"
            )
        return character

    @field_validator("encoding")
    @classmethod
    def _known_codec(cls, encoding: str | None) -> str | None:
        if encoding is not None:
            try:
                b"text".decode(encoding, "ignore")
            except (LookupError, ValueError):
                raise ValueError("encoding must name a text encoding, such as gbk") from None
        return encoding

    def check_applies_to(self, file_format: FileFormat) -> None:
        for name in _NOT_FOR[file_format]:
            if getattr(self, name) is not None:
                raise InvalidInputError(
                    f"The option `{name}` does not apply to {file_format} files. Leave it out.",
                    f"/{name}",
                )
