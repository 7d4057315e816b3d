"""A user's table as CSV, with our answers appended."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence

from fitline.solver.arrays import Floats
from fitline.tables.files.cells.column import Cells
from fitline.tables.files.cells.spelling import Mark
from fitline.tables.files.formulas import defuse
from fitline.tables.files.table import FileTable
from fitline.tables.names import name_key

_BATCH_ROWS = 20_000
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def append_columns(table: FileTable, columns: Mapping[str, Floats]) -> bytes:
    """UTF-8, with the delimiter and the decimal mark that the user's spreadsheet wrote."""
    mark = table.decimal_marks.usual()
    delimiter = table.reading.delimiter
    if delimiter not in (",", ";", "\t"):
        delimiter = ";" if mark == "," else ","

    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter)
    writer.writerow(map(defuse, _names_without_clashes(table.names, columns)))
    for start in range(0, table.n_rows, _BATCH_ROWS):
        stop = start + _BATCH_ROWS
        given = [_given_texts(cells, start, stop, mark) for cells in table.cells]
        answers = [_answer_texts(values[start:stop], mark) for values in columns.values()]
        writer.writerows(zip(*given, *answers, strict=True))
    text = output.getvalue()
    # Without a byte order mark, Excel takes UTF-8 for the local code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _names_without_clashes(given: Sequence[str], appended: Iterable[str]) -> list[str]:
    names = list(given)
    taken = set(map(name_key, names))
    for wanted in appended:
        name, number = wanted, 1
        while name_key(name) in taken:
            number += 1
            name = f"{wanted}_{number}"
        taken.add(name_key(name))
        names.append(name)
    return names


def _given_texts(cells: Cells, start: int, stop: int, mark: Mark) -> list[str]:
    texts = cells.slice(start, stop)
    if mark == "," and cells.stored.any():
        pairs = zip(texts, cells.stored[start:stop], strict=True)
        texts = [_with_mark(text, mark) if stored else text for text, stored in pairs]
    return texts if cells.plain_numbers is not None else list(map(defuse, texts))


def _answer_texts(values: Floats, mark: Mark) -> list[str]:
    return [_with_mark(repr(x), mark) if math.isfinite(x) else "" for x in values.tolist()]


def _with_mark(number: str, mark: Mark) -> str:
    # One more zero keeps 1.234 from being read as a thousand.
    return (f"{number}0" if _LIKE_THOUSANDS.fullmatch(number) else number).replace(".", mark)
