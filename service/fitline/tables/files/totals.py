"""Refusing a totals row, which would pass for one more observation and pull the fit to itself.

A label proves nothing, since a company may be called Total. It only says which sum to try.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice, permutations
from operator import itemgetter
from typing import Any, NoReturn

import numpy as np

from fitline.errors import UnreadableTableError
from fitline.solver.arrays import Floats, Indices
from fitline.solver.ranges import all_finite
from fitline.tables.cells.spelling import MISSING, is_number
from fitline.tables.files.table import FileTable

_SUM = (
    "(?:sub-? ?|sous-)?tot(?:als?|ale|aal|alt)|sum|(?:gesamt|zwischen)?summe|gesamt|insgesamt"
    "|(?:gesamt|teil)?ergebnis|result|somme|suma|soma|summa|razem|итого|всего|合计|总计|小计|合計"
    r"|総計|小計|합계|all|\(all\)|overall|ensemble"
)
_MEAN = "mean|average|avg|mittelwert|mw|durchschnitt|moyenne|promedio|平均"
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
_LABELS = {
    name: f"(?i:(?:.*[ (])?(?:{words})(?:[ :.()].*)?)" for name, (words, _) in _FIGURES.items()
}
_LABELS["mean"] += f"|(?i:(?:grand )?(?:{_SUM}))"  # as a pivot table calls any last row
_LABELS["fitted line"] = "(?i:(?:slope|gradient|steigung|(?:y-)?intercept)(?:[ :.(].*)?)"
_ANY_LABEL = "|".join(_LABELS.values())

# Too many honest rows are called N for it to set a row apart, as the labels above do.
_COUNT = re.compile(r"(?:n|count|anzahl|nombre|obs\w*)[ :.=]*", re.I)
_MARGIN = r"(?i:all|\(all\)|grand total|gesamtergebnis|total général)"  # as pivot tables name it
_CLOSING_ROWS = 20  # among which a block of statistics starts
_MOST_UNNAMED = 3  # figures at the top of such a block, whose labels are not known
_MOST_TRIED = 5  # rows with one label, or columns for a fitted line
_ROUNDED = 0.005  # cells shown rounded do not add up exactly
_BY_CHANCE = 0.05  # one digit in one column agrees more often than this
_MOST_ROWS, _MOST_COLUMNS = 10_000, 200  # beyond which reading every column costs too much
_SOME_ADDENDS, _MANY_ADDENDS = 6, 12  # no honest series ends in the sum of so many
_ADDENDS_OF_A_PART = 100
_ADDENDS_ALONE = 4  # for each subtotal, where only one column adds up
_FAR_BEYOND = 1.25
_LEAST_SHARE = 0.9  # of the sum of the others, in a row that is called a total
_MOST_KEYS, _MOST_LEVELS = 8, 4
_MOST_KEYLESS = 0.8  # beside the other rows. As many of each would match wherever values are alike
_SUBTOTALS_ROUNDED = 1e-4


@np.errstate(all="ignore")  # a figure that overflows matches nothing
def refuse_totals(table: FileTable) -> None:
    _check_count(table)
    for index, labelled in _labelled_rows(table, _ANY_LABEL):
        _check_labelled(table, index, labelled)
    _check_rollup(table)
    _check_subtotals(table)
    for row in (table.n_rows - 1, 0):
        _check_end_row(table, row)
    _check_last_pair(table)


@np.errstate(all="ignore")
def refuse_totals_of_more(table: FileTable, is_last: bool) -> None:
    """For a part of a long file, which has only some of the rows that a total adds up."""
    for index, labelled in _labelled_rows(table, _LABELS["sum"]):
        for _, values in _number_columns(table, None):
            sizes = np.abs(np.nan_to_num(values))
            row, plain = int(labelled[sizes[labelled].argmax()]), np.delete(sizes, labelled)
            if np.count_nonzero(plain) >= _ADDENDS_OF_A_PART and sizes[row] > 2 * plain.max():
                _refuse_outweighing(table, row, index, "give it another name")
    for index, values in _number_columns(table, None) if is_last else ():
        sizes = np.abs(np.nan_to_num(values))
        if np.count_nonzero(sizes) <= _ADDENDS_OF_A_PART:
            continue
        # Other figures and notes may follow a total, so each closing row is tried.
        for row in range(max(table.n_rows - _CLOSING_ROWS, _ADDENDS_OF_A_PART), table.n_rows):
            if sizes[row] > max(2 * sizes[:row].max(), _LEAST_SHARE * sizes[:row].sum()):
                remedy = f"move it out of the last {_CLOSING_ROWS} rows"
                _refuse_outweighing(table, row, index, remedy)


def _ends(table: FileTable) -> list[int]:
    return [0, *range(table.n_rows)[-_CLOSING_ROWS:]]


def _labelled_rows(table: FileTable, pattern: str) -> Iterator[tuple[int, Indices]]:
    """In each column that has any."""
    for index in range(len(table.names)):
        cells = table.given(index)
        may_label = cells.values is None and (
            table.is_text(index) or any(map(_is_label, cells.texts.some(_ends(table))))
        )
        if may_label and len(rows := np.flatnonzero(cells.texts.matches(pattern))):
            yield index, rows


def _is_label(text: str) -> bool:
    return not is_number(text) and re.fullmatch(_ANY_LABEL, text) is not None


def _check_labelled(table: FileTable, index: int, labelled: Indices) -> None:
    if _is_a_side_note(table, index):
        return
    _check_set_apart(table, index, labelled)
    plain = np.delete(np.arange(table.n_rows), labelled)
    labels = table.given(index).texts.take(labelled)
    by_figure = {
        figure: labelled[labels.matches(pattern)][-_MOST_TRIED:].tolist()
        for figure, pattern in _LABELS.items()
    }
    # The remedy leaves out the rows from the one that is refused, so that must be the first.
    found = (_first_stating(table, *each, labelled, plain) for each in by_figure.items())
    if first := min(filter(None, found), default=None, key=itemgetter(0)):
        row, figure, is_one_of_many = first
        _refuse(table, row, index, figure, is_one_of_many)
    for row in {0, table.n_rows - 1}.intersection(by_figure["sum"]):
        _check_grand_total(table, row, index, plain)
    if labelled[labels.matches(_MARGIN)].tolist() == [table.n_rows - 1]:
        _check_margin(table, index)


def _first_stating(
    table: FileTable, figure: str, rows: list[int], labelled: Indices, plain: Indices
) -> tuple[int, str | None, bool] | None:
    """Of some rows that are called that figure: where the table ends, why, and if it goes on."""
    closing, found = [row for row in rows if row >= table.n_rows - _CLOSING_ROWS], []
    rows, group = rows if figure in ("sum", "mean") else closing, plain
    for row in rows:
        end = plain[plain < row].max(initial=-1) + 1
        group = np.arange(labelled[labelled < end].max(initial=-1) + 1, end)
        if _states(table, row, figure, plain) or _states(table, row, figure, group):
            found.append(row)
    if 2 * len(found) > len(rows):  # among many honest rows, a few add up by chance
        return found[0], figure, found[-1] - found[0] >= len(found)
    # The last label may total a table in which the others are honest names.
    if figure == "sum" and rows and _states(table, rows[-1], figure, np.arange(rows[-1])):
        return rows[-1], figure, False
    if figure in ("sum", "mean") and rows == closing[:1] != []:
        for count in range(1, min(_MOST_UNNAMED, len(group) - _SOME_ADDENDS) + 1):
            if _states(table, rows[0], figure, group[:-count], _BY_CHANCE**2):
                return int(group[-count]), None, False
    return None


def _check_count(table: FileTable) -> None:
    """Such a row often heads a block of statistics, whose other figures it would then upset."""
    rows = _ends(table)[1:]
    for index in range(len(table.names))[:_MOST_KEYS]:
        cells = table.given(index)
        texts = cells.texts.some(_ends(table))[1:] if cells.values is None else []
        for row in (row for row, text in zip(rows, texts, strict=False) if _COUNT.fullmatch(text)):
            stated = [v[row] == np.isfinite(v[:row]).sum() for _, v in _number_columns(table, row)]
            if row > 2 and stated and all(stated):
                _refuse(table, row, index, "count")


def _check_subtotals(table: FileTable) -> None:
    """Whatever they are called, each is the sum of the rows since the one before."""
    columns = _number_columns(table, None)
    columns = columns if table.n_rows <= _MOST_ROWS else islice(columns, _MOST_KEYS)
    heads = {
        at: np.nan_to_num(values[:_MOST_ROWS]) for at, values in islice(columns, _MOST_COLUMNS)
    }
    for index, values in heads.items():
        if len(rows := _running_sums(values)) < 2:
            continue
        every = np.array([own[: rows[-1] + 1] for own in heads.values()])
        doubled = np.add.reduceat(every, np.append(0, rows[:-1] + 1), axis=1)
        adds_up = (np.abs(doubled / every[:, rows] - 2) <= _ROUNDED).all(axis=1)
        n_addends = np.count_nonzero(values[: rows[-1] + 1]) - len(rows)
        # Where one column adds up by chance, so does any column proportional to it.
        shares = every[adds_up] / every[adds_up, -1:]
        has_witness = n_addends >= _SOME_ADDENDS and not np.allclose(shares, shares[:1], _ROUNDED)
        if has_witness or (len(rows) > 2 and n_addends >= _ADDENDS_ALONE * len(rows)):
            _refuse(table, int(rows[0]), index, "sum", is_one_of_many=True)


def _running_sums(values: Floats) -> Indices:
    """The first few rows that are the sum of those since the last such row, and exceed each."""
    rows = [-1]
    while len(rows) <= _MOST_TRIED and len(rest := values[rows[-1] + 1 :]) > 2:
        sizes = np.abs(rest)
        is_sum = np.abs(rest[:-1].cumsum() - rest[1:]) <= _ROUNDED * sizes[1:]
        is_sum &= sizes[1:] > (1 + _ROUNDED) * np.maximum.accumulate(sizes[:-1])
        if not is_sum.any():
            break
        rows.append(rows[-1] + 2 + int(is_sum.argmax()))
    return np.array(rows[1:], np.intp)


def _check_margin(table: FileTable, index: int) -> None:
    """It is of rows that the file lacks. A mean lies among the others, and a count far beyond."""
    last = table.n_rows - 1
    for _, values in _number_columns(table, last) if last > 1 else ():
        low, high = np.fmin.reduce(values[:last]), np.fmax.reduce(values[:last])
        if low <= values[last] <= high or abs(values[last]) > _FAR_BEYOND * max(high, -low):
            _refuse(table, last, index, "overall figures")


def _check_grand_total(table: FileTable, row: int, index: int, others: Indices) -> None:
    """One that is not just the sum of the others, as where subtotals are named as their groups."""
    times = range(2, min(len(others) // 2, _MOST_LEVELS) + 1)
    if times and _counts_again(table, others, np.array([row]), times):
        _refuse(table, row, index, "sum", is_one_of_many=True)
    if _outweighs(table, row, others):
        _refuse(table, row, index, "sum")


def _is_a_side_note(table: FileTable, index: int) -> bool:
    """As in "slope, 2.0" beside the table: the next column is filled only where this one is."""
    if not 0 < index < len(table.names) - 1:
        return False
    unlabelled = table.given(index).empty
    return bool(unlabelled.any() and table.given(index + 1).empty[unlabelled].all())


def _outweighs(table: FileTable, row: int, others: Indices) -> bool:
    """A published total also counts rows that were left out, and is not rounded as they are."""
    for _, values in _number_columns(table, row):
        known = values[others][~np.isnan(values[others])]
        has_addends = np.count_nonzero(known) >= _SOME_ADDENDS and known.min() >= 0
        if has_addends and values[row] >= _LEAST_SHARE * known.sum():
            return True
    return False


def _check_rollup(table: FileTable) -> None:
    """SQL's subtotals have no key. In any order, one of them is most often at an end."""
    for index in range(len(table.names))[:_MOST_KEYS]:
        cells = table.given(index)
        first, *_, last = cells.texts.some(_ends(table))
        if any(re.fullmatch(MISSING, text) for text in (first, last)):
            keyless, keyed = np.flatnonzero(cells.missing), np.flatnonzero(~cells.missing)
            is_minority = 1 < len(keyless) <= _MOST_KEYLESS * len(keyed)
            if is_minority and _counts_again(table, keyless, keyed, range(1, _MOST_LEVELS + 1)):
                _refuse(table, int(keyless[-1]), index, "sum", is_one_of_many=True)


