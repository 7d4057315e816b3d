"""Refusing a totals row, which would pass for one more observation and pull the fit to itself.

A label proves nothing, since a company may be called Total. It only says which sum to try.
"""

from typing import NoReturn

import numpy as np

from fitline.errors import UnreadableTableError
from fitline.tables.files.table import FileTable
from fitline.tables.files.totals.blocks import check_blocks
from fitline.tables.files.totals.figures import CLOSING_ROWS, LABELS, number_columns
from fitline.tables.files.totals.labelled import (
    ANY_LABEL,
    LEAST_SHARE,
    check_count,
    check_labelled,
    labelled_rows,
)
from fitline.tables.files.totals.unlabelled import (
    check_end_row,
    check_rollup,
    check_subtotals,
)

_ADDENDS_OF_A_PART = 100


@np.errstate(all="ignore")  # a figure that overflows matches nothing
def refuse_totals(table: FileTable) -> None:
    check_count(table)
    check_blocks(table)
    for index, labelled in labelled_rows(table, ANY_LABEL):
        check_labelled(table, index, labelled)
    check_subtotals(table)
    check_rollup(table)
    for row in (table.n_rows - 1, 0):
        check_end_row(table, row)


@np.errstate(all="ignore")
def refuse_totals_of_more(table: FileTable, is_last: bool) -> None:
    """For a part of a long file, which has only some of the rows that a total adds up."""
    for index, labelled in labelled_rows(table, LABELS["sum"]):
        for _, values in number_columns(table, None):
            sizes = np.abs(np.nan_to_num(values))
            row, plain = int(labelled[sizes[labelled].argmax()]), np.delete(sizes, labelled)
            if np.count_nonzero(plain) >= _ADDENDS_OF_A_PART and sizes[row] > 2 * plain.max():
                _refuse_outweighing(table, row, index, "give it another name")
    for index, values in number_columns(table, None) if is_last else ():
        sizes = np.abs(np.nan_to_num(values))
        if np.count_nonzero(sizes) <= _ADDENDS_OF_A_PART:
            continue
        # Other figures and notes may follow a total, so each closing row is tried.
        for row in range(max(table.n_rows - CLOSING_ROWS, _ADDENDS_OF_A_PART), table.n_rows):
            if sizes[row] > max(2 * sizes[:row].max(), LEAST_SHARE * sizes[:row].sum()):
                remedy = f"move it out of the last {CLOSING_ROWS} rows"
                _refuse_outweighing(table, row, index, remedy)


def _refuse_outweighing(table: FileTable, row: int, index: int, remedy: str) -> NoReturn:
    pointer, words = table.place(row, index)
    raise UnreadableTableError(
        f"At {words}, the row far outweighs the others, as a totals row does. Delete it, with any "
        f"subtotals and closing figures. If it is an observation, {remedy}.",
        pointer,
    )
