"""A solution as the checks of the noise see it, whether its rows are in memory or in pieces."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.linear.solution import Solution
from fitline.solver.noise.trace import HeldTrace, Result, RowOrder, Stretch, Trace


def terms_at_rows(solution: Solution, rows: Indices) -> Floats:
    some, own = solution.at(rows)
    if levels := some.levels:
        return np.asarray(levels.sparse(own) @ solution.factor.r_inverse.hi).T
    return some.problem.errors.whiten(some.orthonormal(own), own)


def first_predictor_at(solution: Solution, rows: Indices) -> Floats:
    some, own = solution.at(rows)
    return some.problem.x[own][:, 0]


@dataclass(frozen=True)
class _PiecedTrace:
    solution: Solution
    order: RowOrder

    @property
    def n_rows(self) -> int:
        return self.solution.problem.n_rows

    def map(self, work: Callable[[Stretch], Result]) -> Iterable[Result]:
        return self.solution.map(partial(_on_stretch, work))

    def at(self, places: Indices) -> Stretch:
        return stretch_of(self.solution.at(places)[0], self.order)


def trace_of(solution: Solution, order: RowOrder) -> Trace:
    if solution.problem.pieces:
        return _PiecedTrace(solution, order)
    return HeldTrace(solution.problem.errors.whiten(solution.residuals), order)


def stretch_of(solution: Solution, order: RowOrder) -> Stretch:
    residuals = solution.problem.errors.whiten(solution.residuals)
    if piece := solution.problem.piece:
        return Stretch(piece.start, residuals, piece.gaps)
    return HeldTrace(residuals, order).between(0, len(residuals))


def _on_stretch(work: Callable[[Stretch], Result], solution: Solution) -> Result:
    return work(stretch_of(solution, RowOrder()))
