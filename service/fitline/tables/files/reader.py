"""The way in: from an upload's bytes to a table."""

from fitline.errors import UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.grid import Grid
from fitline.tables.files.options import FileFormat, ReadOptions
from fitline.tables.files.summaries import refuse_summaries
from fitline.tables.files.table import FileTable
from fitline.tables.files.totals import refuse_totals

__all__ = ["FileTable", "read_table"]

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old xls workbook, or one with a password. Save it as plain xlsx",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"%PDF-": "a PDF. Send delimited text, xlsx or Parquet",
}


def read_table(data: bytes, options: ReadOptions, limits: Limits) -> FileTable:
    limits.check("max_body_bytes", len(data), "The size of the file in bytes")
    table = FileTable(_read_grid(data, options, limits), options)
    refuse_totals(table)
    refuse_summaries(table)
    return table


def _read_grid(data: bytes, options: ReadOptions, limits: Limits) -> Grid:
    file_format = _format_of(data)
    options.check_applies_to(file_format)
    # Each format's library is loaded by the first file that needs it.
    if file_format == "xlsx":
        from fitline.tables.files.formats.xlsx import read_xlsx

        return read_xlsx(data, options, limits)
    if file_format == "parquet":
        from fitline.tables.files.formats.parquet import read_parquet

        return read_parquet(data, limits)
    from fitline.tables.files.formats.delimited import read_delimited

    return read_delimited(data, options, limits)


def _format_of(data: bytes) -> FileFormat:
    for signature, description in _UNSUPPORTED.items():
        if data.startswith(signature):
            raise UnreadableTableError(f"The file is {description}.")
    if data.startswith(b"PK\x03\x04"):
        return "xlsx"
    # The first column of a text file may be called PAR1 too.
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or data[4:5] == b"\x15"):
        return "parquet"
    return "csv"
