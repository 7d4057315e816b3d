"""From paths to portions of files, each small enough to read at once."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from fitline.errors import Fault, FitlineError, InvalidInputError, UnreadableTableError, listing
from fitline.limits import NO_LIMITS
from fitline.notices import Notice, notice
from fitline.tables.files.formats.typed import count_parquet_rows, read_parquet_rows
from fitline.tables.files.layout import NoRowsError
from fitline.tables.files.options import ReadOptions
from fitline.tables.files.reader import FileTable, format_of, read_table
from fitline.tables.files.totals import refuse_totals_of_more
from fitline.tables.names import name_key
from fitline.tables.packed import GZIP

_ENDINGS = (".parquet", ".pq", ".csv", ".tsv", ".csv.gz", ".tsv.gz")
_PACKED_TABLE = re.compile(
    r"\.(?:csv|tsv|parquet)\.(?:bz2|zst|xz|lz4|zip|snappy|deflate|gz)$", re.I
)
_GLIMPSE_BYTES = 2**18
# A quoted cell or name is matched too, so that "line 7" within it stays as it is.
_LINES = re.compile(r"(?s)\B'.*?'\B|\b([Ll]ine [0-9]+|[Ll]ines [0-9]+(?:, [0-9]+)*)")
_CELLS_OF_A_ROW = 8  # at the least: its residual, its leverage and so on
_BYTES_PER_CELL = 4  # of text, for the same memory once it is read


@dataclass(frozen=True)
class Portion:
    """A whole file, unless it is one of the kinds below."""

    path: Path

    def read(self, options: ReadOptions, names: Collection[str] = ()) -> FileTable:
        """With `names`, other columns may be left out."""
        return read_table(self.path.read_bytes(), options, NO_LIMITS)

    def in_file(self, words: str) -> str:
        """With any line counted from the start of the file."""
        return words

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except FitlineError as error:
            faults = [Fault(pointer, self._named(detail)) for pointer, detail in error.faults]
            raise type(error)(self._named(error.detail), faults=faults) from None
        except OSError as error:
            raise UnreadableTableError(self._named(f"{error.strerror or error}.")) from None

    def _named(self, detail: str) -> str:
        return f"{self.path}: {self.in_file(detail)}"


@dataclass(frozen=True)
class ParquetRows(Portion):
    rows: range

    def read(self, options: ReadOptions, names: Collection[str] = ()) -> FileTable:
        options.check_applies_to("parquet")
        keys = set(map(name_key, names))
        return FileTable(read_parquet_rows(self.path, self.rows, keys), options)


@dataclass(frozen=True)
class TextLines(Portion):
    """It is read beneath the head of its file, in the way that the start of the file was."""

    head: bytes  # down to the line of names
    span: range  # of bytes
    lines_between: int
    delimiter: str | None
    is_last: bool

    def read(self, options: ReadOptions, names: Collection[str] = ()) -> FileTable:
        with self.path.open("rb") as file:
            file.seek(self.span.start)
            data = self.head + file.read(len(self.span))
        if self.span.start:
            above = self.head.count(b"\n")
            layout = {"header": above or False, "lines": f"{above + 1}-"}
            options = options.model_copy(update=layout | {"delimiter": self.delimiter})
        table = read_table(data, options, NO_LIMITS)
        if self.span.start:
            refuse_totals_of_more(table, self.is_last)
        return table

    def in_file(self, words: str) -> str:
        def moved(number: re.Match[str]) -> str:
            line = int(number[0])
            return str(line + self.lines_between * (line > above))

        above = self.head.count(b"\n")
        return _LINES.sub(lambda m: re.sub("[0-9]+", moved, m[1]) if m[1] else m[0], words)


def list_files(paths: Sequence[Path]) -> tuple[list[Path], list[Notice]]:
    """A folder stands for its tables, at any depth, with part-2 before part-10."""
    files: list[Path] = []
    notices: list[Notice] = []
    for path in (path.expanduser() for path in paths):
        if not path.exists():
            raise InvalidInputError(f"There is no file or folder {path}.", "/data")
        found, of_folder = _tables_in(path) if path.is_dir() else ([path], [])
        files += [file.absolute() for file in found]
        notices += of_folder
    return files, notices


def split(options: ReadOptions, n_cells: int, n_columns: int, path: Path) -> Iterator[Portion]:
    """Into portions of about so many cells, of which Parquet gives only the columns in use."""
    with Portion(path).named_in_errors(), path.open("rb") as file:
        start = file.read(_GLIMPSE_BYTES)
        if (file_format := format_of(start)) == "parquet":
            n_rows = count_parquet_rows(path)
            count = -(-n_rows * max(n_columns, _CELLS_OF_A_ROW) // n_cells)
            ends = sorted({n_rows * part // count for part in range(1, count + 1)} - {0})
            yield from (ParquetRows(path, range(*pair)) for pair in pairwise([0, *ends]))
            return
        if path.suffix.lower() in (".parquet", ".pq"):
            raise UnreadableTableError("The file is not Parquet, or is cut short. Write it again.")
        is_text = file_format == "csv" and not start.startswith(GZIP) and b"\0" not in start
        size, total = n_cells * _BYTES_PER_CELL, path.stat().st_size
        if is_text and total <= _GLIMPSE_BYTES and _has_no_rows(start, options):
            return
        if not is_text or options.lines or total < 2 * size:
            yield Portion(path)
        else:
            yield from _split_text(path, file, options, size, total)


def _split_text(
    path: Path, file: BinaryIO, options: ReadOptions, size: int, total: int
) -> Iterator[Portion]:
    file.seek(0)
    reading = read_table(_whole_rows(file, min(size, _GLIMPSE_BYTES)), options, NO_LIMITS).reading
    file.seek(0)
    above, start, n_lines = reading.header_line or 0, 0, 0
    head = b"".join(file.readline() for _ in range(above))
    file.seek(0)
    while text := _whole_rows(file, size if total - start > 1.5 * size else total):
        span = range(start, start + len(text))
        between, is_last = max(n_lines - above, 0), span.stop == total
        yield TextLines(path, head * bool(start), span, between, reading.delimiter, is_last)
        start, n_lines = span.stop, n_lines + text.count(b"\n")


def _whole_rows(file: BinaryIO, size: int) -> bytes:
    """So many bytes, and on to the end of a line that is not inside quotes."""
    parts = [file.read(size) + file.readline()]
    is_quoted = parts[0].count(b'"') % 2
    while is_quoted and (line := file.readline()):
        parts.append(line)
        is_quoted ^= line.count(b'"') % 2
    return b"".join(parts)


def _has_no_rows(text: bytes, options: ReadOptions) -> bool:
    """Spark writes parts that are empty, or have only the names."""
    if len(text.strip().splitlines()) > 1:
        return False
    try:
        read_table(text, options, NO_LIMITS)
    except NoRowsError:
        return True
    return False


def _tables_in(folder: Path) -> tuple[list[Path], list[Notice]]:
    every = sorted(_files_in(folder), key=_natural)
    tables = [path for path in every if path.name.lower().endswith(_ENDINGS)]
    others = [
        str(path.relative_to(folder)) for path in every if not path.name.lower().endswith(_ENDINGS)
    ]
    if not tables:
        raise InvalidInputError(
            f"{folder} has no file that ends in {', '.join(_ENDINGS)}.", "/data"
        )
    if packed := list(filter(_PACKED_TABLE.search, others)):
        raise InvalidInputError(
            f"{folder} has {listing(packed)}, packed in a way that is not read. Unpack it.",
            "/data",
        )
    notices = []
    if others:
        notices += notice(
            "rows_dropped", f"These files in {folder} were not read: {listing(others)}."
        )
    parts = {part for path in tables for part in path.relative_to(folder).parent.parts}
    if keys := sorted({part.partition("=")[0] for part in parts if "=" in part}):
        notices += notice(
            "columns_left_out",
            f"The names of folders give no columns, so {listing(keys)} can be used only where the "
            "files hold it too, as those of polars' partition_by do.",
        )
    return tables, notices


def _files_in(folder: Path) -> Iterator[Path]:
    """Spark and others keep their notes under names that start with _ or a full stop."""
    for path in folder.iterdir():
        if not path.name.startswith(("_", ".")):
            yield from _files_in(path) if path.is_dir() else [path]


def _natural(path: Path) -> list[str | int]:
    parts = re.split("([0-9]+)", str(path))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
