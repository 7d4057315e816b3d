"""One small table in many forms, and short ways to read them."""

import io

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fitline.errors import UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.options import ReadOptions
from fitline.tables.files.reader import read_table

CLEAN = """\
sold,town,área,price
2024-01-31,Zürich,50.5,210000
2024-02-01,São Paulo,80.25,-340
2024-03-15,Zürich,120,1250.5
"""
CONTENT = {
    "sold": ["2024-01-31", "2024-02-01", "2024-03-15"],
    "town": ["Zürich", "São Paulo", "Zürich"],
    "área": [50.5, 80.25, 120],
    "price": [210000, -340, 1250.5],
}


def read(data, limits=None, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_table(data, ReadOptions(**options), limits or Limits())


def values(table, index):
    """A column as plain values, with None where missing."""
    kind = table.guess_type(index)
    column = table.column(index, kind if kind == "category" else None)
    if column.type == "category":
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    if column.type == "time":
        return [None if np.isnat(t) else np.datetime_as_string(t, "auto") for t in column.values]
    return [None if np.isnan(number) else number for number in column.values.tolist()]


def content(data, **options):
    table = read(data, **options)
    return {name: values(table, index) for index, name in enumerate(table.names)}


def with_column(cells, delimiter=","):
    """A file whose second column, v, holds these cells."""
    rows = [f'r{index}{delimiter}"{cell}"' for index, cell in enumerate(cells)]
    return "\n".join([f"id{delimiter}v", *rows])


def refusal(data, **options):
    with pytest.raises(UnreadableTableError) as caught:
        content(data, **options)
    return caught.value


def assert_mentions(error, *phrases):
    assert [phrase for phrase in phrases if phrase not in error.detail] == [], error.detail


def xlsx(**sheets):
    """A workbook with a sheet for each argument: a list of rows, or cells by their address."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        if isinstance(rows, dict):
            for address, value in rows.items():
                sheet[address] = value
        else:
            for row in rows:
                sheet.append(row)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()
