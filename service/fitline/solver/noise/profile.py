"""How the size of the noise varies, along one predictor, along the fitted values, or by level.

Three families compete with a constant, by the likelihood of the squared residuals: a fan, which
grows steadily, a kernel mean, which can follow a burst, and a mean for each level of a category.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask, PerFit
from fitline.solver.blocks import less_row
from fitline.solver.interpolation import interpolate
from fitline.solver.linear.coded import (
    Predictors,
    column_of,
    count_levels,
    levels_of,
    rows_of,
    without_spans,
)
from fitline.solver.noise.clues import MOST_TERMS

_GLIMPSE, _COLUMNS_AT_ONCE = 256, 16
_CELLS_AT_ONCE, _FEWEST_STACKED = 2**17, 5
_BINS, _FEWEST_ROWS = 128, 10
# In log likelihood. Equal noise gains this much in under 1% of samples.
_PLAIN_FAN, PLAIN_MEAN = 2.7, 5.5
_LEAST_CHANGE = 1.15
_SUSPECT_TREND = 2.1  # standard errors, for one predictor
_WIDTHS = 2.0 ** -np.arange(2, 7)  # of the kernels, as shares of the rows
_PRIOR_ROWS = 0.3  # of the overall variance, in each kernel mean
_LEVEL_PRIORS = np.array([[0.5], [4.0], [32.0]])  # the same, in each level's
_WILD_SQUARE = 9.0  # times the next
_FAN_RATIOS = np.exp([sign * step for sign in (1, -1) for step in np.geomspace(0.2, 7, 32)])
_FAN_SLOPES = np.append(_FAN_RATIOS - 1, _FAN_RATIOS**2 - 1)[:, None]
_FEW_SLOPES = _FAN_SLOPES[2::4]  # enough to tell whether there is a fan, though not its shape
_FACTORS = 48  # of the steepest fan, whose product stays within float64


@dataclass(frozen=True)
class Profile:
    """The noise's standard deviation as a multiple of the typical one, linear between knots."""

    column: int | None  # the predictor that it follows, or None for the fitted values
    knots: Floats
    ratios: Floats
    df: Floats  # of each ratio
    growth: Floats  # (2,) for each unit below the first knot, and above the last
    width: int = 1  # more, for the indicators of a category: the knots are then its levels

    def at(self, x: Predictors, values: Floats) -> Floats:
        """The ratio."""
        along = self._along(x, values)
        ratio = interpolate(along, self.knots, self.ratios)
        if self.growth[0]:
            ratio += self.growth[0] * np.maximum(self.knots[0] - along, 0)
        if self.growth[1]:
            ratio += self.growth[1] * np.maximum(along - self.knots[-1], 0)
        return ratio

    def df_at(self, x: Predictors, values: Floats) -> Floats:
        return interpolate(self._along(x, values), self.knots, self.df)

    def _along(self, x: Predictors, values: Floats) -> Floats:
        if self.column is None:
            return values
        if self.width == 1:
            return column_of(x, self.column)
        return levels_of(x, slice(self.column, self.column + self.width)).astype(np.float64)


class _Bins(NamedTuple):
    """Rows in order along one coordinate, in runs of about equal length that keep ties together.

    The fits of a stack, if none has ties, share their runs.
    """

    squares: Floats  # by row, with a mean of 1
    of_row: Indices
    knots: Floats
    counts: Floats
    sums: Floats


class _Candidate(NamedTuple):
    gain: PerFit
    is_fan: bool
    shape: Callable[[], tuple[Floats, Floats]]  # of one fit: each bin's variance, and its df
    is_by_level: bool = False

    @property
    def plain_gain(self) -> float:
        return _PLAIN_FAN if self.is_fan else PLAIN_MEAN


class Scatter(NamedTuple):
    """As `find_profile` takes it."""

    standardised: Floats
    x: Predictors
    fitted: Floats
    categories: Sequence[slice] = ()
    echo: float = 0.0


