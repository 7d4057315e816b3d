"""Which rows share all their predictors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Indices

_ALL_ROWS_UP_TO = 4096
_SLOT_BITS = 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Ties(NamedTuple):
    group: Indices  # of each row
    n_groups: int

    def total(self, values: Floats | None) -> Floats:
        return np.asarray(np.bincount(self.group, values, self.n_groups), np.float64)

    def mean(self, values: Floats, weights: Floats | None) -> Floats:
        """For each row, that of its group."""
        weighted = values if weights is None else values * weights
        return (self.total(weighted) / self.total(weights)).take(self.group)


def find_ties(columns: Sequence[Floats]) -> Ties | None:
    """None if no two rows tie, or among many rows, if too few do for a sample to meet any."""
    n_rows = len(columns[0])
    if n_rows <= _ALL_ROWS_UP_TO and not _has_repeats(_keys(columns[:1])):
        return None
    if n_rows > _ALL_ROWS_UP_TO:
        size = min(round(8 * math.sqrt(n_rows)), n_rows)
        sample = np.random.default_rng(0).choice(n_rows, size, replace=False)
        # One column is most often enough to tell.
        for some in (columns[:1], columns):
            if not _has_repeats(_keys([column[sample] for column in some])):
                return None
    keys = _keys(columns)
    if n_rows <= _ALL_ROWS_UP_TO and not _has_repeats(keys):
        return None
    return _grouped(keys)


def count_distinct(x: Floats) -> int:
    """Among the rows of x (m, d)."""
    keys = np.sort(_keys(list(x.T) if _has_repeats(_keys([x[:, 0]])) else [x[:, 0]]))
    return 1 + int(np.count_nonzero(keys[1:] != keys[:-1]))


def _grouped(keys: NDArray[np.uint64]) -> Ties:
    """Through a hash table, so that only the keys which lose their slot are sorted."""
    if len(keys) <= _ALL_ROWS_UP_TO:
        distinct, group = np.unique(keys, return_inverse=True)
        return Ties(group, len(distinct))
    slots = keys >> np.uint64(32)
    slots ^= keys
    slots *= _MIXER
    slots >>= np.uint64(64 - _SLOT_BITS)
    table, is_taken = np.zeros(2**_SLOT_BITS, np.uint64), np.zeros(2**_SLOT_BITS, bool)
    places = slots.view(np.int64)
    table[places], is_taken[places] = keys, True
    lost = np.flatnonzero(table.take(places) != keys)
    group, n_slots = (is_taken.cumsum() - 1).take(places), int(is_taken.sum())
    distinct, others = np.unique(keys[lost], return_inverse=True)
    group[lost] = others + n_slots
    return Ties(group, n_slots + len(distinct))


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
