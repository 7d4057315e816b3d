"""Bins of neighbouring sites in one predictor, on which a wide kernel's error can be estimated."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.fitters import FitterMaker, fitters_for
from fitline.solver.local.problem import Kernel
from fitline.solver.local.sites import MergedRows, Sites
from fitline.solver.local.solve import Wanted

_ROWS_IN_BIN = 8  # enough to place the edge of a neighbourhood


class _Runs(NamedTuple):
    """Runs of sites, each with its own least squares line. Slopes are per `Bins.extent` of x."""

    low: Floats
    high: Floats
    x: Floats
    y: Floats
    weight: Floats
    site_weight: Floats  # of a typical site, where each counts by its share of the error
    rows_before: Indices  # one more than the runs
    spread: Floats | float = 0.0  # Σ weight × (x - mean x)²
    slope: Floats | float = 0.0
    within: Floats | float = 0.0  # Σ weight × (y - the line)²


class Bins:
    """Each has at most about 1/count of the rows, and of the x between the `scored` two."""

    def __init__(self, merged: MergedRows, scored: Floats, count: int, finer: "Bins | None" = None):
        self._merged, self._ends, self.count = merged, scored, count
        self.extent = float(scored[1] - scored[0])
        parts = finer._runs if finer else _single_sites(merged)
        self._runs: _Runs = _merge(parts, self._starts(parts), self.extent)
        x = self._runs.x
        self._scored = slice(x.searchsorted(scored[0]), x.searchsorted(scored[1], side="right"))
        widths = (self._runs.high - self._runs.low)[self._scored]
        rows = np.diff(self._runs.rows_before)[self._scored]
        self.width = float(np.quantile(widths, 0.99, weights=rows, method="inverted_cdf"))

    def squares(self, kernel: Kernel) -> float:
        """Σ weight × (leave-one-out residual)² over the scored sites."""
        runs = _Runs._make(np.asarray(part)[self._scored] for part in self._runs)
        fits = self._fitter_for(kernel).fit(runs.x[:, None], Wanted())
        slopes = np.gradient(fits.values, (runs.x - self._ends[0]) / self.extent)
        squares = runs.within + runs.weight * np.square(runs.y - fits.values)
        squares += np.nan_to_num(runs.spread * np.square(runs.slope - slopes))
        squares /= np.square(1 - runs.site_weight * fits.self_weight)
        return float(squares.sum())

    @cached_property
    def _fitter_for(self) -> FitterMaker:
        runs = self._runs
        sites = Sites(runs.x[:, None], runs.y, np.zeros(len(runs.y)), runs.weight, runs.weight)
        rows = np.diff(runs.rows_before * (_ROWS_IN_BIN * self.count) // runs.rows_before[-1])
        return fitters_for(self._merged.standing_in(sites, rows, rows))

    def _starts(self, parts: _Runs) -> Indices:
        # Cells of x grow geometrically beyond the scored sites, so a long tail takes few.
        half = self.extent / 2
        middle = self._ends[0] + half
        ends = np.arcsinh(np.nan_to_num((parts.x[[0, -1]] - middle) / half))
        step = max(math.sqrt(2), float(ends[1] - ends[0]) / 8) / self.count
        edges = middle + half * np.sinh(np.arange(ends[0], ends[1], step))
        shares = np.arange(self.count) * parts.rows_before[-1] // self.count
        is_start = np.zeros(len(parts.x) + 1, np.bool_)
        is_start[parts.rows_before.searchsorted(shares)] = True
        is_start[parts.x.searchsorted(edges)] = True
        is_start[parts.x.searchsorted(self._ends[0])] = True
        is_start[parts.x.searchsorted(self._ends[1], side="right")] = True
        return np.flatnonzero(is_start[:-1])


def _single_sites(merged: MergedRows) -> _Runs:
    live, rows_before = merged.live, np.append(0, merged.rows_at_site.cumsum())
    if live is not merged.sites:  # a rejected row still counts towards a span
        rows_before = rows_before[np.append(merged.sites.weight > 0, True)]
        rows_before[0] = 0
    x = live.x[:, 0]
    return _Runs(x, x, x, live.y, live.weight, live.weight, rows_before)


def _merge(parts: _Runs, starts: Indices, extent: float) -> _Runs:
    stops = np.append(starts[1:], len(parts.x))
    sizes, low, high = stops - starts, parts.low[starts], parts.high[stops - 1]

    def total(values: Floats) -> Floats:
        return np.add.reduceat(values, starts)

    weight = total(parts.weight)
    steps = (parts.x - low.repeat(sizes)) / extent
    mean_step, y = total(parts.weight * steps) / weight, total(parts.weight * parts.y) / weight
    steps -= mean_step.repeat(sizes)
    rises, levers = parts.y - y.repeat(sizes), parts.weight * steps
    spread = total(levers * steps + parts.spread)
    slope = np.where(spread > 0, total(levers * rises + parts.spread * parts.slope) / spread, 0.0)
    slopes = slope.repeat(sizes)
    squares = parts.weight * np.square(rises - steps * slopes)
    if np.ndim(parts.spread):
        squares += parts.within + parts.spread * np.square(parts.slope - slopes)
    within = total(squares)
    typical = total(parts.site_weight * squares) / within
    return _Runs(
        low=low,
        high=high,
        x=np.minimum(low + mean_step * extent, high),
        y=y,
        weight=weight,
        site_weight=np.where(within > 0, typical, parts.site_weight[starts]),
        rows_before=parts.rows_before[np.append(starts, len(parts.x))],
        spread=spread,
        slope=slope,
        within=within,
    )
