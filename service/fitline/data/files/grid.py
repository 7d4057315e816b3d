"""What every format yields: names, columns of cells, and the line that each row came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.data.files.cells.column import Cells
from fitline.data.files.options import FileFormat
from fitline.solver.arrays import Indices


@dataclass(frozen=True)
class Reading:
    """How a file was read."""

    format: FileFormat
    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    skipped_lines: tuple[int, ...] = ()  # titles and comments; empty lines are not listed


@dataclass(frozen=True)
class Grid:
    names: Sequence[str] | None  # one a column, empty where the header leaves it out
    columns: Sequence[Cells]
    lines: Indices
    reading: Reading


def tidy_grid(
    header: Sequence[str] | None, columns: Sequence[Cells], lines: Indices, reading: Reading
) -> Grid:
    """A grid without the empty rows and the nameless empty columns that people leave for looks."""
    if all(cells.plain_numbers is None for cells in columns):
        empty = np.logical_and.reduce([cells.empty() for cells in columns])
        if empty.any():
            columns, lines = [cells.keep(~empty) for cells in columns], lines[~empty]

    names = [*(header or ()), *[""] * len(columns)]
    used = [
        index
        for index, cells in enumerate(columns)
        if names[index] or (len(cells) and cells.text(0)) or not cells.empty().all()
    ]
    if header is None:  # columns are known by position, so an inner one must keep its place
        return Grid(None, columns[used[0] : used[-1] + 1] if used else [], lines, reading)
    return Grid([names[i] for i in used], [columns[i] for i in used], lines, reading)
