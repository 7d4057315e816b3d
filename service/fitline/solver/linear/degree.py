"""Choose a polynomial's degree by its error on rows left out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.blocks import map_slices, row_blocks
from fitline.solver.distributions import f_p_value
from fitline.solver.linear.factorisation import DependentTermsError
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.terms import Term
from fitline.solver.residuals import freedom
from fitline.solver.ties import Ties

Terms = tuple[Term, ...]
# Of some x: their number, their weight, and the sums and products of each fit's squared errors.
_Tally = tuple[Any, Any, Any, Any]
HIGHEST_AUTOMATIC_DEGREE = 10
_FEWEST_GROUPS = 4  # with fewer distinct x, rows are left out singly
_FEWEST_WITHOUT_ENDS = 6
_SIGNIFICANT = 0.02


@dataclass(frozen=True)
class DegreeChoice:
    degree: int
    loo_mse: Floats  # for degree 1, 2, … as far as the data allow
    solution: Solution | None  # if it has been solved


class _Nest(NamedTuple):
    """One fit, whose orthonormal basis also gives those on its first so many terms."""

    solution: Solution
    sizes: list[int]

    @property
    def is_beyond(self) -> Floats:
        """(sizes, terms): 1 for the terms that each of the fits lacks."""
        return np.less_equal.outer(self.sizes, np.arange(self.solution.problem.n_terms)).astype(
            np.float64
        )

    @property
    def squares(self) -> Floats:
        solution = self.solution
        return np.asarray(solution.ss_residual + self.is_beyond @ solution.factor.projection**2)


def choose_degree(
    candidates: Sequence[Terms], solve: Callable[[Terms], Solution], ties: Ties | None
) -> DegreeChoice:
    """Of the terms of degree 1, 2, …, the lowest within a standard error of the best.

    Rows that share an x are left out together, or each would vouch for a curve through its twin.
    The standard error is that of the difference at each x, which is free of the noise that all
    degrees share.
    """
    nests = list(_nests(candidates, solve))
    problem = nests[0].solution.problem
    ties = ties if ties and ties.n_groups >= _FEWEST_GROUPS else None
    squares = [(ss, nest.solution) for nest in nests for ss in nest.squares.tolist()]
    is_exact = [replace(solution, ss_residual=ss).is_exact for ss, solution in squares]
    count, weight, sums, products = (
        reduce(add, own) for own in zip(*_tallies(nests, ties), strict=True)
    )
    n_tried = 1
    while count and n_tried < len(sums) and not (is_exact[n_tried - 1] or np.isnan(sums[n_tried])):
        n_tried += 1

    def is_as_good(lower: int, best: int) -> bool:
        excess = sums[lower] - sums[best]
        scatter = products[lower, lower] + products[best, best] - 2 * products[lower, best]
        if excess**2 * (count - 1) < scatter * count - excess**2:
            return True
        # A few groups are a noisy judge, so the replicates must also agree, by an F test.
        more, less = squares[lower][0], squares[best][0]
        df, gained = (
            problem.n_rows - len(candidates[best]),
            len(candidates[best]) - len(candidates[lower]),
        )
        f = (more / less - 1) * df / gained if less and gained > 0 else 0.0
        return ties is not None and f_p_value(f, gained, df) > _SIGNIFICANT

    means = sums[:n_tried] / (weight or np.nan)
    chosen = n_tried - 1
    if not is_exact[chosen]:
        best = int(means.argmin())
        chosen = next((lower for lower in range(best) if is_as_good(lower, best)), best)
    solution = squares[chosen][1]
    is_solved = solution.problem.basis.terms == candidates[chosen]
    return DegreeChoice(
        chosen + 1, np.ldexp(means, 2 * problem.y_exponent), solution if is_solved else None
    )


def _nests(candidates: Sequence[Terms], solve: Callable[[Terms], Solution]) -> Iterator[_Nest]:
    """As far as there are enough distinct x."""
    start, end = 0, len(candidates)
    while start < end:
        top = start
        while top + 1 < end and candidates[top + 1][: len(candidates[top])] == candidates[top]:
            top += 1
        try:
            solution = solve(candidates[top])
        except DependentTermsError as error:
            end = start + sum(len(terms) <= error.term for terms in candidates[start:top])
            if not end:
                raise
            continue
        yield _Nest(solution, [len(terms) for terms in candidates[start : top + 1]])
        start = top + 1


def _tallies(nests: list[_Nest], ties: Ties | None) -> Iterator[_Tally]:
    """One for each block of the x that are scored."""
    problem = nests[0].solution.problem
    errors = problem.errors
    if ties is None:
        blocks, n_terms = list(nests[-1].solution.problem.blocks()), nests[-1].sizes[-1]

        def of_block(rows: slice) -> _Tally:
            missed = np.concatenate([_missed_singly(nest, rows) for nest in nests])
            weights = np.ones(missed.shape[1]) if errors.weights is None else errors.weights[rows]
            return _tally(errors.weights is None, np.square(missed, out=missed), weights)

        yield from map_slices(of_block, blocks, n_terms)
        return
    totals, members = ties.total(errors.weights), np.empty(ties.n_groups, np.intp)
    members[ties.group] = np.arange(problem.n_rows)
    residuals = [nest.solution.residuals for nest in nests]
    means = [ties.total(errors.weigh(own, slice(None))) / totals for own in residuals]
    apart = residuals[0] - means[0].take(ties.group)
    within = ties.total(errors.weigh(apart * apart, slice(None))) / totals
    groups = np.arange(ties.n_groups)
    if problem.x.shape[1] == 1 and ties.n_groups >= _FEWEST_WITHOUT_ENDS:
        # Without an end of a few distinct x the fit extrapolates, and that error drowns the rest.
        along = problem.x[members][:, 0]
        groups = groups[(along > along.min()) & (along < along.max())]
    for part in row_blocks(len(groups), nests[-1].solution.problem.n_terms):
        at = groups[part]
        pairs = zip(nests, means, strict=True)
        missed = np.concatenate([_missed(n, members[at], m[at], totals[at]) for n, m in pairs])
        yield _tally(False, missed**2 + within[at], totals[at])


def _missed_singly(nest: _Nest, rows: slice) -> Floats:
    solution, errors = nest.solution, nest.solution.problem.errors
    design, is_beyond = solution.orthonormal(rows), nest.is_beyond
    residuals = (is_beyond * solution.factor.projection) @ design
    residuals += solution.residuals[rows]
    free = freedom((1 - is_beyond) @ np.square(errors.standardise(design, rows)))
    return np.divide(errors.unpredicted(residuals), free, out=free)


def _missed(nest: _Nest, members: Indices, means: Floats, weights: Floats) -> Floats:
    """The mean residual of each group, from the fits without it; or NaN."""
    design, is_beyond = nest.solution.orthonormal(members), nest.is_beyond
    residuals = (is_beyond * nest.solution.factor.projection) @ design + means
    return np.asarray(residuals / freedom((1 - is_beyond) @ np.square(design) * weights))


def _tally(is_unweighted: bool, squares: Floats, weights: Floats) -> _Tally:
    """Without the x that even the first fit cannot leave out."""
    if not (known := ~np.isnan(squares[0])).all():
        squares, weights = squares[:, known], weights[known]
    losses = squares if is_unweighted else squares * weights
    return len(weights), float(weights.sum()), losses.sum(axis=1), losses.dot(losses.T)
