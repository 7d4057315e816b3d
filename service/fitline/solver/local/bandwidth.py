"""The one bandwidth search: a geometric grid, tried exactly or roughly, then refinement."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.problem import Family, Gaussian, Kernel, LocalProblem, check_solvable
from fitline.solver.local.proportions import choose_proportions, proportion_passes
from fitline.solver.local.replicates import Replication
from fitline.solver.local.robust import pilot_weights, robustness_weights
from fitline.solver.local.scoring import FEWEST_SITES, BlockScorer, Scorer, least_excess
from fitline.solver.local.sites import MergedRows, column_spreads
from fitline.solver.local.sketch import Sketch
from fitline.solver.local.trials import Scale, Trials

_GRID_PASSES, _FEW_PASSES = 20, 7
_MODEST_DF = 8
_FOLLOWING = 1 / 3  # degrees of freedom for each site: a fit with more smooths little away
_NEARLY_GLOBAL = 64.0  # times narrower than the widest kernel
_HOPELESS = 3.0  # times the best error so far
_GLIMPSE_SITES, _FEW_LEFT = 256, 3
_FEWEST_SKETCHED = 3000  # sites: with fewer, exact passes are as quick
_NEGLIGIBLE, _ROUGH_GAIN, _AGREEMENT = 1e-4, 1e-8, 3e-4  # of the error
_WIDE_STEP, _CLOSE_STEP = 1.5, 1.25


@dataclass(frozen=True)
class Choice:
    kernel: Kernel
    candidates: Floats  # ascending: k, multiples of the chosen k for several columns, or spans
    loo_mse: Floats  # exact for the choice; NaN if no row can be left out
    undersmoothed: bool


@dataclass(frozen=True)
class Search:
    """What to look for."""

    family: Family
    robust: bool = False
    neighbours: int = 0
    groups: Sequence[int] = ()  # for each predictor; those of different groups get their own k
    block_order: Indices | None = None  # leave out runs of rows in this order, and not single x


def search_passes(n_rows: int, search: Search, is_line: bool, in_blocks: bool) -> int:
    """About how much work a search is, in fits at every row."""
    passes = _GRID_PASSES if _tries_whole_grid(n_rows, is_line, in_blocks) else _FEW_PASSES
    return math.ceil(
        passes * (1 + 2 * in_blocks) + proportion_passes(n_rows, len(set(search.groups)))
    )


def _tries_whole_grid(n_sites: float, is_line: bool, in_blocks: bool) -> bool:
    return in_blocks or n_sites <= (_FEWEST_SKETCHED if is_line else 2 * _GLIMPSE_SITES)


@np.errstate(all="ignore")
def choose_bandwidth(problem: LocalProblem, search: Search) -> Choice:
    """The bandwidth of least error on rows left out.

    If robust, outliers are neither fitted nor scored. The other rows keep their whole weight,
    since graded weights would favour the bandwidth that they came from.
    """
    merged = MergedRows.of(problem)
    spreads = column_spreads(problem.x)
    spreads[spreads == 0] = 1

    def scale_in(units: Floats) -> Scale:
        scale = _k_scale(merged, units) if search.family == "gaussian" else _span_scale(problem)
        return replace(scale, neighbours=search.neighbours)

    even = scale_in(spreads)
    check_solvable(problem, widest := even.kernel(even.upper))

    def search_among(rows: MergedRows) -> Choice:
        order = search.block_order
        scorer = Scorer(rows, widest) if order is None else BlockScorer(rows, widest, order)
        scale = even
        if even.spreads is not None and len(set(search.groups)) > 1:
            multiples = choose_proportions(
                scorer,
                lambda tried: Gaussian(tuple(tried * spreads), search.neighbours),
                search.groups,
            )
            scale = scale_in(np.minimum(multiples * spreads, sys.float_info.max))
        return _heeding_replicates(rows, scale, scorer, _search(rows, scale, scorer))

    if not search.robust:
        return search_among(merged)
    kept = pilot_weights(merged, spreads) > 0
    choice = search_among(MergedRows.of(problem, kept.astype(np.float64)))
    confirmed = robustness_weights(problem, choice.kernel) > 0
    if np.array_equal(kept, confirmed):
        return choice
    return search_among(MergedRows.of(problem, confirmed.astype(np.float64)))


def _heeding_replicates(merged: MergedRows, scale: Scale, scorer: Scorer, choice: Choice) -> Choice:
    """Among very many sites, leaving one out opens no gap that matters."""
    if scorer.leaves_out_blocks or not 1 < len(merged.live.y) <= _FEWEST_SKETCHED:
        return choice
    if not (replication := Replication(merged)).is_missed_by(choice.kernel):
        return choice
    if scale.spreads is not None:  # down to a kernel that keeps each site to itself
        least = float(_gaps(merged.sites.x, np.array(scale.spreads)).min())
        scale = replace(scale, lower=max(least / 4, sys.float_info.min))
    finer = _search(merged, scale, Scorer(merged, scale.kernel(scale.upper), singly=True))
    # On a coarse grid, the curve between the sites passes for a shared error.
    is_coarse = scorer.score(choice.kernel).df_model > _FOLLOWING * len(merged.live.y)
    if scorer.singly or is_coarse or replication.bears_out(finer.kernel, choice.kernel):
        return finer
    return choice


def _gaps(x: Floats, spreads: Floats) -> Floats:
    """Between neighbouring sites. In several predictors, a sample in units of `spreads`."""
    if x.shape[1] == 1:
        return np.diff(x[:, 0])
    from scipy.spatial import KDTree

    points = (x - x[0]) / spreads
    return np.asarray(KDTree(points).query(points[:: len(x) // 1000 + 1], k=[2])[0])


def _k_scale(merged: MergedRows, spreads: Floats) -> Scale:
    x, n_rows = merged.sites.x, len(merged.y)
    if len(x) == 1:
        return Scale(1.0, 1.0, n_rows, (1.0,) * x.shape[1])
    if x.shape[1] == 1:
        extent, units = x[-1, 0] - x[0, 0], (1.0,)
    else:
        extent = np.linalg.norm(np.ptp((x - x[0]) / spreads, axis=0))
        units = tuple(spreads.tolist())
    gaps = _gaps(x, spreads)
    upper = min(10 * float(extent), sys.float_info.max / max(*units, 1.0))
    gap = np.median(gaps) if len(x) >= FEWEST_SITES else gaps.min()
    return Scale(max(float(gap) / 2, sys.float_info.min), upper, n_rows, units)


def _span_scale(problem: LocalProblem) -> Scale:
    n_rows = len(problem.y)
    fewest = problem.n_terms + 2  # one row is left out, and the farthest has no weight
    if fewest > n_rows:
        return Scale(2.0, 2.0, n_rows, None)
    return Scale(fewest / n_rows, 1.0, n_rows, None)


def _search(merged: MergedRows, scale: Scale, scorer: Scorer) -> Choice:
    if not len(scorer.scored):
        return Choice(scale.kernel(scale.upper), np.array([scale.upper]), np.array([np.nan]), False)
    trials, estimates = Trials(scale, lambda kernel: scorer.score(kernel).mse), {}
    # Under very unequal weights a few rows decide the error, and an estimate may pass them by.
    evenness = merged.prior.mean() ** 2 / np.square(merged.prior).mean()
    n_sites = len(scorer.scored) * evenness
    if scorer.singly or _tries_whole_grid(n_sites, scorer.is_linear, scorer.leaves_out_blocks):
        _search_grid(trials, scale, scorer)
    elif scorer.is_linear:
        estimates = _search_sketch(trials, scale, Sketch(merged, scorer, scale.kernel(scale.upper)))
    else:
        _search_glimpses(trials, scale, scorer)

    best, errors = trials.best, estimates | trials.errors
    kernel = scale.kernel(best)
    candidates = sorted(bandwidth for bandwidth in errors if math.isfinite(errors[bandwidth]))
    at_limit = best == scale.lower < scale.upper and not scorer.singly
    spendthrift = best < scale.upper and scorer.score(kernel).df_model > max(
        scale.n_rows / 4, _MODEST_DF
    )
    loo_mse = np.array([errors[bandwidth] for bandwidth in candidates])
    loo_mse = loo_mse * merged.y_unit * merged.y_unit
    unit = best if len(kernel.bandwidth) > 1 else 1.0
    return Choice(kernel, np.array(candidates) / unit, loo_mse, at_limit or spendthrift)


def _search_grid(trials: Trials, scale: Scale, scorer: Scorer) -> None:
    for bandwidth in scale.grid():
        trials.add(bandwidth)
        is_hopeless = trials.errors[bandwidth] > _HOPELESS * trials.errors[trials.best]
        if is_hopeless and not scorer.is_linear:
            break  # narrower still is no better, and each pass grows dearer
    trials.halve()
    trials.refine()


def _search_glimpses(trials: Trials, scale: Scale, scorer: Scorer) -> None:
    contenders = _contenders(scorer, scale)
    is_wide = max(contenders, default=scale.upper) > scale.upper / _NEARLY_GLOBAL
    trials.add(*contenders, *[scale.upper] * is_wide)  # the dearest pass of all
    trials.bracket(_WIDE_STEP)
    trials.refine(_NEGLIGIBLE)


def _search_sketch(trials: Trials, scale: Scale, sketch: Sketch) -> dict[float, float]:
    """The sketch proposes, and exact passes decide. Returns its errors, if they prove sound."""
    rough = Trials(scale, sketch.error)
    rough.add(*scale.grid())
    rough.halve()
    rough.refine(_ROUGH_GAIN)
    best, kernel = rough.best, scale.kernel(rough.best)
    rivals = [other for other in scale.grid() if sketch.may_beat(scale.kernel(other), kernel)]
    trials.add(best, *(other for other in rivals if not 0.5 < other / best < 2))
    error, estimate = trials.errors[best], rough.errors[best]
    allowed = _AGREEMENT * min(error, estimate)
    is_sound = sketch.is_binned(kernel, margin=1.5) and abs(estimate - error) <= allowed
    if not is_sound or trials.best != best:
        trials.bracket(_CLOSE_STEP)
        trials.refine(_NEGLIGIBLE)
        return {}
    binned = (each for each in rough.errors if sketch.is_binned(scale.kernel(each)))
    return {each: rough.errors[each] - estimate + error for each in binned}


def _contenders(scorer: Scorer, scale: Scale) -> list[float]:
    """The best point of the grid in a glimpse of many rows, and its rivals in other valleys.

    Each glimpse is longer than the last, and passes over the points that it showed to be worse.
    """
    grid, size = scale.grid(), _GLIMPSE_SITES
    left, shuffled = grid, np.random.default_rng(0).permutation(scorer.scored)
    while True:
        losses = _glimpse(scorer, scale, left, np.sort(shuffled[:size]))
        means = [float(losses[each].mean()) if each in losses else math.inf for each in grid]
        best = grid[int(np.argmin(means))]
        left = [each for each in losses if not least_excess(losses[each], losses[best]) > 0]
        beside = zip(grid, [math.inf, *means], means, [*means[1:], math.inf], strict=False)
        valleys = [at for at, wider, own, narrower in beside if wider > own <= narrower]
        valleys, size = [each for each in valleys if each in left], 4 * size
        if 4 * size > len(shuffled) or (len(valleys) <= 1 and len(left) <= _FEW_LEFT):
            return valleys


def _glimpse(
    scorer: Scorer, scale: Scale, bandwidths: list[float], sites: Indices
) -> dict[float, Floats]:
    losses: dict[float, Floats] = {}
    for bandwidth in bandwidths:
        loss = scorer.losses(scale.kernel(bandwidth), sites)
        least = min((other.mean() for other in losses.values()), default=math.inf)
        if not loss.mean() <= _HOPELESS * least:
            break
        losses[bandwidth] = loss
    return losses