def find_profiles(fits: Sequence[Scatter | None]) -> list[Profile | None]:
    """Of fits of one size. Where there are many, most are cleared together."""
    given = list(filter(None, fits))
    suspects = iter([True] * len(given))
    if len(given) >= _FEWEST_STACKED:
        standardised, x, fitted = map(np.array, zip(*(fit[:3] for fit in given), strict=True))
        found = may_vary(standardised, x.mT, fitted, given[0].categories)
        suspects = iter(found | np.isnan(standardised).any(axis=1))
    return [find_profile(*fit) if fit and next(suspects) else None for fit in fits]


def find_profile(
    standardised: Floats,
    x: Predictors,
    fitted: Floats,
    categories: Sequence[slice] = (),
    echo: float = 0.0,
) -> Profile | None:
    """None unless the noise plainly varies. The residuals have a variance of 1, or are NaN.

    `categories` says which columns of x are the indicators of each. Skewed noise is larger where
    it has raised the fitted values: `echo` is the number of terms, over the root of the squares
    that they explain, and times the skew it is the false trend in standard errors.
    """
    known = np.isfinite(standardised + fitted * 0)
    squares = np.square(standardised)
    if not known.all():
        squares, x, fitted = squares[known], rows_of(x, np.flatnonzero(known)), fitted[known]
    is_echo = echo > 1 and echo * abs(_skew(standardised[known])) > 1
    along = None if is_echo else fitted
    if not (profile := _best_profile(squares, x, along, categories)):
        return None
    second, greatest = np.partition(squares, -2)[-2:]
    # One wild row is an outlier, and no sign that the noise is larger around it.
    if greatest > _WILD_SQUARE * second and not _best_profile(
        np.minimum(squares, second), x, along, categories
    ):
        return None
    return profile


def _skew(residuals: Floats) -> float:
    """As the correlation of their sizes with them."""
    return float(_scores(residuals) @ _scores(np.abs(residuals))) if len(residuals) else 0.0


def _best_profile(
    squares: Floats, x: Predictors, fitted: Floats | None, categories: Sequence[slice]
) -> Profile | None:
    if len(squares) < _FEWEST_ROWS or not 0 < (size := squares.mean()) < np.inf:
        return None
    sizes = _scores(np.sqrt(squares))
    found = [
        (candidate, column, bins)
        for column, along in _coordinates(sizes, x, fitted, categories)
        if _is_suspect(sizes, along, x.shape[1]) and (bins := _bin(squares / size, along))
        for candidate in (_fan(bins, _FEW_SLOPES), _kernel_mean(bins))
    ]
    found += [
        (
            _level_means(bins := _by_level(squares / size, levels_of(x, span), span)),
            span.start,
            bins,
        )
        for span in categories
    ]
    doubt = _doubt(*x.shape)
    if not any(_may_be_plain(c, bins, doubt) and _is_plain(c, bins, doubt) for c, _, bins in found):
        return None
    found = [(_fan(bins, _FAN_SLOPES) if c.is_fan else c, at, bins) for c, at, bins in found]
    best, column, bins = max(found, key=lambda entry: entry[0].gain - entry[0].plain_gain)
    variances, df = best.shape()
    ratios = np.sqrt(variances)
    if not differ_enough(ratios):
        return None
    dispersion = _dispersion(bins.squares / variances[bins.of_row])
    ratios *= np.sqrt(size)
    slopes = (ratios[[0, -1]] - ratios[[1, -2]]) / np.diff(bins.knots)[[0, -1]]
    growth = np.where((slopes > 0) & (slopes < np.inf), slopes, 0) * best.is_fan
    width = len(bins.knots) - 1 if best.is_by_level else 1
    return Profile(column, bins.knots, ratios, np.maximum(df / dispersion, 3), growth, width)


def differ_enough(ratios: Floats) -> bool:
    """For intervals to follow them. Too wide an interval does less harm than too narrow a one."""
    return bool(max(ratios.max(), ratios.min() ** -0.5) > _LEAST_CHANGE)


