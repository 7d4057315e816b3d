"""Predictors whose categories are held as each row's level, and not as indicator columns."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask, any_in_row
from fitline.solver.ranges import all_finite, column_ranges


@dataclass(frozen=True)
class Coded:
    """It stands for an array (n, d), and gives any rows of that array on demand."""

    numbers: Floats  # (n, k)
    columns: Indices  # where those stand among the d
    levels: list[Indices]  # of each category, with 0 for the baseline; in a query, -1 if missing
    spans: list[slice]  # of each category's indicators

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns) + sum(span.stop - span.start for span in self.spans)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Indices) -> Floats:
        numbers = self.numbers[rows]
        if not self.levels:
            return numbers
        x = np.zeros((len(numbers), self.shape[1]), order="F")
        x[:, self.columns] = numbers
        for levels, span in zip(self.levels, self.spans, strict=True):
            marked = np.flatnonzero(own := levels[rows])
            x[marked, own[marked] + (span.start - 1)] = 1
        return x

    def without(self, categories: Collection[int]) -> tuple["Coded", Indices]:
        """With the columns that are left."""
        is_left = np.ones(self.shape[1], bool)
        for at in categories:
            is_left[self.spans[at]] = False
        place, kept = (
            is_left.cumsum() - 1,
            [at for at in range(len(self.spans)) if at not in categories],
        )
        spans = [
            slice(place[s.start], place[s.stop - 1] + 1) for s in (self.spans[at] for at in kept)
        ]
        left = Coded(self.numbers, place[self.columns], [self.levels[at] for at in kept], spans)
        return left, np.flatnonzero(is_left)


Predictors = Floats | Coded


def rows_of(x: Predictors, rows: slice | Indices) -> Predictors:
    """Still held as they were."""
    if not isinstance(x, Coded):
        return x[rows] if isinstance(rows, slice) or not x.flags.c_contiguous else x.take(rows, 0)
    return Coded(x.numbers[rows], x.columns, [own[rows] for own in x.levels], x.spans)


def numbers_of(x: Predictors) -> tuple[Floats, Indices | slice]:
    """The columns that are held as numbers, and which they are."""
    return (x.numbers, x.columns) if isinstance(x, Coded) else (x, slice(None))


def without_spans(x: Predictors, spans: Sequence[slice]) -> tuple[Floats, Indices]:
    """Written out, but for the indicators of some categories. With the columns that are left."""
    if isinstance(x, Coded):
        left, columns = x.without(list(map(x.spans.index, spans)))
        return left[:], columns
    columns = np.arange(x.shape[1])
    if not spans:
        return x, columns
    columns = np.delete(columns, np.r_[*spans])
    return x[:, columns], columns


def column_of(x: Predictors, column: int) -> Floats:
    if not isinstance(x, Coded):
        return x[:, column]
    for levels, span in zip(x.levels, x.spans, strict=True):
        if span.start <= column < span.stop:
            return np.asarray(levels == column - span.start + 1, np.float64)
    return x.numbers[:, x.columns.searchsorted(column)]


def count_levels(span: slice) -> int:
    """Of the category that has these indicators, with its baseline."""
    return int(span.stop - span.start + 1)


def levels_of(x: Predictors, span: slice) -> Indices:
    """Of the category that has these indicators, with 0 for its baseline or a missing one."""
    if isinstance(x, Coded):
        return np.maximum(x.levels[x.spans.index(span)], 0)
    return np.nan_to_num(x[..., span] @ np.arange(1, count_levels(span))).astype(np.intp)


def unusable_rows(x: Predictors, is_unusable: Callable[[Floats], Mask]) -> Mask | None:
    """Those with such a number, which is not finite, or with no level, if there are any."""
    if not isinstance(x, Coded):
        if all_finite(x):
            return None
        return any_in_row(found) if np.count_nonzero(found := is_unusable(x)) else None
    rows = np.logical_or.reduce(
        [any_in_row(is_unusable(x.numbers)), *(own < 0 for own in x.levels)]
    )
    return rows if rows.any() else None


def replaced(x: Predictors, rows: Mask, numbers: Floats) -> Predictors:
    """With a valid row, (d,), in place of some. Their levels need not be its own."""
    if not isinstance(x, Coded):
        return np.where(rows[:, None], numbers, x)
    levels = [np.where(rows, 0, own) for own in x.levels]
    return Coded(np.where(rows[:, None], numbers[x.columns], x.numbers), x.columns, levels, x.spans)


def predictor_ranges(x: Predictors) -> tuple[Floats, Floats]:
    """A category is taken to have each of its levels."""
    if not isinstance(x, Coded):
        return column_ranges(x)
    lows, highs = np.zeros(x.shape[1]), np.ones(x.shape[1])
    lows[x.columns], highs[x.columns] = column_ranges(x.numbers)
    return lows, highs


def predictor_means(x: Predictors) -> Floats:
    numbers, kept = numbers_of(x)
    means = np.empty(x.shape[1])
    means[kept] = np.full(len(x), 1 / len(x)) @ numbers
    for levels, span in zip(x.levels, x.spans, strict=True) if isinstance(x, Coded) else ():
        means[span] = np.bincount(levels, minlength=count_levels(span))[1:] / len(x)
    return means
