"""Noise that drifts: a first-order autoregression, perhaps beside an independent part.

Its inverse correlation matrix is tridiagonal at any spacing, so no step builds an n×n array.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.solver.arrays import Floats, Indices

_SUSPECT = 2.33  # standard errors of the correlation between neighbours: 1%, on one side
_RUNS = 16
_WILD = 6.0  # median sizes
_PLAIN_GAIN = 2.0  # in log likelihood
_INDEPENDENT_PART_COST = 1.0  # likewise
_FEWEST_ROWS = 8
_SAMPLE_SIZES = 768, 4096
_MOST_TERMS = 24
_SHORTEST = 0.25  # memory, in steps
_LEAST_GAP = 1e-3
_ZOOMS = 4


class RowOrder(NamedTuple):
    """The order in which the rows were measured."""

    rows: Indices | None = None  # None for the order that they are in
    clock: Floats | None = None  # when, in that order; it runs back where a new series starts

    def of(self, values: Floats) -> Floats:
        return values if self.rows is None else values[self.rows]

    def take(self, positions: Indices | slice) -> Indices | slice:
        return positions if self.rows is None else self.rows[positions]


@dataclass(frozen=True)
class Drift:
    order: RowOrder
    links: Floats  # (n,) the correlation of each row's drifting part with that of the row before
    share: float  # of the variance that drifts
    variance: float  # in all, of one row
    gain: float  # in log likelihood, over independent noise
    n_judged: int  # rows that it was estimated from

    @property
    def correlation(self) -> float:
        """Of typical neighbours."""
        return float(self.links[1:].mean()) * self.share

    def innovations(self, residuals: Floats, rows: Indices) -> tuple[Indices, Floats]:
        """At some places in the order: their rows, and what is new in each, with variance 1."""
        ordered, link = self.order.of(residuals), self.links[rows] * self.share
        new = (ordered[rows] - link * ordered[rows - 1]) / np.sqrt(1 - link**2)
        return np.asarray(self.order.take(rows)), new / np.sqrt(np.square(new).mean())

    def carry(self, block: Floats, positions: slice, before: Floats) -> Floats:
        """Each column of `block` (k, m) plus its link times the same sum for the one before."""
        links = self.links[positions]
        band = np.zeros((2, len(links)), order="F")
        band[1, :-1] = -links[1:]
        start = block.T.copy("F")
        start[0] += links[0] * before
        return np.asarray(lapack.dtbtrs(band, start, "L", diag="U", overwrite_b=True)[0]).T


def neighbour_correlation(ordered: Floats) -> float:
    return float(ordered[1:] @ ordered[:-1] / (ordered @ ordered))


def find_drift(
    residuals: Floats,
    orders: Sequence[RowOrder],
    n_terms: float,
    terms_at: Callable[[Indices], Floats],
    *,
    is_assumed: bool = False,
) -> Drift | None:
    """None unless the residuals plainly drift, in the likeliest of the `orders`.

    `terms_at` gives, for some rows, the columns (k, m) that the fit has taken out of them.
    """
    n_rows = len(residuals)
    if not orders or (n_rows - n_terms < _FEWEST_ROWS and not is_assumed):
        return None
    # A few wild rows would hide a drift. They count as independent noise.
    reach = _WILD * float(np.median(np.abs(residuals[:: n_rows // 1024 + 1]))) or np.inf
    tame = residuals.clip(-reach, reach)
    order = orders[0]
    if orders[1:]:
        order = max(orders, key=lambda other: neighbour_correlation(other.of(tame)))
    ordered = order.of(tame)
    # Fitting itself makes neighbours differ, by up to this share of the rows.
    correlation = neighbour_correlation(ordered) + n_terms / n_rows
    if not (is_assumed or _is_suspect(ordered, correlation) or _wanders(ordered)):
        return None
    sample = _sample(n_rows)
    columns = _columns(terms_at(np.asarray(order.take(sample))), ordered[sample])
    clocks = [np.arange(float(n_rows))]
    if order.clock is not None and (correlation > 0 or not is_assumed):
        clocks += _uneven_steps(order.clock)
    sign = math.copysign(1, correlation) if is_assumed else 1.0
    fits = [_most_likely(columns, np.diff(clock[sample]), sign) for clock in clocks]
    best = max(range(len(fits)), key=lambda index: fits[index].gain)
    gain, rho, share, variance = fits[best]
    if not (is_assumed or gain > _PLAIN_GAIN):
        return None
    links = np.append(0.0, rho ** np.diff(clocks[best]) if best else np.full(n_rows - 1, rho))
    kept = float(tame @ tame / (residuals @ residuals))
    return Drift(order, links, share * kept, variance / kept, gain, len(sample))


def _is_suspect(ordered: Floats, correlation: float) -> bool:
    if not correlation > _SUSPECT / math.sqrt(len(ordered)):
        return False
    # A few large residuals side by side are a burst, and no sign of drift.
    products = ordered[1:] * ordered[:-1]
    doubt = products.std() * math.sqrt(len(products)) / (ordered @ ordered)
    return bool(correlation > 0.8 * _SUSPECT * doubt)


def _wanders(ordered: Floats) -> bool:
    """Whether the means of long runs differ, as under a slow drift that neighbours barely show."""
    n_runs = min(len(ordered) // 5, _RUNS)
    if n_runs < _FEWEST_ROWS:
        return False
    sums = ordered[: len(ordered) // n_runs * n_runs].reshape(n_runs, -1).sum(axis=1)
    ratio = float(sums @ sums / (ordered @ ordered)) * n_runs / (n_runs - 2)
    return ratio > 1 + _SUSPECT * math.sqrt(2 / (n_runs - 2))


def _sample(n_rows: int) -> Indices:
    """Of many rows, clusters whose gaps grow, so that every scale of time is seen."""
    size = int(np.clip(n_rows // 100, *_SAMPLE_SIZES))
    if n_rows <= size:
        return np.arange(n_rows)
    period = n_rows / (size // 8)
    offsets = np.append(np.arange(4), np.geomspace(3, period * 0.6, 5)[1:])
    rows = np.add.outer(np.arange(size // 8) * period, offsets).astype(np.intp)
    return np.unique(rows)


def _columns(terms: Floats, residuals: Floats) -> Floats:
    """(k + 1, m): a basis of the smoothest terms, which hide drift, and then the residuals."""
    roughness = np.square(np.diff(terms)).sum(axis=1) / (np.square(terms).sum(axis=1) + 1e-300)
    smoothest = terms[roughness.argsort()[:_MOST_TERMS]]
    _, sizes, basis = np.linalg.svd(smoothest, full_matrices=False)
    return np.vstack([basis[sizes > 1e-9 * sizes[0]], residuals])


def _uneven_steps(clock: Floats) -> list[Floats]:
    """The clock in typical steps, unless it just counts the rows."""
    gaps = np.diff(clock)
    typical = gaps[gaps > 0].mean() if (gaps > 0).any() else np.nan
    if not np.isfinite(typical) or np.ptp(gaps) < 0.2 * typical:
        return []
    steps = np.where(gaps < 0, 100.0 * len(gaps), np.maximum(gaps / typical, _LEAST_GAP))
    return [np.append(0, steps.cumsum())]


class _Fit(NamedTuple):
    gain: float
    rho: float  # over one step
    share: float
    variance: float


def _most_likely(columns: Floats, gaps: Floats, sign: float) -> _Fit:
    """By restricted likelihood, on a grid of the drift's memory and its share, then finer ones."""
    longest = math.log(max(np.minimum(gaps, 100 * np.median(gaps) + gaps.mean()).sum() / 2, 1.0))
    memories, step = np.linspace(math.log(_SHORTEST), longest, 9, retstep=True)
    odds, ratio = np.array([0, 0.3, 1.5, 8]), 2.2  # of the independent part, to the drifting one
    independent = _likelihoods(columns, gaps, np.zeros(1), np.ones(1))[0][0]
    for _ in range(_ZOOMS + 1):
        memory, odd = (grid.ravel() for grid in np.meshgrid(memories, odds))
        rho, share = sign * np.exp(-np.exp(-memory)), 1 / (1 + odd)
        likelihoods, variances = _likelihoods(columns, gaps, rho, share)
        gains = np.nan_to_num(likelihoods - independent, nan=-np.inf)
        gains -= _INDEPENDENT_PART_COST * (odd > 0)
        best = int(gains.argmax())
        step, ratio = step / 2, math.sqrt(ratio)
        memories = np.minimum(memory[best] + step * np.arange(-2, 3), longest)
        odds = np.unique([0, *(odd[best] * ratio ** np.array([-2.0, 0, 2]))])
    return _Fit(gains[best], rho[best], share[best], variances[best])


