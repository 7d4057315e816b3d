"""How the size of the noise varies, along one predictor or along the fitted values.

Two families compete with a constant, by the likelihood of the squared residuals: a fan, which
grows steadily, and a kernel mean, which can follow a burst.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask, PerFit

_GLIMPSE = 256
_SAMPLE, _BINS, _FEWEST_ROWS = 4096, 128, 10
# In log likelihood. Equal noise gains this much in under 1% of samples.
_PLAIN_FAN, _PLAIN_KERNEL_MEAN = 2.7, 5.5
_LEAST_CHANGE = 1.15
_SUSPECT_TREND = 2.1  # standard errors, for one predictor
_WIDTHS = 2.0 ** -np.arange(2, 7)  # of the kernels, as shares of the rows
_PRIOR_ROWS = 0.3  # of the overall variance, in each kernel mean
_FAN_RATIOS = np.exp([sign * step for sign in (1, -1) for step in np.geomspace(0.2, 7, 32)])
_FAN_SLOPES = np.append(_FAN_RATIOS - 1, _FAN_RATIOS**2 - 1)[:, None]
_JITTER = np.random.default_rng(0).random(_SAMPLE)


@dataclass(frozen=True)
class Profile:
    """The noise's standard deviation as a multiple of the typical one, linear between knots."""

    column: int | None  # the predictor that it follows, or None for the fitted values
    knots: Floats
    ratios: Floats
    df: Floats  # of each ratio
    growth: Floats  # (2,) for each unit below the first knot, and above the last

    def at(self, x: Floats, values: Floats) -> tuple[Floats, Floats]:
        along = values if self.column is None else x[:, self.column]
        ratio = np.interp(along, self.knots, self.ratios)
        if self.growth.any():
            ratio += self.growth[0] * np.maximum(self.knots[0] - along, 0)
            ratio += self.growth[1] * np.maximum(along - self.knots[-1], 0)
        return ratio, np.interp(along, self.knots, self.df)


class _Bins(NamedTuple):
    """Rows in order along one coordinate, in runs of about equal length that keep ties together."""

    squares: Floats  # by row, with a mean of 1
    of_row: Indices
    knots: Floats
    counts: Floats
    sums: Floats


class _Candidate(NamedTuple):
    gain: float
    variances: Floats
    df: Floats
    is_fan: bool

    @property
    def plain_gain(self) -> float:
        return _PLAIN_FAN if self.is_fan else _PLAIN_KERNEL_MEAN


def sample_rows(n_rows: int) -> Indices:
    """Spread over all the rows, and in step with no period in them."""
    if n_rows <= _SAMPLE:
        return np.arange(n_rows)
    edges = np.arange(_SAMPLE + 1) * n_rows // _SAMPLE
    return edges[:-1] + (_JITTER * (edges[1:] - edges[:-1])).astype(np.intp)


def find_profile(standardised: Floats, x: Floats, fitted: Floats) -> Profile | None:
    """None unless the noise plainly varies. The residuals have a variance of 1, or are NaN."""
    known = np.isfinite(standardised + fitted * 0)
    squares = np.square(standardised)
    if not known.all():
        squares, x, fitted = squares[known], x[known], fitted[known]
    if len(squares) < _FEWEST_ROWS or not 0 < (size := squares.mean()) < np.inf:
        return None
    sizes = _scores(np.sqrt(squares))
    found = [
        (candidate, column, bins)
        for column, along in _coordinates(sizes, x, fitted)
        if _is_suspect(sizes, along, x.shape[1]) and (bins := _bin(squares / size, along))
        for candidate in (_fan(bins), _kernel_mean(bins))
    ]
    if not found:
        return None
    best, column, bins = max(found, key=lambda entry: entry[0].gain - entry[0].plain_gain)
    ratios = np.sqrt(best.variances)
    doubt = np.log(x.shape[1]) + _FEWEST_ROWS / len(squares)
    is_plain = any(_evidence(candidate, its_bins) > doubt for candidate, _, its_bins in found)
    if not (is_plain and max(ratios.max(), ratios.min() ** -0.5) > _LEAST_CHANGE):
        return None
    dispersion = _dispersion(bins.squares / best.variances[bins.of_row])
    ratios *= np.sqrt(size)
    slopes = (ratios[[0, -1]] - ratios[[1, -2]]) / np.diff(bins.knots)[[0, -1]]
    growth = np.nan_to_num(slopes, posinf=0).clip(0) * best.is_fan
    return Profile(column, bins.knots, ratios, np.maximum(best.df / dispersion, 3), growth)


def may_vary(standardised: Floats, x: Floats, fitted: Floats) -> Mask:
    """For each of a stack of fits, with x (g, d, n), whether `find_profile` might find one."""
    found, (_, n_predictors, n_rows) = np.zeros(len(x), bool), x.shape
    if n_rows >= _FEWEST_ROWS:
        sizes = _scores(np.abs(standardised))
        for along in (*x.swapaxes(0, 1), *[fitted] * (n_predictors > 1)):
            found |= _is_suspect(sizes, along, n_predictors)
    return found


@np.errstate(invalid="ignore")
def _scores(values: Floats) -> Floats:
    """About their mean, with a sum of squares of 1."""
    centred = values - values.sum(axis=-1, keepdims=True) / values.shape[-1]
    return np.asarray(centred / np.sqrt(np.vecdot(centred, centred))[..., None])


