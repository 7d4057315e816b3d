"""What ridge and the lasso share: the terms, each scaled to a standard deviation of 1."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.blocks import row_blocks
from fitline.solver.linear.covariance import ALL_ROWS
from fitline.solver.linear.curve import Curve
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.summing import sweeper

_CONSTANT = 1e-13  # a spread this small, beside a term's size, is rounding


class Penalised(NamedTuple):
    """In the units of the standardised terms, and of the problem's y."""

    slopes: Floats
    alpha: float
    df_model: float
    candidates: Floats | None = None
    errors: Floats | None = None  # the mean squared error of each, on rows left out


class Margins(NamedTuple):
    """Of each term, and of y."""

    weight: float
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, sums: Floats, squares: Floats) -> "Margins":
        """From weighted sums over [1, terms, y]."""
        means = sums[1:] / sums[0]
        return cls(float(sums[0]), means, squares[1:] / sums[0] - np.square(means))


class Moments(NamedTuple):
    """Of the terms and y, over some rows: [1, terms, y] times its transpose, weighted."""

    sums: Floats

    @property
    def means(self) -> Floats:
        return np.asarray(self.sums[0, 1:] / self.sums[0, 0])

    @property
    def margins(self) -> Margins:
        return Margins.of(self.sums[0], self.sums.diagonal())

    def only(self, some: Indices) -> "Moments":
        """Of these, among the terms and y."""
        return Moments(self.sums[np.ix_(*[np.append(0, some + 1)] * 2)])

    def about(self, means: Floats) -> Floats:
        """The mean products of the terms and y, about other means."""
        own, products = self.means, self.sums[1:, 1:] / self.sums[0, 0]
        products -= np.outer(own, own)
        if (own != means).any():
            products += np.outer(own - means, own - means)
        return np.asarray(products)


@dataclass(frozen=True)
class Standardised:
    problem: LinearProblem
    shifts: Floats  # about the mean of each product, so that their sums do not cancel; 0 for y

    @classmethod
    def of(cls, problem: LinearProblem) -> Self:
        """The penalty is on the user's own products, so only lone columns may be centred."""
        stems = tuple(term if len(term) > 1 else () for term in problem.basis.terms)
        problem = replace(problem, basis=replace(problem.basis, stems=stems))
        shifts = np.zeros(problem.n_terms + 1)
        if any(stems):
            sample = problem.basis.columns(problem.x[:: len(problem.y) // 1024 + 1])
            shifts[:-1] = np.median(sample, axis=1) * list(map(bool, stems))
        return cls(problem, shifts)

    def total(self, work: Callable[["Standardised"], Floats]) -> Floats:
        """Over all the rows."""
        return self.problem.total(partial(_on_problem, self.shifts, work))

    def blocks(self, rows: range | None = None) -> Iterator[tuple[slice, Floats]]:
        """[1, terms, y] less the shifts, (terms + 1, m)."""
        problem, rows = self.problem, rows or range(len(self.problem.y))
        for part in row_blocks(len(rows), problem.n_terms):
            taken = slice(rows[part].start, rows[part].stop, rows.step)
            block = np.empty((problem.n_terms + 1, part.stop - part.start))
            problem.basis.columns(problem.x[taken], out=block[:-1])
            block[-1] = problem.y[taken] * 2.0**-problem.y_exponent - problem.y_shift
            if self.shifts.any():
                block -= self.shifts[:, None]
            yield taken, block

    def moments(self, rows: range | None = None) -> Moments:
        return Moments(self.total(partial(Standardised._sums, rows=rows)))

    def _sums(self, rows: range | None) -> Floats:
        if not self.shifts.any():
            some = rows and self.problem.take(slice(rows.start, rows.stop, rows.step))
            return sweeper(some or self.problem).gram()
        sums = np.zeros((self.problem.n_terms + 1,) * 2)
        for taken, block in self.blocks(rows):
            whitened = self.problem.errors.whiten(block, taken)
            sums += whitened @ whitened.T
        return sums

    def scales(self, whole: Margins) -> Floats:
        """What standardises each term, and 0 for a constant one; then 1, for y."""
        spreads = np.sqrt(np.maximum(whole.variances[:-1], 0))
        sizes = np.abs(whole.means + self.shifts[1:])[:-1]
        is_varied = spreads > np.maximum(_CONSTANT * sizes, 1e-7 * np.abs(whole.means[:-1]))
        return np.append(np.divide(1, spreads, out=np.zeros_like(spreads), where=is_varied), 1)

    def curve(self, whole: Margins, slopes: Floats) -> Curve:
        problem, slopes = self.problem, slopes * self.scales(whole)[:-1]
        means = whole.means + self.shifts[1:]
        constant = dd.two_sum(np.array([means[-1] - slopes @ means[:-1]]), problem.y_shift)
        coefficients = dd.Wide(np.append(constant.hi, slopes), np.append(constant.lo, 0 * slopes))
        return Curve(problem.basis, coefficients, problem.y_exponent, needs_wide_sums=False)


def residual_sums(coefficients: Floats, terms: Standardised) -> Floats:
    """Weighted: of 1, the centred y, its square, the squared residuals, and their sizes."""
    problem = terms.problem
    y = problem.centred_y(ALL_ROWS)
    residuals = y + problem.y_shift - sweeper(problem).times(coefficients)
    weights = problem.errors.weigh(np.ones(len(y)), ALL_ROWS)
    return np.array(
        [weights.sum(), *(weights @ v for v in (y, y**2, residuals**2, abs(residuals)))]
    )


def _on_problem(
    shifts: Floats, work: Callable[[Standardised], Floats], problem: LinearProblem
) -> Floats:
    return work(Standardised(problem, shifts))
