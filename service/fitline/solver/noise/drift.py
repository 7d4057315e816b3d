"""Noise that drifts: a first-order autoregression, perhaps beside an independent part."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.solver.arrays import Floats, Indices
from fitline.solver.noise.clues import (
    FEWEST_ROWS,
    MOST_TERMS,
    SUSPECT,
    Clues,
    Gatherer,
    glimpsed_rows,
    judged_rows,
    smoothness,
)
from fitline.solver.noise.likelihood import TIE, Likeliest, Series, most_likely
from fitline.solver.noise.trace import RowOrder, Stretch, Trace

_PLAIN_GAIN = 2.0  # in log likelihood
_LEAST_GAP = 1e-3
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
    """The places that `suspect_drift` looks at singly."""
    return np.append(glimpsed_rows(n_rows), judged_rows(n_rows))


class Suspect(NamedTuple):
    """Residuals that may drift, with a series to judge for each clock that they may follow."""

    trace: Trace
    tamed_share: float  # of their variance
    paces: list[Pace]
    series: list[Series]
    is_assumed: bool


def suspect_drift(
    traces: Sequence[Trace],
    n_terms: float,
    terms_at: Callable[[Indices], Floats],
    *,
    is_assumed: bool = False,
    known: Clues | None = None,
) -> Suspect | None:
    """None unless a cheap test suggests drift, in the likeliest of their orders.

    `terms_at` gives, for some rows, the columns (k, m) that the fit has taken out of them.
    The clues of a lone order may be `known`.
    """
    if not traces or ((n_rows := traces[0].n_rows) - n_terms < FEWEST_ROWS and not is_assumed):
        return None
    gather = Gatherer.of(traces[0].at(glimpsed_rows(n_rows)).residuals, n_rows)
    found = [(known or reduce(Clues.then, t.map(gather.clues)), t) for t in traces]
    clues, trace = max(found, key=lambda pair: float(pair[0].products))
    if not (is_assumed or clues.suggest_drift(n_terms, n_rows)):
        return None
    correlation = float(clues.correlation(n_terms, n_rows))
    sample = judged_rows(n_rows)
    tame = trace.at(sample).residuals.clip(-gather.reach, gather.reach)
    columns = _columns(terms_at(np.asarray(trace.order.take(sample))), tame)
    is_whole = len(sample) == n_rows
    if (
        is_whole
        and not is_assumed
        and not clues.suggest_drift(min(n_terms, smoothness(columns[:-1])), n_rows)
    ):
        return None
    clocks = [(Pace(n_rows), sample.astype(np.float64))]
    if trace.order.clock is not None and (correlation > 0 or not is_assumed):
        clocks += _uneven_clock(trace, sample)
    sign = np.array(math.copysign(1, correlation) if is_assumed else 1.0)
    series = [Series(columns, clock[1:] - clock[:-1], sign) for _, clock in clocks]
    tamed_share = float(clues.squares / clues.wild_squares)
    return Suspect(trace, tamed_share, [pace for pace, _ in clocks], series, is_assumed)


def confirm_drifts(suspects: Sequence[Suspect | None]) -> list[tuple[Drift, Trace] | None]:
    """For each, None unless its residuals plainly drift."""
    fits = iter(most_likely([series for each in filter(None, suspects) for series in each.series]))
    return [each and _confirmed(each, [next(fits) for _ in each.series]) for each in suspects]


def _confirmed(suspect: Suspect, fits: list[Likeliest]) -> tuple[Drift, Trace] | None:
    trace, kept, paces, series, is_assumed = suspect
    best = -1 if fits[-1].gain > fits[0].gain + TIE else 0
    (gain, rho, share, variance), pace = fits[best], paces[best]
    if not (is_assumed or gain > _PLAIN_GAIN):
        return None
    link, n_judged = rho, series[0].columns.shape[1]
    if pace.typical:
        link = sum(trace.map(partial(_total_link, pace, rho))) / (trace.n_rows - 1)
    share, variance = share * kept, variance / kept
    return Drift(trace.order, pace, rho, share, variance, gain, n_judged, link * share), trace


def is_bend(
    trace: Trace, terms_at: Callable[[Indices], Floats], x_at: Callable[[Indices], Floats]
) -> bool:
    """Whether two more powers of x plainly help, and leave residuals that do not drift."""
    sample = judged_rows(trace.n_rows)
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
    return bool(f > _PLAIN_BEND and correlation < SUSPECT / math.sqrt(len(left)))


def _links(pace: Pace, rho: float, stretch: Stretch) -> Floats:
    links = (
        rho ** pace.steps(stretch.gaps) if pace.typical else np.full(len(stretch.residuals), rho)
    )
    links[0] *= stretch.start > 0
    return links


def _total_link(pace: Pace, rho: float, stretch: Stretch) -> float:
    return float(_links(pace, rho, stretch).sum())


def _columns(terms: Floats, residuals: Floats) -> Floats:
    """(k + 1, m): a basis of the smoothest terms, which hide drift, and then the residuals."""
    if len(terms) > MOST_TERMS:
        steps = terms[:, 1:] - terms[:, :-1]
        roughness = np.vecdot(steps, steps) / (np.vecdot(terms, terms) + 1e-300)
        terms = terms[roughness.argsort()[:MOST_TERMS]]
    basis, sizes, _ = np.linalg.svd(terms.T, full_matrices=False)
    return np.concatenate([basis.T[sizes > 1e-9 * sizes[0]], residuals[None]])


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


def short_range_correlation(y: Floats) -> tuple[float, bool]:
    """That of the noise in a series, with no fit, and whether it is beyond chance.

    Second differences remove a smooth signal. Over two steps and over one, their variances
    are in the ratio (1 + r)(3 - r²) / (3 - r), for a correlation r.
    """
    if len(y) < 2 * FEWEST_ROWS:
        return 0.0, False
    near, far = (np.abs(y[2 * lag :] - 2 * y[lag:-lag] + y[: -2 * lag]).mean() for lag in (1, 2))
    ratio, rho = (far / near) ** 2 if near else 1.0, np.linspace(0, 0.99, 100)
    found = np.interp(ratio, (1 + rho) * (3 - rho**2) / (3 - rho), rho)
    return float(found), bool(ratio > max(math.exp(5.5 / math.sqrt(len(y))), 1.1))
