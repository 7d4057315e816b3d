"""Noise that drifts: a first-order autoregression, perhaps beside an independent part.

Its inverse correlation matrix is tridiagonal at any spacing, so no step builds an n×n array.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.solver.arrays import Floats, Indices, Mask, PerFit
from fitline.solver.noise.trace import RowOrder, Stretch, Trace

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
_MOST_BENT_TERMS = 4
_PLAIN_BEND = 30.0  # an F statistic


class Pace(NamedTuple):
    """How many steps lie between rows: one, or on an uneven clock, its gaps over the typical."""

    n_rows: int
    typical: float | None = None

    def steps(self, gaps: Floats | None) -> Floats:
        assert gaps is not None
        assert self.typical
        steps = np.maximum(gaps / self.typical, _LEAST_GAP)
        return np.where(gaps < 0, 100.0 * (self.n_rows - 1), steps)


@dataclass(frozen=True)
class Drift:
    order: RowOrder
    pace: Pace
    rho: float  # the correlation of the drifting part, over one step
    share: float  # of the variance that drifts
    variance: float  # in all, of one row
    gain: float  # in log likelihood, over independent noise
    n_judged: int  # rows that it was estimated from
    correlation: float  # of typical neighbours

    def links(self, stretch: Stretch) -> Floats:
        """The correlation of each row's drifting part with that of the row before."""
        return _links(self.pace, self.rho, stretch)

    def innovations(self, trace: Trace, places: Indices) -> tuple[Indices, Floats]:
        """At some places in the order: their rows, and what is new in each, with variance 1."""
        here, before = trace.at(places), trace.at(np.maximum(places - 1, 0))
        link = self.links(here) * self.share
        new = (here.residuals - link * before.residuals) / np.sqrt(1 - link**2)
        return np.asarray(self.order.take(places)), new / np.sqrt(np.square(new).mean())


def carry(block: Floats, links: Floats, before: Floats) -> Floats:
    """Each column of `block` (k, m) plus its link times the same sum for the one before."""
    band = np.zeros((2, len(links)), order="F")
    band[1, :-1] = -links[1:]
    start = block.T.copy("F")
    start[0] += links[0] * before
    return np.asarray(lapack.dtbtrs(band, start, "L", diag="U", overwrite_b=True)[0]).T


def rows_to_judge(n_rows: int) -> Indices:
    """The places that `find_drift` looks at singly."""
    return np.append(_glimpse(n_rows), _sample(n_rows))


def find_drift(
    traces: Sequence[Trace],
    n_terms: float,
    terms_at: Callable[[Indices], Floats],
    *,
    is_assumed: bool = False,
) -> tuple[Drift, Trace] | None:
    """None unless the residuals plainly drift, in the likeliest of their orders.

    `terms_at` gives, for some rows, the columns (k, m) that the fit has taken out of them.
    """
    if not traces or ((n_rows := traces[0].n_rows) - n_terms < _FEWEST_ROWS and not is_assumed):
        return None
    reach = _tame_reach(traces[0].at(_glimpse(n_rows)).residuals)
    found = [(reduce(_Clues.then, t.map(partial(_Clues.of, reach, n_rows))), t) for t in traces]
    clues, trace = max(found, key=lambda pair: float(pair[0].products))
    if not (is_assumed or clues.suggest_drift(n_terms, n_rows)):
        return None
    correlation = float(clues.correlation(n_terms, n_rows))
    sample = _sample(n_rows)
    tame = trace.at(sample).residuals.clip(-reach, reach)
    columns = _columns(terms_at(np.asarray(trace.order.take(sample))), tame)
    clocks = [(Pace(n_rows), sample.astype(np.float64))]
    if trace.order.clock is not None and (correlation > 0 or not is_assumed):
        clocks += _uneven_clock(trace, sample)
    sign = math.copysign(1, correlation) if is_assumed else 1.0
    fits = [(_most_likely(columns, np.diff(clock), sign), pace) for pace, clock in clocks]
    (gain, rho, share, variance), pace = max(fits, key=lambda pair: pair[0].gain)
    if not (is_assumed or gain > _PLAIN_GAIN):
        return None
    link, kept = rho, float(clues.squares / clues.wild_squares)
    if pace.typical:
        link = sum(trace.map(partial(_total_link, pace, rho))) / (n_rows - 1)
    share, variance = share * kept, variance / kept
    return Drift(trace.order, pace, rho, share, variance, gain, len(sample), link * share), trace


