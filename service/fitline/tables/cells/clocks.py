"""Times as the clock on the wall showed them, which is what a month, a weekday or an hour is of."""

import re

import numpy as np

from fitline.tables.cells.column import Cells
from fitline.tables.cells.moments import offset_seconds
from fitline.tables.cells.shapes import Block, read_by_shape
from fitline.tables.columns import Clocks, Instants, Times

_WITH_OFFSET = re.compile(
    r".*?(?::00|T0+|0{10})(?:[.,]0+)?(?: ?[ap]m)? ?(?:UTC|GMT)?(?P<zone>[+-]00(?::?00)?)(?: .*)?",
    re.I | re.A,
)


def as_written(times: Times, cells: Cells) -> Times:
    """`times` are what the cells were read as. They stay as they are if they were all in UTC."""
    local = _local_times(times.values, cells)
    is_shifted = (local != times.values) & ~(missing := times.missing())
    is_local = is_shifted | bool(cells.local_times)  # London's winter is local too
    return Clocks(np.where(missing, times.values, local), is_local) if is_local.any() else times


def _local_times(instants: Instants, cells: Cells) -> Instants:
    if cells.values is not None:
        return cells.local_times().astype("M8[us]") if cells.local_times else instants
    ahead = np.zeros(len(cells), np.int64)

    def read(block: Block) -> None:
        ahead[block.rows] = offset_seconds(block, "zone")[0]

    read_by_shape(cells.texts, _WITH_OFFSET, read)
    return np.asarray(instants + ahead.view("m8[s]"))
