"""The way in: from a file's bytes to a table."""

from contextlib import AbstractContextManager, nullcontext
from mmap import ACCESS_READ, mmap
from pathlib import Path

from fitline.errors import UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.formats.declared_size import Content
from fitline.tables.files.options import FileFormat, ReadOptions
from fitline.tables.files.table import FileTable
from fitline.tables.files.totals import refuse_totals
from fitline.tables.packed import GZIP, gunzip

__all__ = ["FileTable", "read_table"]

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old xls workbook, or one with a password. Save it as plain xlsx",
    b"%PDF-": "a PDF. Send delimited text, xlsx, Parquet or Arrow",
    GZIP: "packed twice with gzip. Pack it once",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or pack it with gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or pack it with gzip",
}


def read_table(
    source: bytes | Path,
    options: ReadOptions,
    limits: Limits,
    charset: str | None = None,
    *,
    is_echoed: bool = False,
) -> FileTable:
    """A path is that of a file which nothing else changes.

    `charset` is what the sender says that text is in, unless `encoding` says otherwise.
    `is_echoed` says that the cells will be written out as they came, which changes only the speed.
    """
    with _mapped(source) as data:
        limits.check("max_body_bytes", len(data), "The size of the file in bytes")
        if data[: len(GZIP)] == GZIP:
            source = data = gunzip(data[:], limits)
        _refuse_unsupported(data[:8])
        options.check_applies_to(file_format := format_of(data))
        # Each format's library is loaded by the first file that needs it.
        if file_format == "xlsx":
            from fitline.tables.files.formats.xlsx import read_xlsx

            grid = read_xlsx(data[:], options, limits)
        elif file_format == "csv":
            from fitline.tables.files.formats.delimited import read_delimited

            text = source if isinstance(source, bytes) else source.read_bytes()
            grid = read_delimited(text, options, limits, charset, is_echoed)
        else:
            from fitline.tables.files.formats.typed import read_typed

            grid = read_typed(source, data, file_format, limits)
    table = FileTable(grid, options)
    if table.is_handwritten and options.lines is None:
        refuse_totals(table)
    return table


def format_of(data: Content) -> FileFormat:
    if (start := data[:8]).startswith(b"PK\x03\x04"):
        return "xlsx"
    # The first column of a text file may be called PAR1 too.
    if start.startswith(b"PAR1") and (data[-4:] == b"PAR1" or start[4:5] == b"\x15"):
        return "parquet"
    return "arrow" if start.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")) else "csv"


def _mapped(source: bytes | Path) -> AbstractContextManager[Content]:
    """polars reads a typed file itself, so that needs no copy in memory."""
    if isinstance(source, bytes):
        return nullcontext(source)
    with source.open("rb") as file:
        return mmap(file.fileno(), 0, access=ACCESS_READ)


def _refuse_unsupported(start: bytes) -> None:
    for signature, description in _UNSUPPORTED.items():
        if start.startswith(signature):
            raise UnreadableTableError(f"The file is {description}.")
