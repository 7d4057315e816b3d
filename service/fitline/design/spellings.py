"""Whether East and east are one level, while AA and aa are two: the user says, or else y does."""

import numpy as np
from scipy.special import fdtrc

from fitline.design.factors.base import Rows
from fitline.errors import InvalidInputError, excerpt, listing
from fitline.notices import Notice, notice
from fitline.solver.arrays import Floats, Indices
from fitline.tables.columns import Categories, Column, Numbers, Times

_PLAINLY = 0.001  # how seldom honest spellings of one level may seem to differ
_MOST_LISTED = 10
_MOST_ALLOWED_FOR = 20  # other columns


def check_spellings(
    name: str, columns: list[Column], index: int, y: Floats, rows: Rows
) -> list[Notice]:
    """List the spellings that a column of categories merged, unless merging them was wrong."""
    column = columns[index]
    if not isinstance(column, Categories) or column.written is None:
        return []
    cased = column.with_case()
    if groups := _merged(column, cased, rows):
        merged, apart = column.codes[rows], cased.codes[rows]
        is_lone = (merged == merged[0]).all()
        if is_lone or _differ(y[rows], _quantities(columns, rows), merged, apart):
            cause = "merged, they leave one level" if is_lone else "their y plainly differ"
            raise InvalidInputError(
                f"In {excerpt(name)}, these differ only in letter case, and {cause}: {groups}. Set "
                "`match_case` to true to keep them apart, or to false to merge them.",
                "/match_case",
            )
    if groups := _merged(column, column.written, rows):
        return notice(
            "levels_merged",
            f"In {excerpt(name)}, these spellings count as one level: {groups}. `match_case` "
            "says whether letter case tells levels apart.",
        )
    return []


def _merged(column: Categories, finer: Categories, rows: Rows) -> str:
    """The levels of `finer` that share one of `column`, as a message lists them."""
    codes, firsts = np.unique(finer.codes[rows], return_index=True)
    spellings: dict[int, list[str]] = {}
    for code, level in zip(codes.tolist(), column.codes[rows][firsts].tolist(), strict=True):
        spellings.setdefault(level, []).append(finer.levels[code])
    groups = [listing(texts) for texts in spellings.values() if len(texts) > 1]
    return "; ".join(groups[:_MOST_LISTED]) + "; …" * (len(groups) > _MOST_LISTED)


def _quantities(columns: list[Column], rows: Rows) -> list[Floats]:
    """A spelling may have come into use as these changed, and y with them."""
    found = [column for column in columns if isinstance(column, Numbers | Times)]
    return [column.values[rows].astype(np.float64) for column in found[:_MOST_ALLOWED_FOR]]


def _differ(y: Floats, quantities: list[Floats], merged: Indices, apart: Indices) -> bool:
    """The F test of a mean for each spelling, against one for each level."""
    columns = [values / (np.abs(values).max() or 1) for values in (y, *quantities)]
    (rss_merged, df_merged), (rss, df) = (_within(columns, codes) for codes in (merged, apart))
    gain = rss_merged - rss
    if df < 1 or df == df_merged or gain <= 1e-20 * len(y):
        return False
    return not rss or bool(fdtrc(df_merged - df, df, gain / (df_merged - df) * df / rss) < _PLAINLY)


def _within(columns: list[Floats], codes: Indices) -> tuple[float, int]:
    """What is left of the first column, given each group's mean and the other columns."""
    counts = np.bincount(codes)
    y, *others = (v - (np.bincount(codes, v) / np.maximum(counts, 1))[codes] for v in columns)
    x = np.column_stack([np.zeros_like(y), *others])
    slopes, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-10)
    return float(np.sum((y - x @ slopes) ** 2)), len(y) - int(np.count_nonzero(counts)) - int(rank)
