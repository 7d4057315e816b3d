"""Refusing the statistics that people put under a table: Mean, SD, Slope, Intercept.

SD is also a state and Total a company, so the more ordinary a name, the more evidence it needs.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import UnreadableTableError, excerpt
from fitline.solver.arrays import Floats, Mask
from fitline.tables.files.arrow import matches
from fitline.tables.files.stated import close, number_columns, rounding
from fitline.tables.files.table import FileTable

_LONGEST_SUMMARY = 20  # rows


class _Statistic(NamedTuple):
    sure: str  # names that an observation hardly has
    words: str = ""  # that it may have: a company, a grade, a terrain
    codes: str = ""  # that two in a row may have: Sudan and Sweden, Min and Max
    figures: Callable[[Floats], list[Any]] = lambda _: []

    @property
    def names(self) -> str:
        return "|".join(filter(None, (self.sure, self.words, self.codes)))


def _deviations(values: Floats) -> list[Any]:
    return [values.std(ddof=1), values.std()]


_STATISTICS = (
    _Statistic("sum|summe|sub-?total", "totals?|gesamt", "", lambda v: [v.sum()]),
    _Statistic("mean|mittelwert", "average|avg|moyenne|promedio", "mw", lambda v: [v.mean()]),
    _Statistic("median", "", "", lambda v: [np.median(v)]),
    _Statistic(
        r"st(?:d|andard)?\.? ?dev(?:iation)?|stabw|standardabweichung",
        "",
        r"s\.?d|std",
        _deviations,
    ),
    _Statistic(
        r"st(?:d|andard)\.? ?err(?:or)?",
        "",
        r"s\.?e|sem",
        lambda v: [v.std(ddof=1) / len(v) ** 0.5],
    ),
    _Statistic("variance", "", "var", lambda v: [v.var(ddof=1), v.var()]),
    _Statistic(
        "% ?(?:rsd|cv)|(?:rsd|cv) ?%",
        "",
        "rsd|cv",
        lambda v: [scale * sd / v.mean() for sd in _deviations(v) for scale in (1, 100)],
    ),
    _Statistic("", "", "min|minimum", lambda v: [v.min()]),
    _Statistic("", "", "max|maximum", lambda v: [v.max()]),
    _Statistic("", "count", "n", lambda v: [len(v)]),
    _Statistic("", "slope|gradient|steigung"),
    _Statistic("(?:y-)?intercept|achsenabschnitt"),
    _Statistic(r"r²|r\^2|r[- ]?squared?|rsq", "correlation", "r2|r"),
)


def _label(names: str) -> str:
    """A bare name, as in "SD", "Mean (n=4)" or "Slope:"."""
    return rf"(?i:(?:{names})\.?(?: ?\([^()]*\))? ?[:=]?)"


_ANY_LABEL = _label("|".join(statistic.names for statistic in _STATISTICS))
_SURE_LABEL = _label("|".join(filter(None, (statistic.sure for statistic in _STATISTICS))))
_CODE_LABEL = _label("|".join(filter(None, (statistic.codes for statistic in _STATISTICS))))


@np.errstate(all="ignore")  # a figure that overflows matches nothing
def refuse_summaries(table: FileTable) -> None:
    for index, cells in enumerate(table.cells):
        if cells.plain_numbers is not None:
            continue
        labels = _closing_labels(table, index)
        if labels and (row := _first_summary(table, index, labels)) is not None:
            pointer, words = table.place(row, index)
            raise UnreadableTableError(
                f"At {words}, {excerpt(labels[row])} marks a summary row, which is not an "
                "observation. Delete the summary rows, or rename this one if it is an observation.",
                pointer,
            )


def _closing_labels(table: FileTable, index: int) -> dict[int, str]:
    """The names of statistics, by row, in the run of rows that ends the table."""
    start = max(table.n_rows - _LONGEST_SUMMARY, 0)
    texts = enumerate(table.cells[index].slice(start, None), start)
    named = [(row, text) for row, text in texts if re.fullmatch(_ANY_LABEL, text)]
    for position, (row, _) in enumerate(named):
        n_named, length = len(named) - position, table.n_rows - row
        # A block of results may also hold names that we do not know, such as LOD.
        if n_named == length or (n_named >= 2 and 2 * n_named >= length):
            return dict(named[position:])
    return {}


def _first_summary(table: FileTable, index: int, labels: dict[int, str]) -> int | None:
    start = min(labels)
    texts = table.cells[index].texts
    above = np.arange(table.n_rows) < start
    named = matches(texts, _ANY_LABEL)
    observed = above & ~named
    if np.count_nonzero(observed) < 2:
        return None  # a table of statistics, with nothing that they could summarise
    last_group = observed & (
        np.arange(table.n_rows) > np.flatnonzero(named & above).max(initial=-1)
    )
    for row, label in labels.items():
        if any(_states_its_figures(table, row, label, rows) for rows in (observed, last_group)):
            return row

    # A name that also stands among the observations is a category.
    levels = set(texts.filter(named & above).unique().to_pylist())
    new = {row: label for row, label in labels.items() if label not in levels}
    if not new:
        return None
    is_block = len(set(new.values())) > 1 and not all(
        re.fullmatch(_CODE_LABEL, label) for label in new.values()
    )
    if is_block or _is_set_apart(table, min(new)):
        return min(new)
    return next((row for row, label in new.items() if re.fullmatch(_SURE_LABEL, label)), None)


def _is_set_apart(table: FileTable, row: int) -> bool:
    """Whether the table's first empty row is just above this one, or above its heading."""
    if sum(bool(cells.text(row - 1)) for cells in table.cells) == 1:
        row -= 1
    gaps = table.empty_lines[table.empty_lines > table.line(0)]
    return len(gaps) > 0 and table.line(row - 1) < gaps[0] < table.line(row)


def _states_its_figures(table: FileTable, row: int, label: str, summarised: Mask) -> bool:
    statistic = next(s for s in _STATISTICS if re.fullmatch(_label(s.names), label))
    only_row = np.arange(table.n_rows) == row
    tolerances: list[float] = []
    for index, values in number_columns(table):
        known = values[summarised & ~np.isnan(values)]
        if np.isnan(values[row]) or len(known) < 3:
            continue
        tolerance = rounding(table.cells[index], only_row, at_most=0.5)
        if not close(values[only_row], np.array(statistic.figures(known)), tolerance).any():
            return False
        tolerances.append(tolerance[0])
    # One digit in one column agrees too often by chance.
    return bool(np.prod(tolerances) <= 0.05)
