"""Rows in blocks that stay in cache between the steps of a pass."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeVar

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.cores import in_parts, map_shared

_Result = TypeVar("_Result")

RUN = 256  # rows, of which a block is a whole number
LONG_ROW = 128
_FEWEST_ROWS, _MOST_ROWS = 1024, 65_536  # in a block
# Between short blocks, threads spend their time handing over Python's lock. But a block's buffers
# are fresh memory, which is slow until it is used again.
_FEWEST_CELLS, _MOST_CELLS, _FEWEST_BLOCKS = 40_960, 163_840, 8


def row_blocks(n_rows: int, n_terms: int) -> Iterator[slice]:
    cells = min(max(n_rows * n_terms // _FEWEST_BLOCKS, _FEWEST_CELLS), _MOST_CELLS)
    step = min(max(cells // n_terms // RUN * RUN, _FEWEST_ROWS), _MOST_ROWS)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def map_blocks(work: Callable[[slice], _Result], n_rows: int, n_terms: int) -> list[_Result]:
    """Over the `row_blocks`, shared among the cores."""
    return map_slices(work, list(row_blocks(n_rows, n_terms)), n_terms)


def map_slices(
    work: Callable[[slice], _Result], blocks: list[slice], n_terms: int
) -> list[_Result]:
    """`n_terms` says what a row costs: as much as so many columns would."""
    return map_shared(work, blocks, blocks[0].stop * n_terms if blocks else 0)


def sum_slices(work: Callable[[slice], Floats], blocks: list[slice], n_terms: int) -> Floats:
    """As `map_slices`, but the results are added up as they come."""

    def of_part(some: slice) -> Floats:
        return reduce(np.add, map(work, blocks[some]))

    return reduce(np.add, in_parts(of_part, len(blocks), blocks[0].stop * n_terms))


def fill_blocks(work: Callable[[slice], Floats], n_rows: int, n_terms: int) -> Floats:
    """A value for each row."""
    if n_rows <= _FEWEST_ROWS:
        return work(slice(n_rows))
    values = np.empty(n_rows)
    map_blocks(lambda rows: np.copyto(values[rows], work(rows)), n_rows, n_terms)
    return values


def less_row(block: Floats, row: Floats, out: Floats | None = None) -> Floats:
    """block - row. NumPy is slow over short rows, so whole runs of them are laid end to end."""
    out = np.empty_like(block) if out is None else out
    if len(block) % RUN or len(row) >= LONG_ROW or not block.flags.c_contiguous:
        return np.subtract(block, row, out=out)
    runs = row[None].repeat(RUN, axis=0).ravel()
    np.subtract(block.reshape(-1, len(runs)), runs, out=out.reshape(-1, len(runs)))
    return out
