"""Which kind of pass suits a problem, and its sums over the cores or the pieces."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.cores import in_parts
from fitline.solver.double_double import Wide
from fitline.solver.linear.by_level import ByLevel
from fitline.solver.linear.coded import Coded
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.levels import Levels
from fitline.solver.linear.pieces import Result
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.sweeps import Asked, Columns, Sweep, Terms

_FEW_CELLS = 8192


def sum_gram(rows: Terms) -> Floats:
    """Over all the rows of its problem."""
    if rows.problem.pieces:
        return rows.problem.total(_gram_of)
    return reduce(np.add, _shared(rows, lambda some, _: some.gram()))


def sum_sweep(rows: Terms, r_inverse: Floats, start: Wide, asked: Asked) -> Sweep:
    """Over the rows that its problem holds."""
    out = np.empty((2, len(rows.problem.y)))
    parts = _shared(rows, lambda some, at: some.sweep(r_inverse, start, asked, out[:, at]))
    leverage = None if parts[0].leverage is None else out[1]
    return reduce(Sweep.plus, parts)._replace(residuals=out[0], leverage=leverage)


def sum_wide_sweep(rows: Terms, coefficients: Wide) -> tuple[Floats | None, Wide]:
    """As `Terms.wide_sweep`, over all the rows. The residuals are None if those are in pieces."""
    if rows.problem.pieces:
        return None, dd.total(rows.problem.map(partial(_wide_sweep_of, coefficients)))
    out = np.empty(len(rows.problem.y))
    return out, dd.total(_shared(rows, lambda some, at: some.wide_sweep(coefficients, out[at])))


def _wide_sweep_of(coefficients: Wide, piece: LinearProblem) -> Wide:
    return sweeper(piece).wide_sweep(coefficients, np.empty(len(piece.y)))


def _shared(rows: Terms, work: Callable[[Terms, slice], Result]) -> list[Result]:
    """Among the cores. Pieces have a core each already, and sums by level keep Python's lock."""
    problem, every = rows.problem, slice(0, len(rows.problem.y))
    if problem.piece or isinstance(problem.x, Coded) or not isinstance(rows.errors, Independent):
        return [work(rows, every)]

    def on_part(at: slice) -> Result:
        return work(rows if at == every else sweeper(problem.take(at)), at)

    return in_parts(on_part, every.stop, problem.n_terms + 1)


def _gram_of(piece: LinearProblem) -> Floats:
    return sweeper(piece).gram()


def sweeper(problem: LinearProblem) -> Terms:
    x, basis = problem.x, problem.basis
    if len(x) * problem.n_terms < _FEW_CELLS or not isinstance(problem.errors, Independent):
        return Terms(problem)
    if isinstance(x, Coded):
        design = ByLevel.of(basis, x)
        return Levels(problem, x, design) if design and not design.shift.any() else Terms(problem)
    return Columns(problem, x) if basis.is_plain else Terms(problem)