def _counts_again(table: FileTable, rows: Indices, others: Indices, times: range) -> bool:
    """Whether some rows add up to a multiple of the others: one for each level of subtotals."""
    ratios, is_long = [], len(others) > 1 and len(rows) + len(others) >= _MANY_ADDENDS
    totals, parts = sorted((rows, others), key=len)
    for _, values in _number_columns(table, None):
        ratio = np.nansum(values[rows]) / np.nansum(values[others])
        is_greater = np.fmax.reduce(values[totals]) > np.fmax.reduce(values[parts])
        if is_greater and np.fmin.reduce(values) >= 0:
            ratios += [whole for whole in times if abs(ratio / whole - 1) < _SUBTOTALS_ROUNDED]
    return any(ratios.count(whole) > (not is_long) for whole in times)


def _check_last_pair(table: FileTable) -> None:
    """A sum and a mean with no labels, in either order."""
    pair = table.n_rows - 2, table.n_rows - 1
    for of_sum, of_mean in permutations(pair) if pair[0] > 2 else ():
        index, values = next(_number_columns(table, of_sum), (0, None))
        # A quick look, before any pass over the rows.
        if values is None or not abs(values[of_sum] / values[of_mean] / pair[0] - 1) < 0.2:
            continue
        above = np.arange(pair[0])
        is_sum = np.ptp(values[above]) != 0 and _states(table, of_sum, "sum", above)
        if is_sum and _states(table, of_mean, "mean", above):
            _refuse(table, pair[0], index, "sum" if of_sum < of_mean else "mean")


