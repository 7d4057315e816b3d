"""Which rows share all their predictors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Indices, PerFit
from fitline.solver.blocks import row_blocks

_ALL_ROWS_UP_TO = 4096
_CACHED_BITS = 16  # of a table for keys that repeat much
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Ties(NamedTuple):
    group: Indices  # of each row
    keys: NDArray[np.uint64]  # of each group

    @property
    def n_groups(self) -> int:
        return len(self.keys)

    def total(self, values: Floats | None) -> Floats:
        return np.asarray(np.bincount(self.group, values, self.n_groups), np.float64)


class Replicates(NamedTuple):
    """The weighted mean of some values in each group, and their squares about those means."""

    keys: NDArray[np.uint64]
    weights: Floats
    means: Floats
    within: float

    @classmethod
    def of(cls, ties: Ties, values: Floats, weights: Floats | None) -> "Replicates":
        totals = ties.total(weights)
        means = ties.total(values if weights is None else values * weights) / totals
        apart = values - means.take(ties.group)
        within = (apart if weights is None else apart * weights) @ apart
        return cls(ties.keys, totals, means, float(within))

    def plus(self, other: "Replicates") -> "Replicates":
        ties = _grouped(np.append(self.keys, other.keys))
        both = self.of(
            ties, np.append(self.means, other.means), np.append(self.weights, other.weights)
        )
        return both._replace(within=both.within + self.within + other.within)


def find_ties(columns: Sequence[Floats]) -> Ties | None:
    """None if no two rows tie, or among many rows, if too few do for a sample to meet any."""
    sample = rows_to_compare(len(columns[0]))
    # One column is most often enough to tell.
    if has_ties([columns[0][sample]]) and has_ties([column[sample] for column in columns]):
        return group_rows(columns)
    return None


def are_replicates(n_repeats: int, n_rows: int) -> bool:
    """A few ties among many rows are more likely rows entered twice."""
    return n_repeats >= min(n_rows / 10, 30)


def rows_to_compare(n_rows: int) -> Indices:
    if n_rows <= _ALL_ROWS_UP_TO:
        return np.arange(n_rows)
    return np.random.default_rng(0).choice(n_rows, round(8 * math.sqrt(n_rows)), replace=False)


def has_ties(columns: Sequence[Floats]) -> PerFit:
    ordered = np.sort(_keys(columns))
    return (ordered[..., 1:] == ordered[..., :-1]).any(axis=-1)


def group_rows(columns: Sequence[Floats]) -> Ties:
    blocks = row_blocks(len(columns[0]), len(columns))
    return _grouped(np.concatenate([_keys([own[rows] for own in columns]) for rows in blocks]))


def count_distinct(x: Floats) -> int:
    """Among the rows of x (m, d)."""
    keys = np.sort(_keys(list(x.T) if has_ties([x[:, 0]]) else [x[:, 0]]))
    return 1 + int(np.count_nonzero(keys[1:] != keys[:-1]))


def _grouped(keys: NDArray[np.uint64]) -> Ties:
    """Through a hash table. The keys that lose their slot are grouped again, until they are few."""
    if len(keys) <= _ALL_ROWS_UP_TO:
        distinct, group = np.unique(keys, return_inverse=True)
        return Ties(group, distinct)
    glimpse = np.sort(keys[:: len(keys) // _ALL_ROWS_UP_TO])
    n_repeats = np.count_nonzero(glimpse[1:] == glimpse[:-1])
    bits = len(keys).bit_length()
    bits = min(bits, _CACHED_BITS) if n_repeats > len(glimpse) / 16 else bits
    slots = keys >> np.uint64(32)
    slots ^= keys
    slots *= _MIXER + np.uint64(2 * len(keys))  # another in each round
    slots >>= np.uint64(64 - bits)
    table, is_taken = np.zeros(2**bits, np.uint64), np.zeros(2**bits, bool)
    places = slots.view(np.int64)
    table[places], is_taken[places] = keys, True
    lost, taken = np.flatnonzero(table.take(places) != keys), np.flatnonzero(is_taken)
    distinct, others = table.take(taken), _grouped(keys.take(lost))
    table.view(np.int64)[taken] = np.arange(len(taken))
    group = table.view(np.int64).take(places)
    group[lost] = others.group + len(taken)
    return Ties(group, np.append(distinct, others.keys))


def _keys(columns: Sequence[Floats]) -> NDArray[np.uint64]:
    """Equal for equal rows; for two others, only by a chance of one in 2⁶⁴."""
    keys = (columns[0] + 0.0).view(np.uint64)
    for column in columns[1:]:
        for _ in range(2):
            keys ^= keys >> np.uint64(32)
            keys *= _MIXER
        keys += (column + 0.0).view(np.uint64)
    return keys
