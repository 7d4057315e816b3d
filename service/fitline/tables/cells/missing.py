"""Codes for a missing value: those that the user names, and those that give themselves away."""

import re

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.texts import ListTexts
from fitline.tables.columns import Instants

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(5)]
_RUNS = [float(digit * length) for digit in "12345678" for length in range(4, 10)]
_NEAR_NINES = [10.0**length - step for length in range(4, 10) for step in (2, 3, 4)]
_INTEGER_ENDS = [2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1]
_CODES = {sign * code for code in _NINES + _RUNS + _NEAR_NINES + _INTEGER_ENDS for sign in (1, -1)}
_CODES -= {2**15, 2**31}  # sizes, which end a series of doublings
_CODES |= {-9.99, -9.999, -999.25, -777, -888, -997, -998}
_FILL_VALUES = 1e30  # and beyond, as NetCDF and Fortran programs write them
# Where the calendars of databases, spreadsheets and clocks begin and end.
_FIRST_DAYS = "0001-01-01 1601-01-01 1753-01-01 1899-12-31 1901-01-01 1904-01-01 1970-01-01"
_LAST_DAYS = "2100-01-01 3000-01-01 9999-01-01 9999-09-09 9999-12-31"
_PLACEHOLDERS = np.array(f"{_FIRST_DAYS} {_LAST_DAYS}".split(), "M8[us]")
_FEWEST_READINGS = 3
_FAR, _FAR_FOR_99 = 3, 5  # in ranges of the readings; 99 and 99.99 are often real


def without_named(cells: Cells, named: frozenset[str]) -> Cells:
    """Empty the cells that `missing_values` names."""
    is_number = cells.values is not None and cells.values.dtype.kind in "iuf"
    rows = are_named(np.asarray(cells.values), named) if is_number else cells.texts.among(named)
    return cells.blank(rows) if rows.any() else cells


def are_named(numbers: np.ndarray, named: frozenset[str]) -> Mask:
    """Numbers match however they were written."""
    codes = ListTexts([text.replace(",", ".") for text in named]).floats(".")
    with np.errstate(over="ignore"):  # a float32 holds the code rounded
        return np.isin(numbers, codes.astype(numbers.dtype if numbers.dtype.kind == "f" else float))


def refuse_codes(values: Floats) -> None:
    """Refuse an extreme such as -99.99 or 9999 that lies far from every other value."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    suspects = [v for v in (low, high) if v in _CODES or abs(v) >= _FILL_VALUES]
    if not suspects:
        return
    # Readings only lie farther apart among more rows, so a few are often enough to clear them.
    few = _range_of_readings(values[:: len(values) // 1000 + 1], suspects)
    if few and not any(_is_far(code, *few) for code in suspects):
        return
    least, most = _range_of_readings(values, suspects) or (-np.inf, np.inf)
    for code in suspects:
        if _is_far(code, least, most):
            beyond = np.unique(values[((values < least) | (values > most)) & (values != code)])
            others = ", ".join(map(_shown, beyond))
            raise BadCellsError(
                values == code,
                f"looks like a code for a missing value: the readings run from {least:g} to "
                f"{most:g}",
                f"Set `missing_values` to {_shown(code)} if it is one, or give `missing_values` "
                "empty if the value is real." + f" The same goes for {others}." * bool(others),
            )


def refuse_placeholders(times: Instants, cells: Cells) -> None:
    """The same, for a date such as 0001-01-01 or 9999-12-31."""
    ticks = times.view(np.int64)  # far quicker, and NaT is the least of them
    ends = np.array([ticks.min(), ticks.max()]).view(times.dtype)
    ends[0] = np.fmin.reduce(times) if np.isnat(ends[0]) else ends[0]
    if not len(suspects := ends[_are_placeholders(ends)]):
        return
    readings = times[~_are_placeholders(times) & ~np.isnat(times)]
    for code in suspects if len(readings) >= _FEWEST_READINGS else ():
        first, last = readings.min(), readings.max()
        if max(first - code, code - last) > (last - first) * _FAR:
            raise BadCellsError(
                rows := times == code,
                "looks like a code for a missing date: the others run from "
                f"{first.astype('M8[D]')} to {last.astype('M8[D]')}",
                f"Set `missing_values` to {cells.text(int(rows.argmax()))} if it is one, or give "
                "`missing_values` empty if the value is real.",
            )


def _are_placeholders(times: Instants) -> Mask:
    """To within a day, since a clock that was never set may show any zone's time."""
    day = np.timedelta64(1, "D")
    return _PLACEHOLDERS.searchsorted(times - day) < _PLACEHOLDERS.searchsorted(
        times + day, "right"
    )


def _range_of_readings(values: Floats, suspects: list[float]) -> tuple[float, float] | None:
    # One file may use several codes, such as -999 and -9999.
    lesser = [code for code in _CODES if code <= -99 or code >= 999]
    readings = values[~np.isin(values, suspects + lesser) & ~np.isnan(values)]
    if len(readings) < _FEWEST_READINGS or np.abs(readings).max() > _FILL_VALUES**0.5:
        return None
    return readings.min(), readings.max()


def _is_far(code: float, least: float, most: float) -> bool:
    gap = max(least - code, code - most)
    return (
        gap > (most - least) * (_FAR_FOR_99 if 0 < code < 100 else _FAR) or code <= -99 < 0 <= least
    )


def _shown(code: float) -> str:
    return re.sub(r"\.0$|\+", "", repr(float(code)))
