"""Whether a row states a figure of some others, and its refusal if so."""

import re
from collections.abc import Callable, Iterator
from itertools import permutations
from typing import Any, NoReturn

import numpy as np

from fitline.errors import UnreadableTableError
from fitline.solver.arrays import Floats, Indices
from fitline.tables.files.table import FileTable

_SUM = (
    "(?:sub-? ?|sous-)?tot(?:als?|ale|aal|alt)|sum|(?:gesamt|zwischen)?summe|gesamt|insgesamt"
    "|(?:gesamt|teil)?ergebnis|result|somme|suma|soma|summa|razem|итого|всего|合计|总计|小计|合計"
    r"|総計|小計|합계|all|\(all\)|overall|ensemble"
)
_MEAN = (
    "mean|average|av[eg]|mittelwert|mw|durchschnitt|moyenne|promedio|m[eé]dia|gemiddelde|medel"
    "|keskiarvo|średnia|průměr|ortalama|среднее|平均值?|평균|x̄|ø|[µμ]"
)
_FIGURES: dict[str, tuple[str, Callable[[Floats], Any]]] = {
    "sum": (_SUM, np.sum),
    "mean": (_MEAN, np.mean),
    "median": ("median", np.median),
    "standard deviation": (r"s\.?d|st(?:an)?d\w*|stabw", lambda v: [v.std(), v.std(ddof=1)]),
    "standard error": (r"s\.?e|sem|err\w*", lambda v: v.std(ddof=1) / len(v) ** 0.5),
    "variance": ("var|variance", lambda v: [v.var(), v.var(ddof=1)]),
    "minimum": ("min|minimum", np.min),
    "maximum": ("max|maximum", np.max),
}
LABELS = {
    name: f"(?i:(?:.*[ (])?(?:{words})(?:[ :.()].*)?)" for name, (words, _) in _FIGURES.items()
}
LABELS["mean"] += f"|(?i:(?:grand )?(?:{_SUM}))"  # as a pivot table calls any last row
LABELS["fitted line"] = "(?i:(?:slope|gradient|steigung|(?:y-)?intercept)(?:[ :.(].*)?)"
CLOSING_ROWS = 20  # among which a block of statistics starts
MOST_TRIED = 5  # rows with one label, or columns for a fitted line
ROUNDED = 0.005  # cells shown rounded do not add up exactly
BY_CHANCE = 0.05  # one digit in one column agrees more often than this
SOME_ADDENDS, MANY_ADDENDS = 6, 12  # no honest series ends in the sum of so many
MOST_KEYS, MOST_LEVELS = 8, 4
_SUBTOTALS_ROUNDED = 1e-4


def end_rows(table: FileTable) -> list[int]:
    return [0, *range(table.n_rows)[-CLOSING_ROWS:]]


def counts_again(table: FileTable, rows: Indices, others: Indices, times: range) -> bool:
    """Whether some rows add up to a multiple of the others: one for each level of subtotals."""
    ratios, is_long = [], len(others) > 1 and len(rows) + len(others) >= MANY_ADDENDS
    totals, parts = sorted((rows, others), key=len)
    for _, values in number_columns(table, None):
        ratio = np.nansum(values[rows]) / np.nansum(values[others])
        is_greater = np.fmax.reduce(values[totals]) > np.fmax.reduce(values[parts])
        if is_greater and np.fmin.reduce(values) >= 0:
            ratios += [whole for whole in times if abs(ratio / whole - 1) < _SUBTOTALS_ROUNDED]
    return any(ratios.count(whole) > (not is_long) for whole in times)


def states(table: FileTable, row: int, figure: str, others: Indices) -> bool:
    """Whether a row's numbers are that figure of the other rows."""
    if figure == "fitted line":
        return _states_a_line(table, row, others)
    chance = 1.0
    for index, values in number_columns(table, row):
        known = values[others][~np.isnan(values[others])]
        if np.count_nonzero(known) < 2:
            continue
        error = np.abs(np.array(_FIGURES[figure][1](known)) / values[row] - 1).min()
        if figure == "sum" and error <= ROUNDED and np.count_nonzero(known) > 2:
            return True  # other columns may hold means, or nothing that adds up
        tolerance = rounding(table, row, index)
        # Values that are all alike are within rounding of their mean, though not to its digits.
        is_as_shown = error <= rounding(table, row, index, least=0)
        nearness = 1 if is_as_shown else max(abs(values[row]) / np.ptp(known), 1)
        chance *= min(tolerance * nearness, 1) if error <= tolerance else np.inf
    return chance <= BY_CHANCE


def _states_a_line(table: FileTable, row: int, others: Indices) -> bool:
    stated = [(v[row], rounding(table, row, at)) for at, v in number_columns(table, row)]
    columns = [values[others] for _, values in number_columns(table, None)][:MOST_TRIED]
    for x, y in permutations(columns if len(others) > 2 else [], 2):
        slope = np.mean((x - x.mean()) * y) / x.var()
        figures = np.array([slope, y.mean() - slope * x.mean()])
        if any(
            np.abs(figures / value - 1).min() <= min(share, BY_CHANCE) for value, share in stated
        ):
            return True
    return False


def number_columns(table: FileTable, filled_in_row: int | None) -> Iterator[tuple[int, Floats]]:
    for index in range(len(table.names)):
        values = None if table.is_idle(index) else table.numbers_or_none(index)
        if values is not None and (filled_in_row is None or not np.isnan(values[filled_in_row])):
            yield index, values


def rounding(table: FileTable, row: int, index: int, least: float = ROUNDED) -> float:
    """Half a unit of a cell's last digit, as a share of its number: 0.5 / 38 for 3.8."""
    digits = re.sub(r"[eE].*|[^0-9]", "", table.given(index).text(row))
    # A mean of 3.75 is shown as 3.8, and in binary that is a hair over half a unit away.
    return max(0.500001 / max(int(digits[:30] or 0), 1), least)


def refuse_row(
    table: FileTable,
    row: int,
    index: int,
    figure: str | None,
    is_one_of_many: bool = False,
    n_on_top: int = 1,
) -> NoReturn:
    """The remedy leaves out all from that row on, or if it is the first, `n_on_top` rows."""
    pointer, words = table.place(row, index)
    first, line, word = table.line(0), table.line(row), table.line_word
    around = table.lines_from(n_on_top) if row == 0 else f"{first}-{table.line(row - 1)}"
    cause = f"holds the {figure} of other rows" if figure else "stands apart below the table"
    n_below = table.n_rows - 1 - row if row else n_on_top - 1
    with_others = f", with the {n_below:,} row(s) below it" * bool(n_below)
    remedy = f"Delete it, or set `lines` to {around} to leave it out{with_others}"
    if is_one_of_many:  # `lines` would keep the others
        remedy = "Delete it, and the subtotals among the other rows"
    raise UnreadableTableError(
        f"At {words}, the row {cause}, so it is a "
        f"{'totals' if figure == 'sum' else 'summary'} row and no observation. {remedy}. If "
        f"{word} {line} is an observation, set `lines` to {table.lines_from(0)}.",
        pointer,
    )