def _check_set_apart(table: FileTable, index: int, labelled: Indices) -> None:
    """Results that no sum explains still stand below the table's first empty row, or a heading."""
    gaps = table.empty_lines[table.empty_lines > table.line(0)]
    for row in labelled[labelled >= max(table.n_rows - _CLOSING_ROWS, 2)].tolist():
        if len(gaps) and table.line(row - 2) < gaps[0] < table.line(row):
            is_headed = bool(table.line(row - 1) > gaps[0])
            if not is_headed or not any(_number_columns(table, row - 1)):
                _refuse(table, row - is_headed, index, None)


def _states(
    table: FileTable, row: int, figure: str, others: Indices, by_chance: float = _BY_CHANCE
) -> bool:
    """Whether a row's numbers are that figure of the other rows."""
    if figure == "fitted line":
        return _states_a_line(table, row, others)
    chance = 1.0
    for index, values in _number_columns(table, row):
        known = values[others][~np.isnan(values[others])]
        if np.count_nonzero(known) < 2:
            continue
        error = np.abs(np.array(_FIGURES[figure][1](known)) / values[row] - 1).min()
        if figure == "sum" and error <= _ROUNDED and np.count_nonzero(known) > 2:
            return True  # other columns may hold means, or nothing that adds up
        tolerance = _rounding(table, row, index)
        # Values that are all alike are within rounding of their mean, though not to its digits.
        is_as_shown = error <= _rounding(table, row, index, least=0)
        nearness = 1 if is_as_shown else max(abs(values[row]) / np.ptp(known), 1)
        chance *= min(tolerance * nearness, 1) if error <= tolerance else np.inf
    return chance <= by_chance


