"""Where the training rows lie, so that a query beyond them can be told."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import eigh, lapack

from fitline.design.design import Design
from fitline.design.training import Training
from fitline.solver.arrays import Floats, Indices, Mask, any_in_row
from fitline.solver.blocks import less_row, map_blocks
from fitline.solver.linear.coded import Predictors, numbers_of, predictor_means, rows_of
from fitline.solver.ranges import column_ranges, rows_beyond
from fitline.solver.sampling import sample_rows

_THIN = 0.25  # the variance along a direction, where unrelated columns have 1
_MOST_DIRECTIONS, _MANY_COLUMNS = 8, 100


@dataclass(frozen=True)
class Reach:
    """Each column's range. Columns that move together also leave some combinations unseen.

    Its arrays may have a leading axis, with an entry for each row of a query.
    """

    lows: Floats
    highs: Floats
    # The rows are thin in these directions, (d + 1, k): [x - lows, 1] @ thin is within ±1.
    thin: Floats | None = None
    typical: Floats | None = None  # each quantity's mean, and each category's commonest level

    @classmethod
    def of(cls, training: Training) -> Self:
        x, (lows, highs), design = training.inputs, training.ranges, training.design.inputs
        rows, pieces = sample_rows(training.n_rows), training.pieces
        sample = pieces.take(rows).inputs if pieces else rows_of(x, rows)
        means = predictor_means(sample).clip(lows, highs)
        columns = np.flatnonzero(_have_reach(training.design) & (highs > lows))
        thin = None
        if _is_judged(len(columns), training.n_rows):
            thin = _thin_directions(training, sample, means, columns)
        return cls(lows, highs, thin, typical_of(design, means))

    @staticmethod
    def most_directions(n_columns: int) -> int:
        return min(n_columns - 1, _MOST_DIRECTIONS)

    def outside(self, x: Predictors, has_range: Mask | bool = True) -> Mask | None:
        """The rows beyond a column's range, if there are any."""
        numbers, kept = numbers_of(x)
        lows, highs = self.lows[..., kept], self.highs[..., kept]
        if not isinstance(has_range, bool):
            lows = np.where(has_range[kept], lows, -np.inf)
            highs = np.where(has_range[kept], highs, np.inf)
        return rows_beyond(numbers, lows, highs)

    def far_in_combination(self, x: Predictors) -> Mask | None:
        """The rows more than twice as far out, in a thin direction, as any training row."""
        if self.thin is None:
            return None
        numbers, kept = numbers_of(x)
        offsets, thin = numbers - self.lows[..., kept], self.thin[..., :-1, :][..., kept, :]
        turned = offsets @ thin if thin.ndim == 2 else np.vecmat(offsets, thin)
        turned += self.thin[..., -1, :]
        return any_in_row(np.abs(turned) > 2)


def typical_of(inputs: Design, means: Floats) -> Floats:
    """From those of the predictors, (…, d), in place. Of levels as common, the first is taken."""
    for span in inputs.category_spans:
        shares = means[..., span]
        every = np.concatenate([1 - shares.sum(axis=-1, keepdims=True), shares], axis=-1)
        shares[:] = np.arange(1, every.shape[-1]) == every.round(9).argmax(axis=-1, keepdims=True)
    return means


def thin_directions_of_stack(design: Design, inputs: Floats) -> Floats:
    """`Reach.thin` for each of some fits, (g, d, n), all finite. Spare directions are 0."""
    (n_fits, width, n_rows), columns = inputs.shape, np.flatnonzero(_have_reach(design))
    thin = np.zeros((n_fits, width + 1, Reach.most_directions(width)))
    if _is_judged(len(columns), n_rows):
        x = inputs if len(columns) == width else inputs[:, columns]
        centred = x - x.mean(axis=-1, keepdims=True)
        correlation, spreads = _correlation(centred @ (centred / n_rows).mT)
        # By Gershgorin, the others have no thin direction.
        some = np.flatnonzero((np.abs(correlation).sum(axis=-1) > 2 - _THIN).any(axis=-1))
        directions, is_thin = _thinnest(correlation[some], spreads[some])
        turned = directions.mT @ (x[some] - x[some].min(axis=-1, keepdims=True))
        found = _within_one(directions, turned.min(axis=-1), turned.max(axis=-1))
        thin[np.ix_(some, np.append(columns, width), np.arange(found.shape[-1]))] = (
            found * is_thin[:, None]
        )
    return thin


def _have_reach(design: Design) -> Mask:
    """Of the predictors of its inputs, those along which a query can be too far out."""
    return np.asarray(np.logical_not(design.inputs.is_indicator) & design.has_range)


def _is_judged(n_columns: int, n_rows: int) -> bool:
    return 1 < n_columns <= n_rows / 2


def _correlation(covariance: Floats) -> tuple[Floats, Floats]:
    spreads = np.sqrt(covariance.diagonal(axis1=-2, axis2=-1))[..., None]
    return covariance / spreads / spreads.mT, spreads


def _thinnest(correlation: Floats, spreads: Floats) -> tuple[Floats, Mask]:
    """The directions of least variance, and which of them are thin."""
    count = Reach.most_directions(correlation.shape[-1])
    if correlation.ndim == 2 and len(correlation) > _MANY_COLUMNS:
        variances, vectors = eigh(correlation, subset_by_index=(0, count - 1), check_finite=False)
    else:
        variances, vectors = np.linalg.eigh(correlation)
    return vectors[..., :count] / spreads, variances[..., :count] < _THIN


def _within_one(directions: Floats, least: Floats, most: Floats) -> Floats:
    middle, half = (least + most)[..., None, :] / 2, (most - least)[..., None, :] / 2
    return np.concatenate([directions, -middle], axis=-2) / (half + 1e-6)


def _thin_directions(
    training: Training, sample: Predictors, means: Floats, columns: Indices
) -> Floats | None:
    lows, highs = training.ranges
    centred, kept = numbers_of(sample)
    if len(columns) < centred.shape[1]:
        centred = centred[:, np.isin(np.arange(len(lows))[kept], columns)]
    centred = less_row(centred, means[columns])
    units = np.ones((len(columns), 1))
    if len(columns) > _MANY_COLUMNS:  # single precision is enough to tell where they are thin
        units = (highs - lows)[columns, None]
        centred = np.divide(centred, units.T, out=np.empty_like(centred, np.float32))
    correlation, spreads = _correlation((centred.T @ centred).astype(float) / len(centred))
    spreads *= units
    if not np.isfinite(correlation).all():
        return None
    if not lapack.dpotrf(correlation - _THIN * np.eye(len(columns)))[1]:  # none is thin
        return None
    thinnest, is_thin = _thinnest(correlation, spreads)
    if not is_thin.any():
        return None
    directions = np.zeros((len(lows), is_thin.sum()))
    directions[columns] = thinnest[:, is_thin]
    ends = np.vstack(list(training.map(partial(_ends, lows, directions))))
    return _within_one(directions, ends.min(axis=0), ends.max(axis=0))


def _ends(lows: Floats, directions: Floats, training: Training) -> Floats:
    """(2, k): the least and the most that the rows reach in each direction."""
    numbers, kept = numbers_of(training.inputs)
    turn = directions[kept].T.copy()

    def of_block(rows: slice) -> Floats:
        turned = turn @ less_row(numbers[rows], lows[kept]).T
        return np.array([turned.min(axis=1), turned.max(axis=1)])

    return np.array(column_ranges(np.vstack(map_blocks(of_block, *numbers.shape))))
