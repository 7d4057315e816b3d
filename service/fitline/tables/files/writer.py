"""A user's table as CSV, Arrow or Parquet, with our answers appended."""

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fitline.errors import FitlineError
from fitline.solver.arrays import Floats
from fitline.solver.ranges import all_finite
from fitline.tables.cells.clocks import as_written
from fitline.tables.cells.column import Cells
from fitline.tables.cells.formulas import FORMULA, HARMLESS
from fitline.tables.cells.series import SeriesTexts
from fitline.tables.cells.spelling import NOT_PLAIN, PLAIN_WITH, Mark
from fitline.tables.columns import Numbers, Times
from fitline.tables.files.head import YEARS
from fitline.tables.files.options import WrittenFormat
from fitline.tables.files.table import FileTable
from fitline.tables.names import name_key

_LIKE_THOUSANDS = r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})$"
# A postcode, a telephone number, a long ID or a well such as 1E01 would lose something as a number.
_CODE = r"-?0[0-9]+|\+[0-9]+|-?[0-9]{16,}(?:[.,].*)?|[0-9]+E[0-9]+"
_MORE_THAN_FLOAT64 = r"-?[0-9]{10,}[.,][0-9]{7,}[1-9]0*"  # as an epoch in nanoseconds has
_MORE_THAN_MICROSECONDS = r".*[0-9][.,][0-9]{6}0*[1-9].*"
_NO_NUMBER = "NA|NaN|"
_BYTE_ORDER_MARK = "\ufeff".encode()


class _Chunks(io.RawIOBase):
    """A file that keeps what is written as it comes, since joining it would be one more copy."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, chunk: Any) -> int:
        self.chunks.append(bytes(chunk))
        return len(self.chunks[-1])


def append_columns(
    table: FileTable, columns: Mapping[str, Floats], written: WrittenFormat = "csv"
) -> list[bytes]:
    """In a typed format, typed columns stay as they came, and text is typed where it reads."""
    if written == "csv":
        return _as_csv(table, columns)
    given = [_typed(table, index) for index in range(len(table.names))]
    every = [*table.row_numbers, *given, *map(_answers, columns.values())]
    return _as_typed(pl.DataFrame(dict(zip(_names(table, columns), every, strict=True))), written)


def write_columns(columns: Mapping[str, Sequence[object]], written: WrittenFormat) -> bytes:
    """A table of our own, in which names and text may still be a user's."""
    frame = pl.DataFrame(columns, strict=False).with_columns(pl.col(pl.Null).cast(pl.String))
    if written != "csv":
        return b"".join(_as_typed(frame, written))
    safe = [
        _defused(c) if c.dtype == pl.String else _number_texts(c, ".") for c in frame.iter_columns()
    ]
    return b"".join(_as_text(frame.columns, safe, ",", "."))


def _as_typed(frame: pl.DataFrame, written: WrittenFormat) -> list[bytes]:
    output: Any = _Chunks()
    if written == "parquet":
        frame.write_parquet(output)
    else:  # older readers know no string views
        write = frame.write_ipc if written == "feather" else frame.write_ipc_stream
        write(output, compat_level=pl.CompatLevel.oldest())
    return list(output.chunks)


def _as_csv(table: FileTable, columns: Mapping[str, Floats]) -> list[bytes]:
    """UTF-8, with the delimiter and the decimal mark that the user's spreadsheet wrote."""
    mark = table.decimal_marks.usual()
    delimiter = table.reading.delimiter
    if delimiter not in (",", ";", "\t"):
        delimiter = ";" if mark == "," else ","
    given = [_given_texts(table, index, mark) for index in range(len(table.names))]
    answers = [_number_texts(_answers(values), mark) for values in columns.values()]
    return _as_text(_names(table, columns), [*table.row_numbers, *given, *answers], delimiter, mark)


def _as_text(names: list[str], columns: list[pl.Series], delimiter: str, mark: Mark) -> list[bytes]:
    output: Any = _Chunks()
    frame = pl.DataFrame(dict(zip(_defused(pl.Series(names)), columns, strict=True)))
    # Without quotes, such a row would be read again as a comment.
    has_hashes = columns[0].dtype == pl.String and columns[0].str.starts_with("# ").any()
    frame.write_csv(
        output,
        separator=delimiter,
        line_terminator="\r\n",
        decimal_comma=mark == ",",
        quote_style="non_numeric" if has_hashes else "necessary",
    )
    # Without a byte order mark, Excel takes UTF-8 for the local code page.
    return [_BYTE_ORDER_MARK] * (not all(map(bytes.isascii, output.chunks))) + list(output.chunks)


def _names(table: FileTable, appended: Iterable[str]) -> list[str]:
    """Of all that is written, with no two alike."""
    names = [*(series.name for series in table.row_numbers), *table.names]
    taken = set(map(name_key, names))
    for wanted in appended:
        name, number = wanted, 1
        while name_key(name) in taken:
            number += 1
            name = f"{wanted}_{number}"
        taken.add(name_key(name))
        names.append(name)
    return names


def _answers(values: Floats) -> pl.Series:
    if all_finite(values):
        return pl.Series(values)
    return pl.Series(np.where(np.isinf(values), np.nan, values), nan_to_null=True)


def _texts(cells: Cells) -> SeriesTexts:
    assert isinstance(cells.texts, SeriesTexts)  # as every format gives them
    return cells.texts


