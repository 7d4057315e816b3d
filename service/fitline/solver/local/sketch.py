"""Estimates of the leave-one-out error in one predictor, from a small part of the work.

A wide kernel is fitted to bins. One too narrow for the finest bins is scored on short runs of
sites, against the anchor: the narrowest kernel that the bins can serve.
"""

import math
from dataclasses import replace

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.bins import Bins
from fitline.solver.local.fitters import fitters_for
from fitline.solver.local.leave_out import site_residuals
from fitline.solver.local.problem import Gaussian, Kernel, Tricube
from fitline.solver.local.scoring import Scorer, least_excess
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Wanted

_SITES_IN_BIN, _BIN_COUNTS, _LEVEL_RATIO = 16, (128, 16384), 4
_LEAST_BINS, _AMPLE_BINS = 3.0, 7.0  # to a k
_KS_IN_NEIGHBOURHOOD, _KS_IN_REACH = 8, 5
_RUNS, _RUN_SIZES = 128, (16, 128)
_FIRST_LOOK = 4  # one run in so many
_WORTH_A_PASS, _BEYOND_DOUBT = 3e-4, 2.0  # of the error


class Sketch:
    def __init__(self, merged: MergedRows, scorer: Scorer, widest: Kernel):
        self._merged, self._scorer = merged, scorer
        scored = scorer.scored
        ends = merged.sites.x[scored[[0, -1]], 0]
        count = int(np.clip(len(scored) // _SITES_IN_BIN, *_BIN_COUNTS))
        self._levels = [finest := Bins(merged, ends, count)]
        while (count := count // _LEVEL_RATIO) >= _BIN_COUNTS[0]:
            self._levels.append(Bins(merged, ends, count, self._levels[-1]))
        self._anchor: Kernel = (
            replace(widest, k=(_LEAST_BINS * finest.width,))
            if isinstance(widest, Gaussian)
            else Tricube(_LEAST_BINS * _KS_IN_NEIGHBOURHOOD / finest.count)
        )
        size = int(np.clip(len(scored) // (8 * _RUNS), *_RUN_SIZES))
        # One run in each stretch of the sites, and in step with no period in them.
        stretch = len(scored) // _RUNS
        shifts = np.random.default_rng(0).integers(stretch - size + 1, size=_RUNS)
        starts = np.arange(_RUNS) * len(scored) // _RUNS + shifts
        self._runs = scored[starts[:, None] + np.arange(size)]
        self._binned: dict[Kernel, float] = {}
        self._sampled: dict[tuple[Kernel, int], Floats] = {}

    def is_binned(self, kernel: Kernel, margin: float = 1.0) -> bool:
        return kernel.bandwidth[0] >= margin * self._anchor.bandwidth[0]

    def error(self, kernel: Kernel) -> float:
        if not self.is_binned(kernel):
            stride = self._stride(kernel)
            losses, at_anchor = (self._losses(each, stride) for each in (kernel, self._anchor))
            error = self.error(self._anchor) * float(losses.sum() / at_anchor.sum())
            return math.inf if math.isnan(error) else error
        if kernel not in self._binned:
            ample = (bins for bins in self._levels[::-1] if _is_ample(bins, kernel))
            self._binned[kernel] = self._scorer.mse(next(ample, self._levels[0]).squares(kernel))
        return self._binned[kernel]

    def may_beat(self, kernel: Kernel, best: Kernel) -> bool:
        """Whether a kernel might be the better one, for all that the runs can show."""
        if self.is_binned(kernel) or self.error(kernel) > _BEYOND_DOUBT * self.error(best):
            return False
        other, stride = self._anchor if self.is_binned(best) else best, self._stride(kernel)
        excess = least_excess(self._losses(kernel, stride), self._losses(other, stride))
        return not self.error(other) * (1 + excess) >= self.error(best) * (1 - _WORTH_A_PASS)

    def _stride(self, kernel: Kernel) -> int:
        first_look = (self._losses(each, _FIRST_LOOK) for each in (kernel, self._anchor))
        return _FIRST_LOOK if least_excess(*first_look) > 0 else 1

    def _losses(self, kernel: Kernel, stride: int) -> Floats:
        if (kernel, stride) not in self._sampled:
            runs = self._runs[::stride]
            near = self._sites_near(runs, kernel)
            some, same = self._merged.only_at(near), kernel
            if isinstance(kernel, Tricube):
                same = Tricube(kernel.rank(len(self._merged.y)) / int(some.rows_at_site.sum()))
            fitter, places = fitters_for(some)(same), near.searchsorted(runs.ravel())
            fits = fitter.fit(some.sites.x[places], Wanted())
            residuals = site_residuals(some, fitter, places, fits)
            self._sampled[kernel, stride] = self._scorer.losses_of(runs.ravel(), residuals)
        return self._sampled[kernel, stride]

    def _sites_near(self, runs: Indices, kernel: Kernel) -> Indices:
        x, first, last = self._merged.sites.x[:, 0], runs[:, 0], runs[:, -1]
        if isinstance(kernel, Gaussian):
            reach, more = _KS_IN_REACH * kernel.k[0], kernel.neighbours + 4
            first, last = x.searchsorted(x[first] - reach), x.searchsorted(x[last] + reach)
        else:
            more = kernel.rank(len(self._merged.y))
        stops = np.minimum(last + more + 1, len(x))
        starts = np.maximum(first - more, np.append(0, stops[:-1]))
        return np.concatenate(list(map(np.arange, starts, stops)))


def _is_ample(bins: Bins, kernel: Kernel) -> bool:
    if isinstance(kernel, Gaussian):
        return kernel.k[0] >= _AMPLE_BINS * bins.width
    return kernel.span * bins.count >= _AMPLE_BINS * _KS_IN_NEIGHBOURHOOD
