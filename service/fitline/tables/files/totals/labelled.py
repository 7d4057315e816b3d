"""Rows whose label says which figure of the other rows they may be."""

import re
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from fitline.solver.arrays import Indices
from fitline.tables.cells.spelling import is_number
from fitline.tables.files.table import FileTable
from fitline.tables.files.totals.figures import (
    CLOSING_ROWS,
    LABELS,
    MOST_KEYS,
    MOST_LEVELS,
    MOST_TRIED,
    SOME_ADDENDS,
    counts_again,
    end_rows,
    number_columns,
    refuse_row,
    states,
)

ANY_LABEL = "|".join(LABELS.values())
# Too many honest rows are called N for it to set a row apart, as the labels above do.
_COUNT = re.compile(r"(?:n|count|anzahl|nombre|obs\w*)[ :.=]*", re.I)
_MARGIN = r"(?i:all|\(all\)|grand total|gesamtergebnis|total général)"  # as pivot tables name it
_FAR_BEYOND = 1.25
LEAST_SHARE = 0.9  # of the sum of the others, in a row that is called a total


def labelled_rows(table: FileTable, pattern: str) -> Iterator[tuple[int, Indices]]:
    """In each column that has any."""
    for index in range(len(table.names)):
        cells = table.given(index)
        may_label = cells.values is None and (
            table.is_text(index) or any(map(_is_label, cells.texts.some(end_rows(table))))
        )
        if may_label and len(rows := np.flatnonzero(cells.texts.matches(pattern))):
            yield index, rows


def _is_label(text: str) -> bool:
    return not is_number(text) and re.fullmatch(ANY_LABEL, text) is not None


def check_labelled(table: FileTable, index: int, labelled: Indices) -> None:
    if _is_a_side_note(table, index):
        return
    _check_set_apart(table, index, labelled)
    plain = np.delete(np.arange(table.n_rows), labelled)
    labels = table.given(index).texts.take(labelled)
    by_figure = {
        figure: labelled[labels.matches(pattern)][-MOST_TRIED:].tolist()
        for figure, pattern in LABELS.items()
    }
    # The remedy leaves out the rows from the one that is refused, so that must be the first.
    found = (_first_stating(table, *each, labelled, plain) for each in by_figure.items())
    if first := min(filter(None, found), default=None, key=itemgetter(0)):
        row, figure, is_one_of_many = first
        if len(plain) and row < plain[0] and not is_one_of_many:
            refuse_row(table, 0, index, "statistics" if row else figure, n_on_top=int(plain[0]))
        refuse_row(table, row, index, figure, is_one_of_many)
    for row in {0, table.n_rows - 1}.intersection(by_figure["sum"]):
        _check_grand_total(table, row, index, plain)
    if labelled[labels.matches(_MARGIN)].tolist() == [table.n_rows - 1]:
        _check_margin(table, index)


def _first_stating(
    table: FileTable, figure: str, rows: list[int], labelled: Indices, plain: Indices
) -> tuple[int, str | None, bool] | None:
    """Of some rows that are called that figure: where the table ends, why, and if it goes on."""
    closing, found = [row for row in rows if row >= table.n_rows - CLOSING_ROWS], []
    rows = rows if figure in ("sum", "mean") else closing
    for row in rows:
        end = plain[plain < row].max(initial=-1) + 1
        group = np.arange(labelled[labelled < end].max(initial=-1) + 1, end)
        if states(table, row, figure, plain) or states(table, row, figure, group):
            found.append(row)
    if 2 * len(found) > len(rows):  # among many honest rows, a few add up by chance
        return found[0], figure, found[-1] - found[0] >= len(found)
    # The last label may total a table in which the others are honest names.
    if figure == "sum" and rows and states(table, rows[-1], figure, np.arange(rows[-1])):
        return rows[-1], figure, False
    return None


def check_count(table: FileTable) -> None:
    """Such a row often heads a block of statistics, whose other figures it would then upset."""
    rows = end_rows(table)[1:]
    for index in range(len(table.names))[:MOST_KEYS]:
        cells = table.given(index)
        texts = cells.texts.some(end_rows(table))[1:] if cells.values is None else []
        for row in (row for row, text in zip(rows, texts, strict=False) if _COUNT.fullmatch(text)):
            stated = [v[row] == np.isfinite(v[:row]).sum() for _, v in number_columns(table, row)]
            if row > 2 and stated and all(stated):
                refuse_row(table, row, index, "count")


def _check_margin(table: FileTable, index: int) -> None:
    """It is of rows that the file lacks. A mean lies among the others, and a count far beyond."""
    last = table.n_rows - 1
    for _, values in number_columns(table, last) if last > 1 else ():
        low, high = np.fmin.reduce(values[:last]), np.fmax.reduce(values[:last])
        if low <= values[last] <= high or abs(values[last]) > _FAR_BEYOND * max(high, -low):
            refuse_row(table, last, index, "overall figures")


def _check_grand_total(table: FileTable, row: int, index: int, others: Indices) -> None:
    """One that is not just the sum of the others, as where subtotals are named as their groups."""
    times = range(2, min(len(others) // 2, MOST_LEVELS) + 1)
    if times and counts_again(table, others, np.array([row]), times):
        refuse_row(table, row, index, "sum", is_one_of_many=True)
    if _outweighs(table, row, others):
        refuse_row(table, row, index, "sum")


def _is_a_side_note(table: FileTable, index: int) -> bool:
    """As in "slope, 2.0" beside the table: the next column is filled only where this one is."""
    if not 0 < index < len(table.names) - 1:
        return False
    unlabelled = table.given(index).empty
    return bool(unlabelled.any() and table.given(index + 1).empty[unlabelled].all())


def _outweighs(table: FileTable, row: int, others: Indices) -> bool:
    """A published total also counts rows that were left out, and is not rounded as they are."""
    for _, values in number_columns(table, row):
        known = values[others][~np.isnan(values[others])]
        has_addends = np.count_nonzero(known) >= SOME_ADDENDS and known.min() >= 0
        if has_addends and values[row] >= LEAST_SHARE * known.sum():
            return True
    return False


def _check_set_apart(table: FileTable, index: int, labelled: Indices) -> None:
    """Results that no sum explains still stand below the table's first empty row, or a heading."""
    gaps = table.empty_lines[table.empty_lines > table.line(0)]
    for row in labelled[labelled >= max(table.n_rows - CLOSING_ROWS, 2)].tolist():
        if len(gaps) and table.line(row - 2) < gaps[0] < table.line(row):
            is_headed = bool(table.line(row - 1) > gaps[0])
            if not is_headed or not any(number_columns(table, row - 1)):
                refuse_row(table, row - is_headed, index, None)
