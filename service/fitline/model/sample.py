"""The bounded sample of training rows that a model keeps for its plots."""

from dataclasses import dataclass

import numpy as np

from fitline.design.training import Training
from fitline.design.transforms import LINKS
from fitline.errors import InvalidInputError
from fitline.methods.base import Method
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.distributions import normal_quantiles
from fitline.solver.sampling import sample_rows

SAMPLE_SIZE = 5000
_EXTREME_RESIDUALS = 250  # at each end
_EXTREME_POSITIONS = 25
_ALL_RANKED, _ALL_OF_TAILS = 2**15, 2**13
_LEAST_TAIL = 100  # of the rows that `sample_rows` gives, at each end


@dataclass(frozen=True)
class Sample:
    """Rows in rising order of residual. Those with no fitted value come last, with NaN."""

    x: Floats  # the axis of a curve, or of a curve for each level; else empty
    y: Floats
    fitted: Floats
    residuals: Floats  # times the root of the row's weight
    quantiles: Floats  # normal quantile of the residual's rank among all rows
    level: Floats  # where there is a curve for each; else empty

    @property
    def nbytes(self) -> int:
        return 6 * self.y.nbytes


NO_SAMPLE = Sample(*np.empty((6, 0)))


def require_no_rows_kept(method: Method, has_diagnostics: bool) -> None:
    if method.selectors()["model"] != "linear":
        cause = "a local model predicts from its rows, and keeps them all. Fit a linear model"
    elif has_diagnostics:
        cause = "diagnostics are kept too, and give away every y. Leave diagnostics out"
    else:
        return
    raise InvalidInputError(f"keep_sample is false, but {cause}.", "/keep_sample")


def take_sample(training: Training, fitted: Floats, residuals: Floats) -> Sample:
    """y and the fitted values are in y's own units, and the residuals on the fitted scale."""
    design, y, residuals = training.design, training.y, training.weighted(residuals)
    x, level = training.along if design.axis else None, None
    if pair := design.axis_and_category:
        x, level = (training.columns[at] for at in pair)
    is_kept = np.full(len(y), len(y) <= SAMPLE_SIZE)
    if len(y) > SAMPLE_SIZE:
        is_kept[sample_rows(len(y))] = is_kept[_outermost(fitted if x is None else x)] = True
    rows, shares = _ranked(residuals, is_kept)
    n_known = len(rows) - np.count_nonzero(np.isnan(shares))
    is_kept[rows[:_EXTREME_RESIDUALS]] = is_kept[rows[:n_known][-_EXTREME_RESIDUALS:]] = True
    rows, shares = rows[chosen := is_kept[rows]], shares[chosen]
    x, level = (np.empty(0) if values is None else values[rows] for values in (x, level))
    in_own_units = LINKS[design.link].inverse if design.link else np.asarray
    y, fitted = in_own_units(y[rows]), in_own_units(fitted[rows])
    return Sample(x, y, fitted, residuals[rows], normal_quantiles(shares), level)


def _ranked(residuals: Floats, is_kept: Mask) -> tuple[Indices, Floats]:
    """Some rows in rising order of residual, and the share of all that lies below each."""
    rows, counts = _standing_for_all(residuals, is_kept, _ALL_RANKED)
    order = residuals[rows].argsort()
    rows, counts = rows[order], counts[order]
    counts[np.isnan(residuals[rows])] = np.nan
    below = counts.cumsum()
    return rows, (below - counts / 2) / np.fmax.reduce(below)


def _standing_for_all(residuals: Floats, is_kept: Mask, few: int) -> tuple[Indices, Floats]:
    """Some rows, and how many each stands for. Sorting all would take longer than their fit.

    Between the tails, a sample and those kept stand for the rest. The tails are thinned likewise.
    """
    if len(residuals) <= few:
        return np.arange(len(residuals)), np.ones(len(residuals))
    tails, is_middle = _tails(residuals, _EXTREME_RESIDUALS, _LEAST_TAIL), is_kept.copy()
    is_middle[sample_rows(len(residuals))], is_middle[tails] = True, False
    middle = np.flatnonzero(is_middle)
    outer, counts = _standing_for_all(residuals[tails], is_kept[tails], _ALL_OF_TAILS)
    each = np.full(len(middle), (len(residuals) - len(tails)) / len(middle))
    return np.append(tails[outer], middle), np.append(counts, each)


def _outermost(positions: Floats) -> Indices:
    rows = _tails(positions, _EXTREME_POSITIONS, 4)
    rows = rows[positions[rows].argsort()]
    return np.append(rows[:_EXTREME_POSITIONS], rows[-_EXTREME_POSITIONS:])


def _tails(values: Floats, count: int, least_rank: int) -> Indices:
    """About twice `count` rows at each end, or those beyond that rank in a sample."""
    few = np.sort(values[sample_rows(len(values))])
    rank = max(2 * count * len(few) // len(values), least_rank)
    low, high = few[rank], few[max(int(few.searchsorted(np.nan)) - 1 - rank, 0)]
    return np.flatnonzero((values < low) | (values > high))
