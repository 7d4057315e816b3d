"""The bounded sample of training rows that a model keeps for its plots."""

from dataclasses import dataclass

import numpy as np

from fitline.design.training import Training
from fitline.design.transforms import LINKS
from fitline.errors import InvalidInputError
from fitline.methods.base import Method
from fitline.solver.arrays import Floats, Indices
from fitline.solver.distributions import normal_quantiles
from fitline.solver.noise.profile import sample_rows

SAMPLE_SIZE = 5000
_EXTREME_RESIDUALS = 250  # at each end
_EXTREME_POSITIONS = 25
_ALL_RANKED = 2**16
_TAIL = 100  # of the rows that `sample_rows` gives, at each end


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
    ranked, n_below = _rank(residuals)
    rows = np.arange(len(y))
    if len(y) > SAMPLE_SIZE:
        rows = _choose_rows(residuals, ranked, fitted if x is None else x)
    rows = rows[residuals[rows].argsort()]
    kept = residuals[rows]
    # Sampled rows with equal residuals spread evenly over the ranks that this value holds.
    first, last = n_below[ranked.searchsorted(kept)], n_below[ranked.searchsorted(kept, "right")]
    start, stop = kept.searchsorted(kept), kept.searchsorted(kept, "right")
    ranks = first + (np.arange(len(kept)) - start + 0.5) / (stop - start) * (last - first)
    quantiles = normal_quantiles(ranks / max(n_below[ranked.searchsorted(np.nan)], 1))
    x, level = (np.empty(0) if values is None else values[rows] for values in (x, level))
    in_own_units = LINKS[design.link].inverse if design.link else np.asarray
    return Sample(x, in_own_units(y[rows]), in_own_units(fitted[rows]), kept, quantiles, level)


def _rank(residuals: Floats) -> tuple[Floats, Floats]:
    """Residuals in rising order, and how many rows come before each, and then in all.

    Sorting many would take longer than their fit, so between the tails a few stand for the rest.
    """
    if len(residuals) <= _ALL_RANKED:
        return np.sort(residuals), np.arange(len(residuals) + 1.0)
    few = np.sort(residuals[sample_rows(len(residuals))])
    low, high = few[_TAIL], few[max(int(few.searchsorted(np.nan)) - 1 - _TAIL, 0)]
    tails = np.sort(residuals.compress(~((residuals > low) & (residuals < high))))
    middle, at = few[(few > low) & (few < high)], tails.searchsorted(low, "right")
    share = (len(residuals) - len(tails)) / max(len(middle), 1)
    counts = np.insert(np.ones(len(tails)), at, np.full(len(middle), share))
    return np.insert(tails, at, middle), np.append(0, counts.cumsum())


def _choose_rows(residuals: Floats, ranked: Floats, positions: Floats) -> Indices:
    n_random = SAMPLE_SIZE - 2 * (_EXTREME_RESIDUALS + _EXTREME_POSITIONS)
    random = np.random.default_rng(0).choice(len(residuals), n_random, replace=False)
    outliers = _ends(residuals, ranked, _EXTREME_RESIDUALS)
    outermost = _ends(positions, np.sort(positions[random]), _EXTREME_POSITIONS)
    rows: Indices = np.sort(np.concatenate([random, *outliers, *outermost]))
    return rows.compress(np.append(True, rows[1:] > rows[:-1]))


def _ends(values: Floats, ranked: Floats, count: int) -> tuple[Indices, Indices]:
    """The `count` rows at each end. `ranked`, some or all of the values, narrows the search."""
    n_known = int(np.searchsorted(ranked, np.nan))
    low = np.flatnonzero(values <= ranked[count - 1])
    high = np.flatnonzero(values >= ranked[max(n_known - count, 0)])
    return low[np.argsort(values[low])[:count]], high[np.argsort(values[high])[-count:]]
