"""Many small least squares fits of one shape at once: an intercept, columns and their products.

It is a Gram matrix and one refinement from split residuals, with a leading axis for the fits.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis, bounding_exponent, rough_centre
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.factorisation import GRAM_CONDITION, Factorisation
from fitline.solver.linear.metrics import Totals
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.row_sums import RowSums
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.split import GRID_ROUNDER, cut_columns, leading_bits
from fitline.solver.linear.terms import Term

_CELLS_IN_CACHE = 2**15
_FAINT = 0.03
_MOST_INFLATION = 900  # which leaves 12 digits
_SAFE_EXPONENT = 150  # nothing overflows within it
_LEAST_NOISE = 1e-9  # of the spread of y; then of the data's own size
_LEAST_RELATIVE_NOISE = 1e-14


class StackSolution(NamedTuple):
    """Of g fits with d predictors, p terms and n rows: what a lone `Solution` would hold."""

    terms: tuple[Term, ...]
    is_sound: Mask  # (g,) if not, the rest is meaningless: the lone solver must take that fit
    centre: Floats  # (g, d)
    exponent: Indices  # (g, d)
    coefficients: Wide  # (g, p), for y that is scaled but not centred
    covariance_root: Floats  # (g, p, p), classical
    estimates: Floats  # (g, p), in the user's units
    std_errors: Floats  # likewise
    inflation: Floats  # (g, p - 1)
    residuals: Floats  # (g, n), scaled
    leverage: Floats
    totals: Totals
    r_inverse: Floats  # (g, p, p)
    to_raw: Floats  # likewise: from the coefficients to the estimates
    projection: Floats  # (g, p)
    y_shift: Floats  # (g,)
    orthonormal: Floats  # (g, p, n)

    def directions(self, at: int) -> Floats:
        """As `RawTerms` gives them."""
        rows = self.to_raw[at] @ self.r_inverse[at]
        return np.asarray(rows / np.sqrt(np.vecdot(rows, rows))[:, None])

    def lone(self, at: int, x: Floats, y: Floats, weights: Floats | None) -> Solution:
        """One sound fit, with its rows, for all that judges the residuals of a lone one."""
        totals, terms = self.totals, self.terms
        basis = Basis(terms, ((),) * len(terms), self.centre[at], self.exponent[at])
        scaling = int(totals.y_exponent[at]), float(self.y_shift[at])
        problem = LinearProblem(x, y, basis, Independent(weights, exponent=0), *scaling, len(y))
        factor = Factorisation(
            dd.widen(self.r_inverse[at]), self.projection[at], np.nan, np.empty(0), GRAM_CONDITION
        )
        coefficients = Wide(self.coefficients.hi[at], self.coefficients.lo[at])
        sums = float(totals.ss_residual[at]), float(totals.ss_regression[at])
        rows = self.residuals[at], self.leverage[at]
        return _OfStack(
            problem,
            factor,
            coefficients,
            *sums,
            False,
            *rows,
            known_orthonormal=self.orthonormal[at],
        )


@dataclass(frozen=True)
class _OfStack(Solution):
    known_orthonormal: Floats | None = None
    is_exact = False

    def orthonormal(self, rows: slice | Indices) -> Floats:
        assert self.known_orthonormal is not None
        return self.known_orthonormal[:, rows]


@np.errstate(all="ignore")
def solve_stack(
    x: Floats, y: Floats, weights: Floats | None, terms: tuple[Term, ...]
) -> StackSolution:
    """x is (g, d, n), and y and the weights are (g, n). The terms hold all parts of each other."""
    (n_fits, _, n_rows), errors = x.shape, Independent(weights, exponent=0)
    data = np.empty((n_fits, x.shape[1] + 2, n_rows))
    data[:, 0], data[:, 1:-1], data[:, -1] = 1, x, y
    lows, highs = data[:, 1:].min(axis=-1), data[:, 1:].max(axis=-1)
    centre = rough_centre(data[:, 1:], weights, lows, highs)
    exponent = bounding_exponent(lows, highs, centre)
    data[:, 1:] *= np.ldexp(1.0, -exponent)[..., None]
    shifts = np.ldexp(centre, -exponent)
    scaled, shift, ends = _design(data, shifts, terms)
    centred = scaled - shift[..., None]

    weighted = centred[:, :-1] if weights is None else centred[:, :-1] * weights[:, None]
    gram = weighted @ centred.mT
    r_inverse = _inverse_roots(gram[..., :-1])
    projection = np.vecmat(gram[..., -1], r_inverse)
    start = np.matvec(r_inverse, projection)
    mixer = np.append(-start, np.ones((n_fits, 1)), axis=1)
    residuals = _residuals(scaled, shift, mixer)
    for at, end in ends.items():
        residuals += mixer[:, at, None] * end
    step = np.vecmat(np.matvec(weighted, residuals), r_inverse)
    orthonormal = r_inverse.mT @ centred[:, :-1]
    residuals -= np.vecmat(step, orthonormal)
    leverage = errors.weigh(np.einsum("gij,gij->gj", orthonormal, orthonormal), slice(None))
    sums, effects = RowSums.of(residuals, leverage, errors, 0), (projection + step)[:, 1:]

    y_shift = np.zeros_like(start)
    y_shift[:, 0] = shift[:, -1]
    refined = dd.two_sum(start, np.matvec(r_inverse, step))
    root = r_inverse * np.sqrt(sums.squares / (n_rows - len(terms)))[:, None, None]
    shares = _shares(-shifts, terms)
    powers = np.array([np.bincount(term, minlength=x.shape[1]) for term in terms[1:]])
    units = np.repeat(exponent[:, -1:], len(terms), axis=1)
    units[:, 1:] -= exponent[:, :-1] @ powers.T
    to_raw = np.ldexp(shares.hi, units[..., None])
    std_errors = np.linalg.norm(to_raw @ root, axis=-1)
    # Those sums leave 15 digits of a standard error, which is too few of a far smaller estimate.
    is_faint = np.abs(np.matvec(to_raw, refined.hi + y_shift)) < _FAINT * std_errors
    if len(some := np.flatnonzero(is_faint.any(axis=1))):
        design = dd.two_sum(scaled[some], -shift[some, :, None])
        for at, end in ends.items():
            design.lo[:, at] = end[some]
        own = Wide(refined.hi[some], refined.lo[some])
        gradient = _wide_gradient(design, own, None if weights is None else weights[some])
        change = np.matvec(r_inverse[some], np.vecmat(gradient, r_inverse[some]))
        refined.hi[some], refined.lo[some] = dd.add(own, dd.widen(change))
    coefficients = dd.add(refined, dd.widen(y_shift))
    as_columns = Wide(coefficients.hi[..., None], coefficients.lo[..., None])
    raw_terms = np.triu(r_inverse.mT @ gram[..., :-1])[:, 1:] @ _shares(shifts, terms).hi
    inflation = np.square(shares.hi @ r_inverse).sum(axis=2) * np.square(raw_terms).sum(axis=1)

    variances, norms = np.vecdot(r_inverse, r_inverse), gram.diagonal(axis1=1, axis2=2)
    size = np.abs(shift[:, -1]) + np.vecdot(np.abs(start), np.abs(shift[:, :-1]))
    is_sound = (
        # The Gram matrix's rounding grows with the first, and a left-out error's with the second.
        ((variances * norms).max(axis=1) <= _MOST_INFLATION * (1 - leverage.max(axis=1)))
        & (np.sqrt(sums.squares / sums.weight) > _LEAST_NOISE + _LEAST_RELATIVE_NOISE * size)
        & (np.abs(exponent) < _SAFE_EXPONENT).all(axis=1)
        & (np.abs(np.log2(sums.weight)) < _SAFE_EXPONENT)
        & (np.abs(units) < 2 * _SAFE_EXPONENT).all(axis=1)
        & (np.abs(shift) < 1e12).all(axis=1)
        & np.isfinite(std_errors + inflation).all(axis=1)
    )
    explained = np.vecdot(effects, effects)
    return StackSolution(
        terms,
        is_sound,
        centre[:, :-1],
        exponent[:, :-1],
        coefficients,
        root,
        np.ldexp(dd.matmul(shares, as_columns).hi[..., 0], units),
        std_errors,
        inflation[:, 1:],
        residuals,
        leverage,
        Totals(n_rows, len(terms), len(terms) - 1, explained, sums.squares, sums, exponent[:, -1]),
        r_inverse,
        to_raw,
        projection + step,
        shift[:, -1],
        orthonormal,
    )


def _design(
    data: Floats, shifts: Floats, terms: tuple[Term, ...]
) -> tuple[Floats, Floats, dict[int, Floats]]:
    """From [1, x, y] to [terms, y] and the shift of each, and what rounding took from products."""

    @cache
    def product(term: Term) -> Wide:
        if len(term) > 1:
            return dd.multiply(product(term[:-1]), product(term[-1:]))
        return dd.two_sum(data[:, term[0] + 1], -shifts[:, term[0], None])

    places = [*(term[0] + 1 if len(term) == 1 else 0 for term in terms), data.shape[1] - 1]
    shift, ends = np.append(np.zeros((len(data), 1)), shifts, axis=1)[:, places], {}
    design = data if places == [*range(data.shape[1])] else data.take(places, axis=1)
    for at, term in enumerate(terms):
        if len(term) > 1:
            design[:, at], ends[at] = product(term)
    product.cache_clear()  # or its cycle would hold the arrays until the next collection
    return design, shift, ends


def _shares(shifts: Floats, terms: tuple[Term, ...]) -> Wide:
    """(g, p, p): each term multiplied out, with these shifts added to its columns."""
    place, (hi, lo) = (
        {t: at for at, t in enumerate(terms)},
        np.zeros((2, len(shifts), len(terms), len(terms))),
    )
    hi[:, 0, 0] = 1
    for term in sorted(terms[1:], key=len):
        parent, column, at = place[term[:-1]], term[-1], place[term]
        parts = [t for t in terms if tuple(sorted((*t, column))) in place]
        lower, raised = (
            [place[t] for t in parts],
            [place[tuple(sorted((*t, column)))] for t in parts],
        )
        hi[:, raised, at], lo[:, raised, at] = hi[:, lower, parent], lo[:, lower, parent]
        if parent:
            shifted = dd.multiply(
                Wide(hi[..., parent], lo[..., parent]), dd.widen(shifts[:, [column]])
            )
            hi[..., at], lo[..., at] = dd.add(Wide(hi[..., at], lo[..., at]), shifted)
        else:
            hi[:, 0, at] = shifts[:, column]
    return Wide(hi, lo)


def _residuals(scaled: Floats, shift: Floats, mixer: Floats) -> Floats:
    """Each fit's columns, less their shifts, times its mixer."""
    mover, leading = GRID_ROUNDER - shift, leading_bits(mixer)
    off_grid = np.vecdot((GRID_ROUNDER - mover) - shift, mixer)[:, None]
    step, residuals = _CELLS_IN_CACHE // scaled[0].size + 1, np.empty_like(scaled[:, 0])
    room = np.empty((2, *scaled[:step].shape))
    for some in (slice(start, start + step) for start in range(0, len(scaled), step)):
        top, end = room[:, : len(scaled[some])]
        cut_columns(scaled[some], mover[some, :, None], GRID_ROUNDER, top, end)
        small = np.vecmat((mixer - leading)[some], top) + np.vecmat(mixer[some], end)
        residuals[some] = np.vecmat(leading[some], top) + (small + off_grid[some])
    return residuals


def _wide_gradient(design: Wide, coefficients: Wide, weights: Floats | None) -> Floats:
    """The products of the terms with the residuals, for a design with y beneath it."""
    terms, y = (Wide(design.hi[:, rows], design.lo[:, rows]) for rows in (slice(-1), [-1]))
    left = dd.subtract(
        y, dd.matmul(Wide(coefficients.hi[:, None], coefficients.lo[:, None]), terms)
    )
    left = left if weights is None else dd.multiply(left, dd.widen(weights[:, None]))
    return dd.matmul(terms, Wide(left.hi.mT, left.lo.mT)).hi[..., 0]


def _inverse_roots(gram: Floats) -> Floats:
    """The inverse of each upper Cholesky factor. Where NumPy's would raise for all, one is NaN."""
    found = np.zeros(gram.shape)
    for term in range(gram.shape[1]):
        overlaps = np.vecmat(gram[..., term], found)
        column = -np.matvec(found, overlaps)
        column[:, term] = 1
        left = gram[:, term, term] - np.vecdot(overlaps, overlaps)
        found[..., term] = column / np.sqrt(left)[:, None]
    return found
