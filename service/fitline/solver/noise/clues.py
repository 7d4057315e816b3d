"""The first, cheap test for drift: sums over the residuals in order, for one fit or a stack."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask, PerFit
from fitline.solver.noise.trace import Stretch

SUSPECT = 2.33  # standard errors of the correlation between neighbours: 1%, on one side
_LEAST_DOUBT = 0.003  # the likelihood, on its sample, could confirm no fainter correlation
_RUNS = 16
_WILD = 6.0  # median sizes
FEWEST_ROWS = 8
_SAMPLE_SIZES = 768, 4096
MOST_TERMS = 24


def may_drift(ordered: Floats, n_terms: int, terms_of: Callable[[Mask], Floats]) -> Mask:
    """For each of a stack of fits (g, n), whether `suspect_drift` would look closer.

    `terms_of` gives, for some of them, their orthonormal terms in that order.
    """
    if (n_rows := ordered.shape[1]) - n_terms < FEWEST_ROWS:
        return np.zeros(len(ordered), bool)
    gather = Gatherer.of(ordered[:, glimpsed_rows(n_rows)], n_rows)
    clues = gather.clues(Stretch(0, ordered, None))
    found = np.asarray(clues.suggest_drift(n_terms, n_rows))
    if len(judged_rows(n_rows)) == n_rows and found.any():
        some = Clues(*(part[found] for part in clues))
        found[found] = some.suggest_drift(smoothness(terms_of(found)), n_rows)
    return found


def smoothness(orthonormal: Floats) -> PerFit:
    """How many of the terms count towards the bias of neighbours: those that jump about do not."""
    return np.maximum(np.vecdot(orthonormal[..., 1:], orthonormal[..., :-1]).sum(axis=-1), 1)


class Clues(NamedTuple):
    """Sums over a stretch of residuals, with the wild ones tamed."""

    wild_squares: PerFit
    squares: PerFit
    products: PerFit  # of neighbours
    squared_products: PerFit
    runs: Floats  # the sum in each of some long runs
    first: PerFit
    last: PerFit

    @classmethod
    def of(cls, reach: Floats, n_rows: int, stretch: Stretch) -> "Clues":
        wild, n_runs = stretch.residuals, min(n_rows // 5, _RUNS)
        tame = wild.clip(-reach, reach)
        runs = np.zeros((*wild.shape[:-1], n_runs * (n_runs >= FEWEST_ROWS)))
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

    def then(self, other: "Clues") -> "Clues":
        across = self.last * other.first
        return Clues(
            self.wild_squares + other.wild_squares,
            self.squares + other.squares,
            self.products + other.products + across,
            self.squared_products + other.squared_products + across**2,
            self.runs + other.runs,
            self.first,
            other.last,
        )

    def correlation(self, n_terms: float, n_rows: int) -> PerFit:
        """Fitting itself makes neighbours differ, by up to the terms' share of the rows.

        No more terms count than the likelihood can allow for.
        """
        return self.products / self.squares + np.minimum(n_terms, MOST_TERMS) / n_rows

    def suggest_drift(self, n_terms: float, n_rows: int) -> PerFit:
        # A few large residuals side by side are a burst, and no sign of drift.
        scatter = np.maximum(self.squared_products - self.products**2 / (n_rows - 1), 0)
        doubt = np.maximum(max(n_rows**-0.5, _LEAST_DOUBT), 0.8 * np.sqrt(scatter) / self.squares)
        is_suspect = self.correlation(n_terms, n_rows) > SUSPECT * doubt
        if not (n_runs := self.runs.shape[-1]):
            return is_suspect
        # The means of long runs differ under a slow drift that neighbours barely show.
        ratio = np.vecdot(self.runs, self.runs) / self.squares * n_runs / (n_runs - 2)
        return is_suspect | (ratio > 1 + SUSPECT * math.sqrt(2 / (n_runs - 2)))


class Gatherer(NamedTuple):
    reach: Floats
    n_rows: int

    @classmethod
    def of(cls, glimpsed: Floats, n_rows: int) -> "Gatherer":
        """From the residuals of the `glimpsed_rows`."""
        return cls(_tame_reach(glimpsed), n_rows)

    def clues(self, stretch: Stretch) -> Clues:
        return Clues.of(self.reach, self.n_rows, stretch)


def glimpsed_rows(n_rows: int) -> Indices:
    return np.arange(0, n_rows, n_rows // 1024 + 1)


def _tame_reach(residuals: Floats) -> Floats:
    """A few wild rows would hide a drift, so what they have beyond this counts as independent."""
    ranked, n_rows = np.sort(np.abs(residuals)), residuals.shape[-1]  # np.median is slower
    median = (ranked[..., (n_rows - 1) // 2, None] + ranked[..., n_rows // 2, None]) / 2
    return np.where(median > 0, _WILD * median, np.inf)


def judged_rows(n_rows: int) -> Indices:
    """Of many rows, clusters whose gaps grow, so that every scale of time is seen."""
    size = min(max(n_rows // 100, _SAMPLE_SIZES[0]), _SAMPLE_SIZES[1])
    if n_rows <= size:
        return np.arange(n_rows)
    period = n_rows / (size // 8)
    offsets = np.append(np.arange(4), np.geomspace(3, period * 0.6, 5)[1:])
    rows = np.add.outer(np.arange(size // 8) * period, offsets).astype(np.intp)
    return np.unique(rows)
