"""Where the training rows lie, so that a query beyond them can be told."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitline.solver.arrays import Floats, Mask, any_in_row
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

    @classmethod
    def of(cls, x: Floats, lows: Floats, highs: Floats, is_quantity: Mask) -> Self:
        columns = np.flatnonzero(is_quantity & (highs > lows))
        if not 1 < len(columns) <= len(x) / 2:
            return cls(lows, highs)
        sample = x[sample_rows(len(x))][:, columns]
        sample -= sample.mean(axis=0)
        covariance = sample.T @ sample
        spreads = np.sqrt(covariance.diagonal())
        if not (np.isfinite(covariance).all() and spreads.all()):
            return cls(lows, highs)
        variances, vectors = np.linalg.eigh(covariance / spreads / spreads[:, None])
        count = min(int((variances < _THIN).sum()), _MOST_DIRECTIONS)
        if not count:
            return cls(lows, highs)
        directions = np.zeros((len(lows), count))
        directions[columns] = vectors[:, :count] / spreads[:, None] * np.sqrt(len(sample))
        blocks = (x[start : start + _BLOCK] for start in range(0, len(x), _BLOCK))
        ends = np.vstack([column_ranges((block - lows) @ directions) for block in blocks])
        least, most = ends.min(axis=0), ends.max(axis=0)
        return cls(
            lows, highs, np.vstack([directions, -(least + most) / 2]) / ((most - least) / 2 + 1e-6)
        )

    def outside(self, x: Floats) -> Mask | None:
        """The rows beyond a column's range, if there are any."""
        beyond = (x < self.lows) | (x > self.highs)
        return any_in_row(beyond) if np.count_nonzero(beyond) else None

    def far_in_combination(self, x: Floats) -> Mask | None:
        """The rows more than twice as far out, in a thin direction, as any training row."""
        if self.thin is None:
            return None
        return any_in_row(np.abs((x - self.lows) @ self.thin[:-1] + self.thin[-1]) > 2)