def may_vary(standardised: Floats, x: Floats, fitted: Floats, categories: Sequence[slice]) -> Mask:
    """For each of a stack of fits, with x (g, d, n), whether `find_profile` might find one."""
    found, (n_fits, n_predictors, n_rows) = np.zeros(len(x), bool), x.shape
    if n_rows < _FEWEST_ROWS:
        return found
    sizes, every = _scores(np.abs(standardised)), np.arange(n_fits)
    tried = [(every, x[:, 0])]
    if n_predictors > 1:
        rising = np.asarray((x[..., 1:_FEWEST_ROWS] >= x[..., : _FEWEST_ROWS - 1]).all(axis=-1))
        likeliest = _likeliest_column(sizes, x.mT)
        rising[every, likeliest] = False
        tried = [(every, fitted), (every, x[every, likeliest])]
        tried += [(rising.nonzero()[0], x[rising])] if rising.any() else []
    held = [
        _is_suspect(sizes if own is every else sizes[own], at, n_predictors) for own, at in tried
    ]
    kept = ((own[is_held], at[is_held]) for (own, at), is_held in zip(tried, held, strict=True))
    fits, along = map(np.concatenate, zip(*kept, strict=True))
    step = _CELLS_AT_ONCE // (len(_FEW_SLOPES) * min(n_rows, _BINS))
    for some in (slice(start, start + step) for start in range(0, len(fits), step)):
        found[fits[some][_may_be_unequal(standardised[fits[some]], along[some], n_predictors)]] = 1
    for span in categories:
        squares = np.square(standardised)
        bins = _by_level(squares / squares.mean(axis=1)[:, None], levels_of(x.mT, span), span)
        found |= _may_be_plain(_level_means(bins), bins, _doubt(n_rows, n_predictors) - 1e-6)
    return found