def _states_a_line(table: FileTable, row: int, others: Indices) -> bool:
    stated = [(v[row], _rounding(table, row, at)) for at, v in _number_columns(table, row)]
    columns = [values[others] for _, values in _number_columns(table, None)][:_MOST_TRIED]
    for x, y in permutations(columns if len(others) > 2 else [], 2):
        slope = np.mean((x - x.mean()) * y) / x.var()
        figures = np.array([slope, y.mean() - slope * x.mean()])
        if any(
            np.abs(figures / value - 1).min() <= min(share, _BY_CHANCE) for value, share in stated
        ):
            return True
    return False


def _check_end_row(table: FileTable, row: int) -> None:
    """With no label to go by, more must add up."""
    columns = range(len(table.names))
    gaps = [index for index in columns if row and _is_empty_only_last(table, index)]
    nameless = row > 2 and any(map(table.is_text, gaps))
    several = nameless and len(list(_number_columns(table, row))) > 1
    if several and _states(table, row, "mean", np.arange(row)):
        _refuse(table, row, gaps[0], "mean")
    is_small = table.n_rows <= _MOST_ROWS and len(columns) <= _MOST_COLUMNS
    is_named = is_small and any(_has_own_name(table, row, at) for at in columns)
    shares, all_add_up = [], True
    for index, values in _number_columns(table, row):
        tolerance = min(_rounding(table, row, index), _BY_CHANCE) if nameless else 1e-6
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
        n_addends >= _MANY_ADDENDS or not np.allclose(other, shares[0][1])
        for _, other in shares[1:]
    )
    if all_add_up and (nameless or (is_named and second_witness)):
        is_total = n_addends >= 3
    else:  # 1, 2, 3, 4, 10 is honest
        is_total = n_addends >= _SOME_ADDENDS and (second_witness or (bool(gaps) and all_add_up))
    if is_total or (is_named and n_addends >= _MANY_ADDENDS and shares[0][1].min() >= 0):
        _refuse(table, row, shares[0][0], "sum")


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


