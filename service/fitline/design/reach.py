"""Where the training rows lie, so that a query beyond them can be told."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitline.design.training import Training
from fitline.solver.arrays import Floats, Indices, Mask, any_in_row
from fitline.solver.noise.profile import sample_rows
from fitline.solver.ranges import column_ranges

_THIN = 0.25  # the variance along a direction, where unrelated columns have 1
_MOST_DIRECTIONS = 8
_BLOCK = 4096


@dataclass(frozen=True)
class Reach:
    """Each column's range. Columns that move together also leave some combinations unseen."""

    lows: Floats
    highs: Floats
    # The rows are thin in these directions, (d + 1, k): [x - lows, 1] @ thin is within ±1.
    thin: Floats | None = None
    typical: Floats | None = None  # each quantity's mean, and each category's commonest level

    @classmethod
    def of(cls, training: Training) -> Self:
        x, (lows, highs), design = training.inputs, training.ranges, training.design.inputs
        sample = x[sample_rows(len(x))]
        typical = (sample / len(sample)).sum(axis=0).clip(lows, highs)
        for factor, span in zip(design.factors, design.spans, strict=True):
            if factor.width and not factor.is_quantity:
                commonest = np.append(1 - typical[span].sum(), typical[span]).argmax()
                typical[span] = np.arange(1, factor.width + 1) == commonest
        is_quantity = np.array([factor.is_quantity for factor in design.factor_of_predictor])
        columns = np.flatnonzero(is_quantity & (highs > lows) & training.design.has_range)
        is_judged = 1 < len(columns) <= len(x) / 2
        return cls(
            lows, highs, _thin_directions(x, lows, sample, columns) if is_judged else None, typical
        )

    def outside(self, x: Floats, has_range: Mask | bool = True) -> Mask | None:
        """The rows beyond a column's range, if there are any."""
        beyond = (x < self.lows) | (x > self.highs)
        if has_range is not True:
            beyond &= has_range
        return any_in_row(beyond) if np.count_nonzero(beyond) else None

    def far_in_combination(self, x: Floats) -> Mask | None:
        """The rows more than twice as far out, in a thin direction, as any training row."""
        if self.thin is None:
            return None
        return any_in_row(np.abs((x - self.lows) @ self.thin[:-1] + self.thin[-1]) > 2)


def _thin_directions(x: Floats, lows: Floats, sample: Floats, columns: Indices) -> Floats | None:
    centred = sample[:, columns] - sample[:, columns].mean(axis=0)
    covariance = centred.T @ centred / len(centred)
    spreads = np.sqrt(covariance.diagonal())
    if not (np.isfinite(covariance).all() and spreads.all()):
        return None
    variances, vectors = np.linalg.eigh(covariance / spreads / spreads[:, None])
    if not (count := min(int((variances < _THIN).sum()), _MOST_DIRECTIONS)):
        return None
    directions = np.zeros((len(lows), count))
    directions[columns] = vectors[:, :count] / spreads[:, None]
    blocks = (x[start : start + _BLOCK] for start in range(0, len(x), _BLOCK))
    ends = np.vstack([column_ranges((block - lows) @ directions) for block in blocks])
    least, most = ends.min(axis=0), ends.max(axis=0)
    return np.asarray(np.vstack([directions, -(least + most) / 2]) / ((most - least) / 2 + 1e-6))