def is_bend(
    trace: Trace, terms_at: Callable[[Indices], Floats], x_at: Callable[[Indices], Floats]
) -> bool:
    """Whether two more powers of x plainly help, and leave residuals that do not drift."""
    sample = _sample(trace.n_rows)
    rows, residuals = np.asarray(trace.order.take(sample)), trace.at(sample).residuals
    terms, x = terms_at(rows), x_at(rows)
    if len(terms) > _MOST_BENT_TERMS or not (width := np.ptp(x)) < np.inf or not width:
        return False
    along = (x - x.mean()) / width
    columns = np.vstack([terms, terms * along, terms * along**2]).T
    coefficients, _, rank, _ = np.linalg.lstsq(columns, residuals, rcond=1e-9)
    left = residuals - columns @ coefficients
    f = (residuals @ residuals / (left @ left) - 1) * (len(left) - rank) / max(rank - len(terms), 1)
    correlation = left[1:] @ left[:-1] / (left @ left) + rank / len(left)
    return bool(f > _PLAIN_BEND and correlation < _SUSPECT / math.sqrt(len(left)))


def may_drift(ordered: Floats, n_terms: int) -> Mask:
    """For each of a stack of fits (g, n), whether `find_drift` would look closer."""
    if (n_rows := ordered.shape[1]) - n_terms < _FEWEST_ROWS:
        return np.zeros(len(ordered), bool)
    clues = _Clues.of(_tame_reach(ordered[:, _glimpse(n_rows)]), n_rows, Stretch(0, ordered, None))
    return np.asarray(clues.suggest_drift(n_terms, n_rows))


