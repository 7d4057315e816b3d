"""The way in: from a file's bytes to a table."""

from fitline.errors import UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.grid import Grid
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
    data: bytes,
    options: ReadOptions,
    limits: Limits,
    charset: str | None = None,
    *,
    is_echoed: bool = False,
) -> FileTable:
    """`charset` is what the sender says that text is in, unless `encoding` says otherwise.

    `is_echoed` says that the cells will be written out as they came, which changes only the speed.
    """
    limits.check("max_body_bytes", len(data), "The size of the file in bytes")
    if data.startswith(GZIP):
        data = gunzip(data, limits)
    table = FileTable(_read_grid(data, options, limits, charset, is_echoed), options)
    if table.is_handwritten and options.lines is None:
        refuse_totals(table)
    return table


def format_of(data: bytes) -> FileFormat:
    if data.startswith(b"PK\x03\x04"):
        return "xlsx"
    # The first column of a text file may be called PAR1 too.
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or data[4:5] == b"\x15"):
        return "parquet"
    return "arrow" if data.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")) else "csv"


def _read_grid(
    data: bytes, options: ReadOptions, limits: Limits, charset: str | None, is_echoed: bool
) -> Grid:
    for signature, description in _UNSUPPORTED.items():
        if data.startswith(signature):
            raise UnreadableTableError(f"The file is {description}.")
    file_format = format_of(data)
    options.check_applies_to(file_format)
    # Each format's library is loaded by the first file that needs it.
    if file_format == "xlsx":
        from fitline.tables.files.formats.xlsx import read_xlsx

        return read_xlsx(data, options, limits)
    if file_format == "csv":
        from fitline.tables.files.formats.delimited import read_delimited

        return read_delimited(data, options, limits, charset, is_echoed)
    from fitline.tables.files.formats.typed import read_typed

    return read_typed(data, file_format, limits)
