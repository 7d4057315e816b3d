"""A block of statistics at either end of a table, whatever its rows are called."""

from itertools import combinations, islice

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.solver.ranges import all_finite
from fitline.tables.files.table import FileTable
from fitline.tables.files.totals.figures import (
    BY_CHANCE,
    CLOSING_ROWS,
    MOST_KEYS,
    number_columns,
    refuse_row,
    rounding,
)

_FEWEST_OTHERS = 3
_KINDS = slice(0, 1), slice(1, 2), slice(2, None)  # among the figures: sum, mean and spreads
_BY_CHANCE_IN_ALL = 1e-6
_RARITY_OF_SUMS = 10
_LOST_IN_SUMS = 1e-9


def check_blocks(table: FileTable) -> None:
    """Two of its rows must be different figures of all the rows beyond it.

    Arrays run over the two ends, the figures, the sizes of a block, and the places in it.
    """
    if (most := min(CLOSING_ROWS, table.n_rows - _FEWEST_OTHERS)) < 2:
        return
    rows = np.array([table.n_rows - 1 - np.arange(most), np.arange(most)])
    is_near, columns = np.tri(most, dtype=bool), []
    for index, values in islice(number_columns(table, None), MOST_KEYS):
        figures, stated = _figures_beyond(values, values[rows]), values[rows][:, None, None]
        errors = np.abs(figures[..., None] - stated)
        is_near = is_near & ~(errors > BY_CHANCE * np.abs(stated))
        if not _have_two_kinds(is_near):
            return
        columns.append((index, stated, figures, errors))
    chances = np.where(is_near, 1.0, np.inf)
    for index, stated, figures, errors in columns:
        shares = np.zeros(rows.shape)
        for end, place in np.argwhere(is_near.any(axis=(1, 2))).tolist():
            shares[end, place] = rounding(table, int(rows[end, place]), index, _LOST_IN_SUMS)
        allowed = shares[:, None, None] * np.abs(stated)
        # Among honest rows, a mean is as likely as any value near it, and the others less so.
        deviation = figures[:, 2, :, None]
        scale = np.fmax(np.abs(stated), deviation[:, None]).repeat(figures.shape[1], axis=1)
        scale[:, 0], scale[:, 1] = scale[:, 0] * _RARITY_OF_SUMS, deviation
        chance = np.fmin(2 * allowed / scale, 1) ** (allowed > 0)
        chances = chances * np.where(errors > allowed, np.inf, chance)
    for end, size in np.argwhere(_least_chance(chances) < _BY_CHANCE_IN_ALL)[:1] if columns else ():
        first = 0 if end else int(rows[0, size])
        refuse_row(table, first, columns[0][0], "statistics", n_on_top=int(size) + 1)


def _figures_beyond(values: Floats, at_ends: Floats) -> Floats:
    """The sum, mean, deviation and other spreads of what is left without each size of block."""
    known = values if all_finite(values) else values[~np.isnan(values)]
    centre = known[len(known) // 2] if len(known) else 0.0
    known, left_out = known - centre, np.nan_to_num(at_ends - centre)
    count = len(known) - np.isfinite(at_ends).cumsum(axis=1)
    mean = (known.sum() - left_out.cumsum(axis=1)) / count
    squares = known @ known - np.square(left_out).cumsum(axis=1) - count * mean**2
    variance, mean = squares / (count - 1), mean + centre
    spreads = np.sqrt([variance, squares / count, variance / count, variance**2])
    figures = np.stack([count * mean, mean, *spreads], axis=1)
    return np.where(np.isnan(figures), np.inf, figures)


def _have_two_kinds(is_near: Mask) -> bool:
    found = [is_near[:, kind].any(axis=(1, 3)) for kind in _KINDS]
    return bool((np.sum(found, axis=0) > 1).any())


def _least_chance(chances: Floats) -> Floats:
    """For each end and size: of two places, that they hold two kinds of figure."""
    of_kinds = [chances[:, kind].min(axis=1) for kind in _KINDS]
    are_two = ~np.eye(chances.shape[-1], dtype=bool)
    pairs = (one[..., None] * other[..., None, :] for one, other in combinations(of_kinds, 2))
    return np.asarray(np.min([both[..., are_two].min(axis=-1) for both in pairs], axis=0))
