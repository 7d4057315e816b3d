"""Refusing a totals row, which would pass for one more observation and pull the fit to itself.

A label alone proves nothing, since a company may be called Total: the numbers must add up too.
"""

import numpy as np

from fitline.errors import UnreadableTableError, excerpt
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.files.arrow import matches
from fitline.tables.files.cells.column import Cells
from fitline.tables.files.stated import close, number_columns, rounding
from fitline.tables.files.table import FileTable

_SUM_WORDS = (
    "totals?|sub-? ?totals?|sum|summe|gesamt|gesamtsumme|gesamtergebnis|insgesamt|zwischensumme"
    "|totale|totaal|totalt|somme|suma|soma|summa|razem|итого|всего|合计|总计|小计|合計|総計|합계"
)
_MEAN_WORDS = "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|平均"
_SUM_LABEL = f"(?i:(?:.*[ (])?(?:{_SUM_WORDS}|all|overall)(?:[ :.()].*)?)"
_MEAN_LABEL = f"(?i:(?:.*[ (])?(?:{_MEAN_WORDS})(?:[ :.()].*)?)"
_BARE_LABEL = f"(?i:(?:grand )?(?:{_SUM_WORDS}|{_MEAN_WORDS}) ?:?)"
_UNMISTAKABLE_LABEL = "(?i:grand total:?|totals? ?:)"

_EXACT = 1e-6
_FEWEST_ADDENDS = 6  # without a label; 1, 2, 3, 4, 10 is honest
_FEWEST_UNNAMED_ADDENDS = 3  # where every other row has a name
_MANY_ADDENDS = 12  # no honest series ends in the sum of so many


@np.errstate(over="ignore", invalid="ignore")  # a sum that overflows matches nothing
def refuse_totals(table: FileTable) -> None:
    for index, cells in enumerate(table.cells):
        if cells.plain_numbers is None and len(rows := _labelled_totals(table, index)):
            row = int(rows[0])
            pointer, words = table.place(row, index)
            raise UnreadableTableError(
                f"At {words}, {excerpt(cells.text(row))} marks a totals row, which is not an "
                "observation. Delete that row.",
                pointer,
            )
    for figure in ("sum", "mean"):
        if (summed := _column_that_last_row_states(table, figure)) is not None:
            pointer, words = table.place(table.n_rows - 1, summed)
            raise UnreadableTableError(
                f"At {words}, the last row is the {figure} of the rows above, as in a totals row. "
                "Delete that row, or move it up if it is an observation.",
                pointer,
            )


def _labelled_totals(table: FileTable, index: int) -> Indices:
    texts = table.cells[index].texts
    labelled = matches(texts, f"{_SUM_LABEL}|{_MEAN_LABEL}")
    rows = np.flatnonzero(labelled)
    if not len(rows):
        return rows
    labels = texts.filter(labelled)
    # Among numbers or dates, the word cannot be a name.
    is_text = table.guess_type(index) == "category"
    if (certain := matches(labels, _UNMISTAKABLE_LABEL if is_text else _BARE_LABEL)).any():
        return rows[certain]

    is_mean = matches(labels, _MEAN_LABEL)
    columns = [(table.cells[at], values) for at, values in number_columns(table)]
    blocks = np.searchsorted(rows, np.arange(table.n_rows))  # each ends in a labelled row
    subtotals = _add_up(columns, labelled, blocks, np.arange(len(rows)), is_mean)
    if 2 * subtotals.sum() > len(rows):  # among many honest rows, a few add up by chance
        return rows[subtotals]
    whole = np.zeros_like(blocks)
    totals = _add_up(columns, labelled, whole, np.zeros_like(rows), is_mean)
    # The last label may total a table in which the other labels are honest names.
    only_last = np.arange(table.n_rows) == rows[-1]
    totals[-1:] |= _add_up(columns, only_last, whole, whole[:1], is_mean[-1:])
    # Totals stand first, last, or in a run of summary rows that reaches the end.
    at_edge = (rows == 0) | (rows == np.arange(table.n_rows - len(rows), table.n_rows))
    return rows[totals] if len(rows) == 1 else rows[totals & at_edge]


def _add_up(
    columns: list[tuple[Cells, Floats]],
    labelled: Mask,
    blocks: Indices,
    summarised: Indices,
    is_mean: Mask,
) -> Mask:
    """Which labelled rows hold the sum or the mean of the block that each would summarise."""
    convincing = np.zeros(len(summarised), bool)
    agreeing, differing = convincing.copy(), convincing.copy()
    for cells, values in columns:
        counted = ~labelled & ~np.isnan(values)
        addends = np.where(counted, values, 0)
        sums, counts, nonzero = (
            np.bincount(blocks, weights)[summarised] for weights in (addends, counted, addends != 0)
        )
        stated = values[labelled]
        expected = np.where(is_mean, sums / np.maximum(counts, 1), sums)
        agrees = (nonzero >= 2) & close(stated, expected, rounding(cells, labelled))
        # One column is enough, unless it is as short as 1 + 2 = 3; any year is near the mean year.
        convincing |= close(stated, expected) & (nonzero >= 3) & ~is_mean
        agreeing |= agrees
        differing |= ~agrees & ~np.isnan(stated)
    return convincing | (agreeing & ~differing)


def _column_that_last_row_states(table: FileTable, figure: str) -> int | None:
    """A column whose sum or mean is in the last row, if every number in that row is such."""
    gaps = [index for index, cells in enumerate(table.cells) if _is_empty_only_last(cells)]
    lacks_label = any(table.guess_type(index) == "category" for index in gaps)
    if figure == "mean" and not lacks_label:
        return None  # an ordinary row may well lie at the centre
    addends: dict[int, Floats] = {}
    for index, values in number_columns(table):
        if np.isnan(values[-1]):
            continue
        above = values[:-1][~np.isnan(values[:-1])]
        if np.count_nonzero(above) < (_FEWEST_UNNAMED_ADDENDS if lacks_label else _FEWEST_ADDENDS):
            return None
        tolerance: Floats | float = _EXACT
        if lacks_label:
            tolerance = rounding(table.cells[index], np.arange(table.n_rows) == table.n_rows - 1)
        if not close(values[-1:], above.sum() if figure == "sum" else above.mean(), tolerance)[0]:
            return None
        # Values on both sides of zero, such as -2, -1, 1, 2, 0, add up to zero by design.
        if values[-1]:
            addends[index] = above
    if figure == "mean" and len(addends) < 2:
        return None
    is_convincing = addends and (gaps or _is_beyond_chance(list(addends.values())))
    return min(addends) if is_convincing else None


def _is_empty_only_last(cells: Cells) -> bool:
    """Unlike a column of notes, whose empty cell says nothing about its row."""
    if cells.text(len(cells) - 1):
        return False
    return bool(np.count_nonzero(cells.empty()) <= 1 + len(cells) // 10)


def _is_beyond_chance(columns: list[Floats]) -> bool:
    """Where one column adds up by chance, so does any column proportional to it."""
    first, *others = (values / values.sum() for values in columns)
    return any(
        len(shares) >= _MANY_ADDENDS
        or len(shares) != len(first)
        or not np.allclose(shares, first, rtol=_EXACT, atol=0)
        for shares in others
    )
