"""What every format yields: names, columns of cells, and the line that each row came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.cells.column import Cells
from fitline.tables.files.layout import Layout
from fitline.tables.files.options import FileFormat


@dataclass(frozen=True)
class Reading:
    """How a file was read."""

    format: FileFormat
    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    skipped_lines: tuple[int, ...] = ()  # titles, comments and the like, but not empty lines
    sheets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Grid:
    names: Sequence[str] | None  # one a column, empty where the header leaves it out
    columns: Sequence[Cells]
    lines: Sequence[int] | Indices
    reading: Reading
    empty_lines: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # inner, left out
    rowlike_titles: Sequence[int] = ()  # lines above the header that could have been rows
    matrix: Floats | None = None  # as a Table has these
    ranges: Floats | None = None
    row_numbers: Sequence[Any] = ()  # polars series, only to be written out again


def tidy_grid(
    layout: Layout,
    columns: Sequence[Cells],
    lines: Sequence[int] | Indices,
    reading: Reading,
    last_row_counts: bool = False,
) -> Grid:
    """A grid without the empty rows and the nameless empty columns that people leave for looks."""
    header = layout.names
    names = [*(header or ()), *[""] * len(columns)]
    used = [i for i, c in enumerate(columns) if names[i] or c.sample or not c.empty.all()]
    if header is None and used:  # columns are known by position, so an inner one keeps its place
        used = list(range(used[0], used[-1] + 1))
    columns = [columns[index] for index in used]

    empty_lines = np.empty(0, np.intp)
    if (empty := _empty_rows(columns, len(lines))).any():
        trailing = np.logical_and.accumulate(empty[::-1])[::-1]
        if len(columns) == 1:  # its empty row is a missing cell, which must keep its place
            empty = np.zeros_like(empty) if last_row_counts else trailing
        kept = np.flatnonzero(~empty)
        lines = np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.array(lines)
        empty_lines = lines[empty & ~trailing]
        columns, lines = [cells.take(kept) for cells in columns], lines[kept]
    shown = None if header is None else [names[index] for index in used]
    return Grid(shown, columns, lines, reading, empty_lines, layout.rowlike_titles(len(columns)))


def _empty_rows(columns: Sequence[Cells], n_rows: int) -> Mask:
    empty = np.ones(n_rows, bool)
    for cells in reversed(columns):
        empty &= cells.empty
        if not empty.any():
            break
    return empty