def _typed(table: FileTable, index: int) -> pl.Series:
    cells = table.given(index)
    is_text_in_workbook = table.reading.format == "xlsx" and not cells.stored.any()
    if not table.is_handwritten or is_text_in_workbook:
        return _texts(cells).series if cells.source is None else cells.source
    try:
        # An ID or a price may look like 202401.
        are_digits = all(text.removesuffix(".0").isdigit() for text in cells.sample)
        kind = "number" if are_digits else table.guess_type(index)
        column = table.column(index, None if kind == "time" else kind)  # as strictly as a fit
    except FitlineError:
        column = None
    if isinstance(column, Times):
        is_lossless = _are_only_times(column, cells)
    else:
        is_lossless = column is not None and column.type == "number" and _are_bare(table, cells)
    if is_lossless and isinstance(column, Numbers | Times) and not column.missing().all():
        return pl.Series(column.values, nan_to_null=True)
    return _texts(cells).trimmed.replace("", None)


def _are_only_times(column: Times, cells: Cells) -> bool:
    """Whether they keep all of their text. A part called 4010-01 is no month."""
    if as_written(column, cells) is not column:
        return False
    if cells.values is not None:
        return True
    years = column.values[~column.missing()].astype("M8[Y]").astype(np.int64) + 1970
    is_near = ((years >= YEARS[0]) & (years <= YEARS[1])).all()
    return bool(is_near) and not cells.texts.matches(_MORE_THAN_MICROSECONDS).any()


def _are_bare(table: FileTable, cells: Cells) -> bool:
    """Whether text that reads as numbers says no more than they do."""
    if cells.values is not None:
        return True
    mark = "." if table.reading.delimiter == "," else table.decimal_marks.usual()
    is_bare = cells.texts.matches(f"{PLAIN_WITH[mark]}|{_NO_NUMBER}") & ~cells.texts.matches(
        f"{_CODE}|{_MORE_THAN_FLOAT64}"
    )
    return bool((is_bare | cells.stored).all()) and not _are_versions(cells)


def _are_versions(cells: Cells) -> bool:
    """As 1.9 beside 1.10. Numbers either all keep their last zeros, or all drop them."""
    is_version = rf"[0-9]+\.(?:0|[1-9][0-9]*)|{_NO_NUMBER}"
    if not all(re.fullmatch(is_version, text) for text in cells.sample):
        return False
    short, long = (cells.texts.matches(rf"[0-9]+\.[1-9]{end}").any() for end in ("", "[0-9]*0"))
    return bool(short and long and cells.texts.matches(is_version).all())


def _with_offsets(cells: Cells) -> pl.Series:
    assert cells.values is not None
    assert cells.local_times
    local = pl.Series(cells.local_times())
    minutes = (local - pl.Series(cells.values)).dt.total_minutes()
    offsets = {
        m: f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}"
        for m in minutes.unique().drop_nulls()
    }
    return SeriesTexts(local).trimmed + minutes.replace_strict(offsets, return_dtype=pl.String)


def _given_texts(table: FileTable, index: int, mark: Mark) -> pl.Series:
    cells = table.given(index)
    if cells.values is not None and _texts(cells).series.dtype.is_numeric():
        series = _texts(cells).series
        is_whole = table.is_handwritten and (np.abs(cells.values[~cells.empty]) < 2**53).all()
        if is_whole and not (cells.values[~cells.empty] % 1).any():  # a workbook has only floats
            return series.cast(pl.Int64)
        return _number_texts(series, mark)
    if table.is_plain_numbers(index) and not cells.stored.any():
        return _texts(cells).series
    texts = _texts(cells).trimmed
    if cells.local_times:
        texts = _with_offsets(cells)
    if cells.source is not None and cells.text(0) == NOT_PLAIN:
        texts = pl.Series(map(_as_json, cells.source.to_list()), dtype=pl.String)
    if cells.values is None and cells.stored.any():
        texts = _with_mark(texts, mark).zip_with(pl.Series(cells.stored), texts)
    return _defused(texts).replace("", None)


def _as_json(cell: object) -> str:
    if isinstance(cell, bytes | str):
        return _as_word(cell)
    return "" if cell is None else json.dumps(cell, ensure_ascii=False, default=_as_word)


def _as_word(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _number_texts(numbers: pl.Series, mark: Mark) -> pl.Series:
    """polars writes most columns itself, which is faster."""
    values = numbers.cast(pl.Float64).to_numpy()
    with np.errstate(over="ignore"):
        short = values[values.round(3) == values]
        is_in_doubt = (short.round(2) != short).any()
    if not is_in_doubt and np.count_nonzero(np.isnan(values)) == numbers.null_count():
        return numbers
    return _with_mark(SeriesTexts(numbers).trimmed, mark).replace("", None)


def _with_mark(numbers: pl.Series, mark: Mark) -> pl.Series:
    # One more zero keeps 1.234 from being read as a thousand.
    return numbers.str.replace(_LIKE_THOUSANDS, "${1}0").str.replace(".", mark, literal=True)


def _defused(texts: pl.Series) -> pl.Series:
    signed = texts.str.contains(FORMULA).arg_true()
    risky = signed.filter(~texts.gather(signed).str.contains(f"^(?:{HARMLESS})$"))
    if risky.is_empty():
        return texts
    return texts.clone().scatter(risky, texts.gather(risky).str.replace_all(FORMULA, "${1}'${2}"))