def _is_suspect(sizes: Floats, along: Floats, n_predictors: int) -> PerFit:
    """A cheap and lenient test, for a trend in the sizes or for any window where they differ."""
    n_rows, order = sizes.shape[-1], along.argsort()
    trend = np.square(np.vecdot(sizes, _scores(along))) * n_rows
    found = ~(trend < _SUSPECT_TREND**2 + 2 * math.log(n_predictors))
    running = np.zeros((*sizes.shape[:-1], n_rows + 1))
    np.take_along_axis(sizes, order, axis=-1).cumsum(axis=-1, out=running[..., 1:])
    chance, width = min(0.25 + 0.85 * math.log(n_rows), 4.5), n_rows
    while (width := width // 2) >= max(n_rows // 64, 2):
        sums = np.abs(running[..., width:] - running[..., :-width]).max(axis=-1)
        found |= sums > chance * math.sqrt(width * (n_rows - width)) / n_rows
    return found


def _evidence(candidate: _Candidate, bins: _Bins) -> float:
    """Beyond what is plain. Heavy tails make any pattern look surer than it is."""
    left = _dispersion(bins.squares / candidate.variances[bins.of_row])
    gain = candidate.gain / math.sqrt(left * _dispersion(bins.squares))
    return gain - candidate.plain_gain


def _dispersion(squares: Floats) -> float:
    """1 for the squares of normal noise, and more for heavier tails."""
    return max(float(len(squares) * (squares @ squares) / squares.sum() ** 2 - 1) / 2, 1.0)


def _coordinates(sizes: Floats, x: Floats, fitted: Floats) -> Iterator[tuple[int | None, Floats]]:
    """Of several predictors, the likeliest: one by a trend in the sizes, and one by its order."""
    if x.shape[1] == 1:
        yield 0, x[:, 0]
        return
    yield None, fitted
    shares = np.full(len(x), 1 / len(x))
    centred = x - shares @ x
    spread = np.einsum("ij,ij->j", centred, centred)
    strength = (sizes @ centred) ** 2 / spread
    distances = np.abs(centred, out=centred)
    uneven = spread - len(x) * (shares @ distances) ** 2
    strength += (sizes @ distances) ** 2 / np.where(uneven > 1e-9 * spread, uneven, np.inf)
    strength[np.isnan(strength)] = 0
    may_rise = np.flatnonzero((x[1:_GLIMPSE] >= x[: min(len(x), _GLIMPSE) - 1]).all(axis=0))
    rising = islice((at for at in may_rise.tolist() if (x[1:, at] >= x[:-1, at]).all()), 1)
    for column in {int(strength.argmax()), *rising}:
        yield column, x[:, column]


def _bin(squares: Floats, along: Floats) -> _Bins | None:
    order = along.argsort()
    squares, along = squares[order], along[order]
    starts = along.searchsorted(along) * _BINS // len(along)
    of_row = np.zeros(len(along), np.intp)
    (starts[1:] > starts[:-1]).cumsum(out=of_row[1:])
    counts = np.bincount(of_row).astype(np.float64)
    knots = _totals(of_row, along / counts[of_row])
    if len(knots) < 2 or not (
        (knots[1:] > knots[:-1]).all() and math.isfinite(knots[-1] - knots[0])
    ):
        return None
    return _Bins(squares, of_row, knots, counts, _totals(of_row, squares))


def _totals(of_row: Indices, values: Floats) -> Floats:
    return np.asarray(np.bincount(of_row, values), np.float64)


def _fan(bins: _Bins) -> _Candidate:
    """The deviation, or the variance, is a straight line. Each slope counts by its likelihood."""
    n_rows = len(bins.squares)
    place = (bins.knots - bins.knots[0]) / (bins.knots[-1] - bins.knots[0])
    shapes = _FAN_SLOPES * place
    shapes += 1
    shapes[: len(_FAN_RATIOS)] **= 2
    logs = np.log(shapes)
    logs += np.log(np.reciprocal(shapes, out=shapes) @ bins.sums / n_rows)[:, None]
    gains = -(logs @ bins.counts) / 2
    shares = np.exp(gains - (most := gains.max()))
    gain = most + np.log((total := shares.sum()) / len(shares))
    shares /= total
    mean = shares @ logs
    doubt = shares @ np.square(np.subtract(logs, mean, out=logs), out=logs) + 2 / n_rows
    return _Candidate(gain + 1, np.exp(mean), 2 / doubt, is_fan=True)


def _kernel_mean(bins: _Bins) -> _Candidate:
    """The width is the one under which each row, left out, is likeliest."""
    squares, n_rows = bins.squares, len(bins.squares)
    kernels = _kernels(len(bins.knots))
    sums, counts = (kernels @ bins.sums + _PRIOR_ROWS, kernels @ bins.counts + _PRIOR_ROWS)
    left_out = np.empty((len(kernels) + 1, n_rows))
    np.subtract(sums.take(bins.of_row, axis=1), squares, out=left_out[:-1])
    left_out[:-1] /= (counts - 1).take(bins.of_row, axis=1)
    left_out[-1] = (n_rows + _PRIOR_ROWS - squares) / (n_rows - 1 + _PRIOR_ROWS)
    losses = (np.log(left_out) + squares / left_out).sum(axis=1) / 2
    best = int(losses[:-1].argmin())
    # A mean is too low at the edge of a burst, so each bin takes the greatest one close by.
    is_close = kernels[best] > np.exp(-0.8)
    variances = (is_close * (sums[best] / counts[best])).max(axis=1)
    df = counts[best] ** 2 / (np.square(kernels[best]) @ bins.counts)
    return _Candidate(losses[-1] - losses[best], variances, df, is_fan=False)


@lru_cache(_BINS)
def _kernels(n_bins: int) -> Floats:
    steps = np.subtract.outer(np.arange(n_bins), np.arange(n_bins)) / n_bins
    return np.exp(-np.minimum(np.square(steps / _WIDTHS[:, None, None]) / 2, 50))