def _likelihoods(
    columns: Floats, gaps: Floats, rho: Floats, share: Floats
) -> tuple[Floats, Floats]:
    """For each candidate, the restricted log likelihood and the variance.

    With T the drift's inverse correlation, the noise's is T (share + (1 - share) T)⁻¹. The
    candidates stand end to end in one tridiagonal system.
    """
    n_columns, n_rows = columns.shape
    distinct, which = np.unique(gaps, return_inverse=True)
    links = np.zeros((len(rho), n_rows))  # to the next row
    links[:, :-1] = (rho[:, None] ** distinct)[:, which]
    stiffness = 1 / (1 - links * links)
    diagonal, beside = stiffness.copy(), -links * stiffness
    diagonal[:, 1:] += stiffness[:, :-1] - 1
    stiffened = diagonal[:, None] * columns
    stiffened[..., :-1] += beside[:, None, :-1] * columns[:, 1:]
    stiffened[..., 1:] += beside[:, None, :-1] * columns[:, :-1]

    rest = (1 - share)[:, None]
    pivots, lower, _ = lapack.dpttrf(
        (1 - rest + rest * diagonal).ravel(), (rest * beside).ravel()[:-1]
    )
    solved = lapack.dpttrs(pivots, lower, np.tile(columns, len(rho)).T)[0].T
    gram = stiffened @ solved.reshape(n_columns, len(rho), n_rows).transpose(1, 2, 0)
    of_terms = np.linalg.slogdet(gram[:, :-1, :-1])[1]
    of_residuals, df = np.linalg.slogdet(gram)[1] - of_terms, n_rows - n_columns + 1
    of_noise = np.log(pivots.reshape(links.shape) / stiffness).sum(axis=1)
    return -(of_noise + of_terms + df * of_residuals) / 2, np.exp(of_residuals) / df


def short_range_correlation(y: Floats) -> tuple[float, bool]:
    """That of the noise in a series, with no fit, and whether it is beyond chance.

    Second differences remove a smooth signal. Over two steps and over one, their variances
    are in the ratio (1 + r)(3 - r²) / (3 - r), for a correlation r.
    """
    if len(y) < 2 * _FEWEST_ROWS:
        return 0.0, False
    near, far = (np.abs(y[2 * lag :] - 2 * y[lag:-lag] + y[: -2 * lag]).mean() for lag in (1, 2))
    ratio, rho = (far / near) ** 2 if near else 1.0, np.linspace(0, 0.99, 100)
    found = np.interp(ratio, (1 + rho) * (3 - rho**2) / (3 - rho), rho)
    return float(found), bool(ratio > max(math.exp(5.5 / math.sqrt(len(y))), 1.1))
