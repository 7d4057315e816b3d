"""Rows that only their numbers, or a missing key, show to be totals."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.ranges import all_finite
from fitline.tables.cells.spelling import MISSING
from fitline.tables.files.table import FileTable
from fitline.tables.files.totals.figures import (
    BY_CHANCE,
    MANY_ADDENDS,
    MOST_KEYS,
    MOST_LEVELS,
    MOST_TRIED,
    ROUNDED,
    SOME_ADDENDS,
    counts_again,
    end_rows,
    number_columns,
    refuse_row,
    rounding,
    states,
)

_MOST_ROWS, _MOST_COLUMNS = 10_000, 200  # beyond which reading every column costs too much
_FEW_ADDENDS = 5
_ADDENDS_ALONE = 4  # for each subtotal, where only one column adds up
_MOST_KEYLESS = 0.8  # beside the other rows. As many of each would match wherever values are alike


def check_subtotals(table: FileTable) -> None:
    """Whatever they are called, each is the sum of the rows between it and the next."""
    most = _MOST_COLUMNS if table.n_rows <= _MOST_ROWS else MOST_KEYS
    columns, every = dict(islice(number_columns(table, None), most)), range(table.n_rows)
    for step in 1, -1:  # they stand below their groups, or above them
        heads = {at: np.nan_to_num(own[::step][:_MOST_ROWS]) for at, own in columns.items()}
        for index, rows in _subtotals(heads):
            refuse_row(
                table, min(every[::step][row] for row in rows), index, "sum", is_one_of_many=True
            )


def _subtotals(heads: dict[int, Floats]) -> Iterator[tuple[int, Indices]]:
    """The columns in which some rows plainly add up those since the last such row."""
    for index, values in heads.items():
        if len(rows := _running_sums(values)) < 2:
            continue
        every = np.array([own[: rows[-1] + 1] for own in heads.values()])
        doubled = np.add.reduceat(every, np.append(0, rows[:-1] + 1), axis=1)
        adds_up = (np.abs(doubled / every[:, rows] - 2) <= ROUNDED).all(axis=1)
        n_addends = np.count_nonzero(values[: rows[-1] + 1]) - len(rows)
        # Where one column adds up by chance, so does any column proportional to it.
        shares = every[adds_up] / every[adds_up, -1:]
        has_witness = n_addends >= SOME_ADDENDS and not np.allclose(shares, shares[:1], ROUNDED)
        if has_witness or (len(rows) > 2 and n_addends >= _ADDENDS_ALONE * len(rows)):
            yield index, rows


def _running_sums(values: Floats) -> Indices:
    """The first few rows that are the sum of those since the last such row, and exceed each."""
    rows = [-1]
    while len(rows) <= MOST_TRIED and len(rest := values[rows[-1] + 1 :]) > 2:
        sizes = np.abs(rest)
        is_sum = np.abs(rest[:-1].cumsum() - rest[1:]) <= ROUNDED * sizes[1:]
        is_sum &= sizes[1:] > (1 + ROUNDED) * np.maximum.accumulate(sizes[:-1])
        if not is_sum.any():
            break
        rows.append(rows[-1] + 2 + int(is_sum.argmax()))
    return np.array(rows[1:], np.intp)


def check_rollup(table: FileTable) -> None:
    """SQL's subtotals have no key. In any order, one of them is most often at an end."""
    for index in range(len(table.names))[:MOST_KEYS]:
        cells = table.given(index)
        first, *_, last = cells.texts.some(end_rows(table))
        if any(re.fullmatch(MISSING, text) for text in (first, last)):
            keyless, keyed = np.flatnonzero(cells.missing), np.flatnonzero(~cells.missing)
            is_minority = 1 < len(keyless) <= _MOST_KEYLESS * len(keyed)
            if is_minority and counts_again(table, keyless, keyed, range(1, MOST_LEVELS + 1)):
                refuse_row(table, int(keyless[-1]), index, "sum", is_one_of_many=True)


def check_end_row(table: FileTable, row: int) -> None:
    """With no label to go by, more must add up."""
    columns = range(len(table.names))
    gaps = [index for index in columns if row and _is_empty_only_last(table, index)]
    nameless = row > 2 and any(map(table.is_text, gaps))
    several = nameless and len(list(number_columns(table, row))) > 1
    if several and states(table, row, "mean", np.arange(row)):
        refuse_row(table, row, gaps[0], "mean")
    is_small = table.n_rows <= _MOST_ROWS and len(columns) <= _MOST_COLUMNS
    is_named = is_small and any(_has_own_name(table, row, at) for at in columns)
    shares, all_add_up = [], True
    for index, values in number_columns(table, row):
        tolerance = min(rounding(table, row, index), BY_CHANCE) if nameless else 1e-6
        total = (values.sum() if all_finite(values) else np.nansum(values)) - values[row]
        if not abs(total - values[row]) <= tolerance * abs(values[row]):
            if not is_named:
                return
            all_add_up = False  # a named total may have a year, a code or a rate
        elif values[row]:  # -2, -1, 1, 2, 0 add up to zero by design
            shares.append((index, np.nan_to_num(np.delete(values, row)) / values[row]))
    if not all_add_up:  # among many columns, some with both signs add up by chance
        shares = [(index, share) for index, share in shares if share.min() >= 0]
    n_addends = min((np.count_nonzero(share) for _, share in shares), default=0)
    # Where one column adds up by chance, so does any column proportional to it.
    second_witness = any(
        n_addends >= MANY_ADDENDS or not np.allclose(other, shares[0][1]) for _, other in shares[1:]
    )
    if all_add_up and (nameless or (is_named and second_witness)):
        is_total = n_addends >= 3
    else:  # 1, 2, 3, 4, 10 is honest
        is_total = n_addends >= SOME_ADDENDS and (second_witness or (bool(gaps) and all_add_up))
        is_total |= n_addends >= _FEW_ADDENDS and second_witness and all_add_up
    if is_total or (is_named and n_addends >= MANY_ADDENDS and shares[0][1].min() >= 0):
        refuse_row(table, row, shares[0][0], "sum")


def _has_own_name(table: FileTable, row: int, index: int) -> bool:
    """Unlike S5 below S1 to S4."""
    if not table.is_text(index):
        return False
    names = table.given(index).texts.replace(dict.fromkeys("0123456789", ""))
    name = names.some([row])[0]
    return bool(name) and int(names.among([name]).sum()) == 1


def _is_empty_only_last(table: FileTable, index: int) -> bool:
    """Unlike a column of notes, whose empty cell says nothing about its row."""
    cells = table.given(index)
    return not cells.text(len(cells) - 1) and int(cells.empty.sum()) <= 1 + len(cells) // 10