class _Clues(NamedTuple):
    """Sums over a stretch of residuals, with the wild ones tamed."""

    wild_squares: PerFit
    squares: PerFit
    products: PerFit  # of neighbours
    squared_products: PerFit
    runs: Floats  # the sum in each of some long runs
    first: PerFit
    last: PerFit

    @classmethod
    def of(cls, reach: Floats, n_rows: int, stretch: Stretch) -> "_Clues":
        wild, n_runs = stretch.residuals, min(n_rows // 5, _RUNS)
        tame = wild.clip(-reach, reach)
        runs = np.zeros((*wild.shape[:-1], n_runs * (n_runs >= _FEWEST_ROWS)))
        if runs.size:
            edges = np.arange(n_runs + 1) * (n_rows // n_runs) - stretch.start
            edges = np.minimum(np.maximum(edges, 0), tame.shape[-1])
            if (met := edges[1:] > edges[:-1]).any():
                runs[..., met] = np.add.reduceat(tame[..., : edges[-1]], edges[:-1][met], axis=-1)
        products = tame[..., 1:] * tame[..., :-1]
        return cls(
            np.vecdot(wild, wild),
            np.vecdot(tame, tame),
            products.sum(axis=-1),
            np.vecdot(products, products),
            runs,
            tame[..., 0].copy(),
            tame[..., -1].copy(),
        )

    def then(self, other: "_Clues") -> "_Clues":
        across = self.last * other.first
        return _Clues(
            self.wild_squares + other.wild_squares,
            self.squares + other.squares,
            self.products + other.products + across,
            self.squared_products + other.squared_products + across**2,
            self.runs + other.runs,
            self.first,
            other.last,
        )

    def correlation(self, n_terms: float, n_rows: int) -> PerFit:
        """Fitting itself makes neighbours differ, by up to the terms' share of the rows."""
        return self.products / self.squares + n_terms / n_rows

    def suggest_drift(self, n_terms: float, n_rows: int) -> PerFit:
        # A few large residuals side by side are a burst, and no sign of drift.
        scatter = np.maximum(self.squared_products - self.products**2 / (n_rows - 1), 0)
        doubt = np.maximum(n_rows**-0.5, 0.8 * np.sqrt(scatter) / self.squares)
        is_suspect = self.correlation(n_terms, n_rows) > _SUSPECT * doubt
        if not (n_runs := self.runs.shape[-1]):
            return is_suspect
        # The means of long runs differ under a slow drift that neighbours barely show.
        ratio = np.vecdot(self.runs, self.runs) / self.squares * n_runs / (n_runs - 2)
        return is_suspect | (ratio > 1 + _SUSPECT * math.sqrt(2 / (n_runs - 2)))


def _links(pace: Pace, rho: float, stretch: Stretch) -> Floats:
    links = (
        rho ** pace.steps(stretch.gaps) if pace.typical else np.full(len(stretch.residuals), rho)
    )
    links[0] *= stretch.start > 0
    return links


def _total_link(pace: Pace, rho: float, stretch: Stretch) -> float:
    return float(_links(pace, rho, stretch).sum())


def _glimpse(n_rows: int) -> Indices:
    return np.arange(0, n_rows, n_rows // 1024 + 1)


def _tame_reach(residuals: Floats) -> Floats:
    """A few wild rows would hide a drift, so what they have beyond this counts as independent."""
    ranked, n_rows = np.sort(np.abs(residuals)), residuals.shape[-1]  # np.median is slower
    median = (ranked[..., (n_rows - 1) // 2, None] + ranked[..., n_rows // 2, None]) / 2
    return np.where(median > 0, _WILD * median, np.inf)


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


def _uneven_clock(trace: Trace, sample: Indices) -> list[tuple[Pace, Floats]]:
    """The clock in typical steps at some places, unless it just counts the rows."""
    total, count, least, most = np.array(list(trace.map(_spacing))).T
    typical = float(total.sum() / count.sum()) if count.any() else math.nan
    if not math.isfinite(typical) or most.max() - least.min() < 0.2 * typical:
        return []
    pace, elapsed, times = Pace(trace.n_rows, typical), 0.0, []
    for own, length in trace.map(partial(_times_within, pace, sample)):
        times.append(own + elapsed)
        elapsed += length
    return [(pace, np.concatenate(times))]


def _spacing(stretch: Stretch) -> tuple[float, float, float, float]:
    assert stretch.gaps is not None
    gaps = stretch.gaps[stretch.start == 0 :]
    forward = gaps[gaps > 0]
    return forward.sum(), len(forward), gaps.min(initial=np.inf), gaps.max(initial=-np.inf)


def _times_within(pace: Pace, sample: Indices, stretch: Stretch) -> tuple[Floats, float]:
    times, places = pace.steps(stretch.gaps).cumsum(), sample - stretch.start
    return times[places[(places >= 0) & (places < len(times))]], float(times[-1])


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
    judge = partial(_likelihoods, columns, *np.unique(gaps, return_inverse=True))
    independent = judge(np.zeros(1), np.ones(1))[0][0]
    for _ in range(_ZOOMS + 1):
        memory, odd = np.concatenate([memories] * len(odds)), odds.repeat(len(memories))
        rho, share = sign * np.exp(-np.exp(-memory)), 1 / (1 + odd)
        likelihoods, variances = judge(rho, share)
        gains = np.fmax(likelihoods - independent, -np.inf) - _INDEPENDENT_PART_COST * (odd > 0)
        best = int(gains.argmax())
        step, ratio = step / 2, math.sqrt(ratio)
        memories = np.minimum(memory[best] + step * np.arange(-2, 3), longest)
        odds = np.array(sorted({0.0, *(odd[best] * ratio**power for power in (-2, 0, 2))}))
    return _Fit(gains[best], rho[best], share[best], variances[best])


def _likelihoods(
    columns: Floats, gaps: Floats, gap_of_row: Indices, rho: Floats, share: Floats
) -> tuple[Floats, Floats]:
    """For each candidate, the restricted log likelihood and the variance.

    With T the drift's inverse correlation, the noise's is T (share + (1 - share) T)⁻¹. The
    candidates stand end to end in one tridiagonal system.
    """
    n_columns, n_rows = columns.shape
    links = np.zeros((len(rho), n_rows))  # to the next row
    links[:, :-1] = (rho[:, None] ** gaps).take(gap_of_row, axis=1)
    stiffness = 1 / (1 - links * links)
    diagonal, beside = stiffness.copy(), (-links * stiffness).ravel()[:-1]
    diagonal[:, 1:] += stiffness[:, :-1] - 1
    repeated = columns[:, None].repeat(len(rho), axis=1).reshape(n_columns, -1)
    stiffened = diagonal.ravel() * repeated
    stiffened[:, :-1] += beside * repeated[:, 1:]
    stiffened[:, 1:] += beside * repeated[:, :-1]

    of_noise = -np.log(stiffness).sum(axis=1)
    if (share < 1).any():
        rest = (1 - share).repeat(n_rows)
        pivots, lower, _ = lapack.dpttrf(1 - rest + rest * diagonal.ravel(), rest[:-1] * beside)
        repeated = lapack.dpttrs(pivots, lower, repeated.T, overwrite_b=True)[0].T
        of_noise += np.log(pivots.reshape(links.shape)).sum(axis=1)
    left, right = (a.reshape(n_columns, -1, n_rows).swapaxes(0, 1) for a in (stiffened, repeated))
    gram = left @ right.mT
    of_terms = np.linalg.slogdet(gram[:, :-1, :-1])[1]
    of_residuals, df = np.linalg.slogdet(gram)[1] - of_terms, n_rows - n_columns + 1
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