def _number_columns(table: FileTable, filled_in_row: int | None) -> Iterator[tuple[int, Floats]]:
    for index in range(len(table.names)):
        values = None if table.is_idle(index) else table.numbers_or_none(index)
        if values is not None and (filled_in_row is None or not np.isnan(values[filled_in_row])):
            yield index, values


def _rounding(table: FileTable, row: int, index: int, least: float = _ROUNDED) -> float:
    """Half a unit of a cell's last digit, as a share of its number: 0.5 / 38 for 3.8."""
    digits = re.sub(r"[eE].*|[^0-9]", "", table.given(index).text(row))
    # A mean of 3.75 is shown as 3.8, and in binary that is a hair over half a unit away.
    return max(0.500001 / max(int(digits[:30] or 0), 1), least)


def _refuse(
    table: FileTable, row: int, index: int, figure: str | None, is_one_of_many: bool = False
) -> NoReturn:
    pointer, words = table.place(row, index)
    first, line, word = table.line(0), table.line(row), table.line_word
    around = table.lines_from(1) if row == 0 else f"{first}-{table.line(row - 1)}"
    cause = f"holds the {figure} of other rows" if figure else "stands apart below the table"
    n_below = table.n_rows - 1 - row if row else 0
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


def _refuse_outweighing(table: FileTable, row: int, index: int, remedy: str) -> NoReturn:
    pointer, words = table.place(row, index)
    raise UnreadableTableError(
        f"At {words}, the row far outweighs the others, as a totals row does. Delete it, with any "
        f"subtotals and closing figures. If it is an observation, {remedy}.",
        pointer,
    )