def _may_be_unequal(standardised: Floats, along: Floats, n_predictors: int) -> Mask:
    squares, order, n_rows = np.square(standardised), along.argsort(), along.shape[1]
    squares /= squares.mean(axis=1, keepdims=True)
    squares, along = (np.take_along_axis(values, order, axis=1) for values in (squares, along))
    bins, doubt = _binned(squares, along, np.arange(n_rows)), _doubt(n_rows, n_predictors) - 1e-6
    # Fitted values that are this close may be equal in the fit itself.
    found = np.asarray((np.diff(along) <= 1e-11 * (along[:, -1:] - along[:, :1])).any(axis=1))
    for candidate in (_fan(bins, _FEW_SLOPES), _kernel_mean(bins)):
        found |= _may_be_plain(candidate, bins, doubt)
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
    # The rows run down the first axis, along which a stack is far quicker to reduce.
    running = np.zeros((n_rows + 1, *sizes.shape[:-1]))
    order += np.arange(0, sizes.size, n_rows).reshape(*sizes.shape[:-1], 1)
    running[1:] = sizes.take(order).cumsum(axis=-1).T
    chance, width = min(0.25 + 0.85 * math.log(n_rows), 4.5), n_rows
    while (width := width // 2) >= max(n_rows // 64, 2):
        sums = np.abs(running[width:] - running[:-width]).max(axis=0)
        found |= sums > chance * math.sqrt(width * (n_rows - width)) / n_rows
    return found


def _doubt(n_rows: int, n_predictors: int) -> float:
    return math.log(n_predictors) + _FEWEST_ROWS / n_rows


def _may_be_plain(candidate: _Candidate, bins: _Bins, doubt: float, left: float = 1) -> PerFit:
    """Heavy tails make any pattern look surer than it is. `left` is what it leaves of those."""
    return candidate.gain / np.sqrt(left * _dispersion(bins.squares)) > candidate.plain_gain + doubt


def _is_plain(candidate: _Candidate, bins: _Bins, doubt: float) -> bool:
    left = _dispersion(bins.squares / candidate.shape()[0][bins.of_row])
    return bool(_may_be_plain(candidate, bins, doubt, left))


def _dispersion(squares: Floats) -> PerFit:
    """1 for the squares of normal noise, and more for heavier tails."""
    ratio = squares.shape[-1] * np.vecdot(squares, squares) / squares.sum(axis=-1) ** 2
    return np.maximum((ratio - 1) / 2, 1.0)


def _coordinates(
    sizes: Floats, x: Predictors, fitted: Floats | None, categories: Sequence[slice]
) -> Iterator[tuple[int | None, Floats]]:
    """Of several predictors, the likeliest: one by a trend in the sizes, and one by its order."""
    if x.shape[1] == 1:
        yield 0, column_of(x, 0)
        return
    if fitted is not None:
        yield None, fitted
    # Among many levels, their means tell more than any one indicator does.
    x, columns = without_spans(x, [own for own in categories if own.stop - own.start > MOST_TERMS])
    may_rise = np.flatnonzero((x[1:_GLIMPSE] >= x[: min(len(x), _GLIMPSE) - 1]).all(axis=0))
    rising = islice((at for at in may_rise.tolist() if (x[1:, at] >= x[:-1, at]).all()), 1)
    for at in {int(_likeliest_column(sizes, x)), *rising} if x.size else ():
        yield int(columns[at]), x[:, at]


def _likeliest_column(sizes: Floats, x: Floats) -> PerFit:
    """Many columns that each lie in one piece are judged a few at a time, which stay in cache."""
    step = _COLUMNS_AT_ONCE if x.ndim == 2 and x.flags.f_contiguous else x.shape[-1]
    panels = (x[..., start : start + step] for start in range(0, x.shape[-1], step))
    return np.concatenate([_strength(sizes, own) for own in panels], axis=-1).argmax(axis=-1)


def _strength(sizes: Floats, x: Floats) -> Floats:
    """Of a trend in the sizes along each column, or outwards from its middle."""
    n_rows = x.shape[-2]
    probes = np.stack([np.full(sizes.shape, 1 / n_rows), sizes], axis=-2)
    means = probes[..., :1, :] @ x
    centred = less_row(x, means[0]) if x.ndim == 2 else x - means
    is_by_row = centred.flags.c_contiguous and x.ndim == 2
    spread = (
        np.einsum("ij,ij->j", centred, centred) if is_by_row else np.vecdot(centred.mT, centred.mT)
    )
    strength = (probes[..., 1:, :] @ centred)[..., 0, :] ** 2 / spread
    usual, outwards = (probes @ np.abs(centred, out=centred)).swapaxes(0, -2)
    uneven = spread - n_rows * usual**2
    strength += outwards**2 / np.where(uneven > 1e-9 * spread, uneven, np.inf)
    return np.asarray(np.fmax(strength, 0))


def _bin(squares: Floats, along: Floats) -> _Bins | None:
    order = along.argsort()
    along = along[order]
    bins = _binned(squares[order], along, along.searchsorted(along))
    knots = bins.knots
    is_spread = len(knots) > 1 and (knots[1:] > knots[:-1]).all()
    return bins if is_spread and math.isfinite(knots[-1] - knots[0]) else None


def _binned(squares: Floats, along: Floats, ranks: Indices) -> _Bins:
    """Of rows in order. Those that tie have the rank of the first."""
    places = ranks * _BINS // len(ranks)
    is_first = np.append(True, places[1:] > places[:-1])
    firsts, of_row = np.flatnonzero(is_first), is_first.cumsum() - 1
    counts = np.bincount(of_row).astype(np.float64)
    if len(firsts) == len(ranks):
        return _Bins(squares, of_row, along, counts, squares)
    knots, sums = (np.add.reduceat(v, firsts, axis=-1) for v in (along / counts[of_row], squares))
    return _Bins(squares, of_row, knots, counts, sums)


def _fan(bins: _Bins, slopes: Floats) -> _Candidate:
    """The deviation, or the variance, is a straight line. Each slope counts by its likelihood."""
    n_rows, first = len(bins.of_row), bins.knots[..., :1]
    shapes = slopes * ((bins.knots - first) / (bins.knots[..., -1:] - first))[..., None, :]
    shapes += 1
    shapes[..., : len(slopes) // 2, :] **= 2
    levels = np.log(np.matvec(1 / shapes, bins.sums) / n_rows)
    if len(bins.counts) == n_rows:  # a product takes a sixth of the time of a logarithm
        spreads = np.log(np.multiply.reduceat(shapes, range(0, n_rows, _FACTORS), -1)).sum(axis=-1)
    else:
        spreads = np.log(shapes) @ bins.counts
    gains = -(spreads + n_rows * levels) / 2
    shares = np.exp(gains - (most := gains.max(axis=-1))[..., None])
    total = shares.sum(axis=-1)

    def shape() -> tuple[Floats, Floats]:
        mean = shares @ (each := np.log(shapes) + levels[:, None]) / total
        return np.exp(mean), 2 / (shares @ np.square(each - mean) / total + 2 / n_rows)

    return _Candidate(most + np.log(total / len(slopes)) + 1, True, shape)


def _kernel_mean(bins: _Bins) -> _Candidate:
    """The width is the one under which each row, left out, is likeliest."""
    squares, n_rows = bins.squares[..., None, :], len(bins.of_row)
    kernels = _kernels(len(bins.counts))
    sums = (bins.sums @ kernels).swapaxes(0, -2) + _PRIOR_ROWS
    counts = kernels @ bins.counts + _PRIOR_ROWS
    left_out = np.empty((*squares.shape[:-2], len(kernels) + 1, n_rows))
    np.subtract(sums.take(bins.of_row, axis=-1), squares, out=left_out[..., :-1, :])
    left_out[..., :-1, :] /= (counts - 1).take(bins.of_row, axis=1)
    left_out[..., -1:, :] = (n_rows + _PRIOR_ROWS - squares) / (n_rows - 1 + _PRIOR_ROWS)
    losses = (np.log(left_out) + squares / left_out).sum(axis=-1) / 2

    def shape() -> tuple[Floats, Floats]:
        best = int(losses[:-1].argmin())
        # A mean is too low at the edge of a burst, so each bin takes the greatest one close by.
        is_close = kernels[best] > np.exp(-0.8)
        variances = (is_close * (sums[best] / counts[best])).max(axis=1)
        return variances, counts[best] ** 2 / (np.square(kernels[best]) @ bins.counts)

    return _Candidate(losses[..., -1] - losses[..., :-1].min(axis=-1), False, shape)


def _by_level(squares: Floats, levels: Indices, span: slice) -> _Bins:
    """Each fit of a stack has bins of its own, after those of the one before."""
    count, fits = count_levels(span), levels.shape[:-1]
    of_row = levels + count * np.arange(math.prod(fits)).reshape(*fits, 1)
    counts, sums = (
        np.bincount(of_row.ravel(), own, count * math.prod(fits)).astype(np.float64)
        for own in (None, squares.ravel())
    )
    return _Bins(squares, of_row, np.arange(count, dtype=np.float64), counts, sums)


def _level_means(bins: _Bins) -> _Candidate:
    """Each is drawn towards the overall one, by as much as makes the rows likeliest, left out."""
    squares, n_rows = bins.squares, bins.squares.shape[-1]
    sums, counts = bins.sums + _LEVEL_PRIORS, bins.counts + _LEVEL_PRIORS
    left_out = (sums.take(bins.of_row, axis=1) - squares) / (counts - 1).take(bins.of_row, axis=1)
    overall = (n_rows + _PRIOR_ROWS - squares) / (n_rows - 1 + _PRIOR_ROWS)
    left_out = np.concatenate([left_out, overall[None]])
    losses = (np.log(left_out) + squares / left_out).sum(axis=-1) / 2

    def shape() -> tuple[Floats, Floats]:
        best = int(losses[:-1].argmin())
        return sums[best] / counts[best], counts[best]

    return _Candidate(losses[-1] - losses[:-1].min(axis=0), False, shape, is_by_level=True)


@lru_cache(_BINS)
def _kernels(n_bins: int) -> Floats:
    steps = np.subtract.outer(np.arange(n_bins), np.arange(n_bins)) / n_bins
    return np.exp(-np.minimum(np.square(steps / _WIDTHS[:, None, None]) / 2, 50))
