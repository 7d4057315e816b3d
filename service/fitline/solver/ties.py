"""Which rows share all their predictors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Indices

_ALL_ROWS_UP_TO = 4096
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Ties(NamedTuple):
    group: Indices  # of each row
    n_groups: int

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.group, values, self.n_groups), np.float64)

    def mean(self, values: Floats, weights: Floats | None) -> Floats:
        """For each row, that of its group."""
        weights = np.ones(len(values)) if weights is None else weights
        return (self.total(values * weights) / self.total(weights))[self.group]


def find_ties(columns: Sequence[Floats]) -> Ties | None:
    """None if no two rows tie, or among many rows, if too few do for a sample to meet any."""
    n_rows = len(columns[0])
    if n_rows > _ALL_ROWS_UP_TO:
        size = min(round(8 * math.sqrt(n_rows)), n_rows)
        sample = np.random.default_rng(0).choice(n_rows, size, replace=False)
        if not _has_repeats(_keys([column[sample] for column in columns])):
            return None
    keys = _keys(columns)
    if n_rows <= _ALL_ROWS_UP_TO and not _has_repeats(keys):
        return None
    distinct, group = np.unique(keys, return_inverse=True)
    return Ties(group, len(distinct))


def _keys(columns: Sequence[Floats]) -> NDArray[np.uint64]:
    """Equal for equal rows; for two others, only by a chance of one in 2⁶⁴."""
    keys = (columns[0] + 0.0).view(np.uint64)
    for column in columns[1:]:
        for _ in range(2):
            keys ^= keys >> np.uint64(32)
            keys *= _MIXER
        keys += (column + 0.0).view(np.uint64)
    return keys


def _has_repeats(keys: NDArray[np.uint64]) -> bool:
    ordered = np.sort(keys)
    return bool((ordered[1:] == ordered[:-1]).any())
