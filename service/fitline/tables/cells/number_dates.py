"""Dates that could pass for something else: 20240131, 202401312300, 01.2024 and 2005-06."""

import re

from fitline.solver.arrays import Floats
from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.numbers import DecimalMarks

_YEAR = "(?:1[789]|2[01])[0-9]{2}"
_MONTH = "(?:0[1-9]|1[0-2])"
_DAY_AND_CLOCK = "(?:0[1-9]|[12][0-9]|3[01])(?:[01][0-9]|2[0-4])(?:[0-5][0-9]){0,2}"
_COMPACT = re.compile(f"{_YEAR}{_MONTH}(?:[0-3][0-9]|{_DAY_AND_CLOCK})?")
_DOTTED_MONTHS = {
    "%m.%Y": re.compile(rf"(?:{_MONTH}|[1-9])\.(?:19|20)[0-9]{{2}}"),
    "%Y.%m": re.compile(rf"(?:19|20)[0-9]{{2}}\.{_MONTH}"),
}
_TWO_YEARS = re.compile("(?:19|20)([0-9]{2})[-/]([0-9]{2})")
_FEWEST_MONTHS = 3
_LEAST_FITTING = 0.8


def are_dates(texts: list[str], compact: bool) -> bool:
    """With `compact`, digits alone may be a date."""
    if all(map(_DOTTED_MONTHS["%m.%Y"].fullmatch, texts)):
        return any(text.startswith("0") for text in texts)  # as no number is written
    dates = [*filter(_COMPACT.fullmatch, texts)] if compact else []
    if len(set(map(len, dates))) != 1:
        return False
    # A few mistyped dates are bad cells. Several that are no months may be weeks or prices.
    most_odd = len(texts) if len(dates[0]) == len("YYYYMMDD") else len(dates[0]) == len("YYYYMM")
    if len(dates) < len(texts) * _LEAST_FITTING or len({*texts} - {*dates}) > most_odd:
        return False
    return len(dates[0]) != 10 or max(dates) > "19"  # below that are today's seconds since 1970


def are_compact_dates(numbers: Floats) -> bool:
    if not (numbers[0] >= 170001 and _COMPACT.fullmatch(f"{numbers[0]:.15g}")):
        return False
    texts = [f"{number:.15g}" for number in numbers[:: 1 + len(numbers) // 200]]
    return are_dates(texts, compact=True)


def compact_format(number: float) -> str:
    return "%Y%m%d%H%M%S"[: len(f"{number:.0f}") - 2]


def refuse_dotted_months(cells: Cells, marks: DecimalMarks) -> None:
    texts = set(cells.written_sample)
    for date_format, form in _DOTTED_MONTHS.items():
        if len(texts) < _FEWEST_MONTHS or not all(map(form.fullmatch, texts)):
            continue
        # A rate that stays near 1.2000 has one whole part.
        n_wholes = len({text.partition(".")[0] for text in texts})
        if marks.usual() == "," or n_wholes > 1 or date_format == "%Y.%m":
            raise BadCellsError(
                ~cells.missing,
                "has two readings, a month and a number, and no cell of the column settles which",
                f"Set `date_format` to {date_format}. For numbers, set `decimal` to '.'.",
            )


def refuse_fiscal_years(cells: Cells) -> None:
    """Up to 2011-12 they would pass for months, each thirteen after the last."""
    texts = set(cells.written_sample)
    spans = map(_TWO_YEARS.fullmatch, texts)
    if len(texts) >= _FEWEST_MONTHS and all(s and int(s[1]) + 1 == int(s[2]) for s in spans):
        raise BadCellsError(
            ~cells.missing,
            "has two readings, a month and a span of two years, such as a fiscal year",
            f"Write each as its first year. For months, set `date_format` to %Y{min(texts)[4]}%m.",
        )
