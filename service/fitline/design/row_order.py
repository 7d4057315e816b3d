"""The order in which the rows were measured, as far as the data tell it."""

import numpy as np

from fitline.design.training import Training
from fitline.solver.arrays import Floats, Indices
from fitline.solver.noise.trace import RowOrder

_GLIMPSE = 64
_SORTED_PAIRS = 8  # so many tied neighbours all rise, or all fall, by a chance under 1%


def row_orders(training: Training) -> list[RowOrder]:
    """By time if a predictor is one, else as sent. Never by a number, and never by y.

    Where times, or numbers that never fall, repeat beside categories, each level may also be a
    series of its own.
    """
    pairs = list(zip(training.design.inputs.factors, training.columns, strict=True))
    column = next((at for at, (f, _) in enumerate(pairs) if f.day_zero is not None), None)
    levels = [values for factor, values in pairs if not factor.is_quantity and factor.width]
    if column is None:
        orders = _as_sent(training)
        clocks = (values for factor, values in pairs if factor.is_quantity)
        is_panel = orders and levels and any(_rises(values, strictly=False) for values in clocks)
        return [*orders, RowOrder(np.lexsort(levels))] if is_panel else orders
    if _rises(times := training.columns[column]):
        return [RowOrder(None, times, column)]
    rows = np.argsort(times, kind="stable")
    orders = [RowOrder(_unsorted_within_ties(training, rows), times[rows], column)]
    if levels and not _rises(times[rows]):
        rows = np.lexsort([times, *levels])
        orders.append(RowOrder(rows, times[rows], column))
    return orders


def comes_sorted(training: Training) -> bool:
    """By y, or level by level, so that a run of the rows is unlike the rest."""
    for factor, values in zip(training.design.inputs.factors, training.columns, strict=True):
        is_category = factor.width and not factor.is_quantity
        if is_category and np.count_nonzero(values[1:] != values[:-1]) <= factor.width:
            return True
    return _is_monotone(training.y)


def _is_monotone(values: Floats) -> bool:
    return _rises(values, strictly=False) or _rises(values[::-1], strictly=False)


def _as_sent(training: Training) -> list[RowOrder]:
    for column, values in enumerate(training.columns):
        if _rises(values) or _rises(values[::-1]):
            return [RowOrder(None, np.abs(values - values[0]), column)]
    if _is_monotone(training.y):
        return []
    return [RowOrder(_unsorted_within_ties(training, None))]


def _rises(values: Floats, strictly: bool = True) -> bool:
    is_past = np.greater if strictly else np.greater_equal
    if len(values) > 2 and not (values[0] <= values[1] <= values[2]):
        return False
    return all(is_past(part[1:], part[:-1]).all() for part in (values[:_GLIMPSE], values))


def _unsorted_within_ties(training: Training, rows: Indices | None) -> Indices | None:
    """Replicates that were sorted by y would pass for drift, so they are shuffled."""
    order = RowOrder(rows)
    for size in (16 * _GLIMPSE, len(training.y)):
        head = order.take(slice(size))
        first = training.columns[0][head]
        if np.count_nonzero(first[1:] == first[:-1]) < _SORTED_PAIRS:
            return rows
        is_tied = np.logical_and.reduce([np.diff(values[head]) == 0 for values in training.columns])
        steps = np.diff(training.y[head])[is_tied]
        if np.count_nonzero(steps) < _SORTED_PAIRS or steps.min() < 0 < steps.max():
            return rows
    chance = np.random.default_rng(0).random(len(training.y))
    return np.asarray(order.take(np.lexsort([chance, np.append(0, np.cumsum(~is_tied))])))
