"""Many small least squares fits of one shape at once: an intercept, and a slope for each column.

It is a Gram matrix and one refinement from split residuals, with a leading axis for the fits.
"""

from dataclasses import dataclass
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

_CELLS_IN_CACHE = 2**15
_SAFE_EXPONENT = 150  # nothing overflows within it
_LEAST_NOISE = 1e-9  # of the spread of y; then of the data's own size
_LEAST_RELATIVE_NOISE = 1e-14


class StackSolution(NamedTuple):
    """For g fits of d predictors and n rows, as a lone `Solution` and its `Curve` would hold it."""

    is_sound: Mask  # (g,) if not, the rest is meaningless: the lone solver must take that fit
    centre: Floats  # (g, d)
    exponent: Indices  # (g, d)
    coefficients: Wide  # (g, d + 1), for y that is scaled but not centred
    covariance_root: Floats  # (g, d + 1, d + 1), classical
    estimates: Floats  # (g, d + 1), in the user's units
    std_errors: Floats  # likewise
    inflation: Floats  # (g, d)
    residuals: Floats  # (g, n), scaled
    leverage: Floats
    totals: Totals
    r_inverse: Floats  # (g, d + 1, d + 1)
    to_raw: Floats  # likewise: from the coefficients to the estimates
    projection: Floats  # (g, d + 1)
    y_shift: Floats  # (g,)
    orthonormal: Floats  # (g, d + 1, n)

    def directions(self, at: int) -> Floats:
        """As `RawTerms` gives them."""
        rows = self.to_raw[at] @ self.r_inverse[at]
        return np.asarray(rows / np.sqrt(np.vecdot(rows, rows))[:, None])

    def lone(self, at: int, x: Floats, y: Floats, weights: Floats | None) -> Solution:
        """One sound fit, with its rows, for all that judges the residuals of a lone one."""
        totals, terms = self.totals, ((), *((column,) for column in range(x.shape[1])))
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
def solve_stack(x: Floats, y: Floats, weights: Floats | None) -> StackSolution:
    """x is (g, d, n), and y and the weights are (g, n)."""
    (n_fits, width, n_rows), errors = x.shape, Independent(weights, exponent=0)
    scaled = np.concatenate([np.ones((n_fits, 1, n_rows)), x, y[:, None]], axis=1)
    data = scaled[:, 1:]
    lows, highs = data.min(axis=-1), data.max(axis=-1)
    exponent = bounding_exponent(lows, highs, centre := rough_centre(data, weights, lows, highs))
    scale = np.ldexp(1.0, -exponent)
    data *= scale[..., None]
    shift = np.append(np.zeros((n_fits, 1)), centre * scale, axis=1)
    centred = scaled - shift[..., None]

    weighted = centred[:, :-1] if weights is None else centred[:, :-1] * weights[:, None]
    gram = weighted @ centred.mT
    r_inverse = _inverse_roots(gram[..., :-1])
    projection = np.vecmat(gram[..., -1], r_inverse)
    start = np.matvec(r_inverse, projection)
    mixer = np.append(-start, np.ones((n_fits, 1)), axis=1)
    residuals = _residuals(scaled, shift, mixer)
    step = np.vecmat(np.matvec(weighted, residuals), r_inverse)
    orthonormal = np.matmul(r_inverse.mT, centred[:, :-1], out=scaled[:, :-1])
    residuals -= np.vecmat(step, orthonormal)
    leverage = errors.weigh(np.einsum("gij,gij->gj", orthonormal, orthonormal), slice(None))
    sums, effects = RowSums.of(residuals, leverage, errors, 0), (projection + step)[:, 1:]

    y_shift = np.zeros_like(start)
    y_shift[:, 0] = shift[:, -1]
    coefficients = dd.add(dd.two_sum(start, np.matvec(r_inverse, step)), dd.widen(y_shift))
    root = r_inverse * np.sqrt(sums.squares / (n_rows - width - 1))[:, None, None]
    to_raw = np.eye(width + 1) * np.append(np.ones((n_fits, 1)), scale[:, :-1], axis=1)[:, None]
    to_raw[:, 0, 1:] = -shift[:, 1:-1]
    to_raw /= scale[:, -1, None, None]
    as_columns = Wide(coefficients.hi[..., None], coefficients.lo[..., None])

    variances, norms = np.vecdot(r_inverse, r_inverse), gram.diagonal(axis1=1, axis2=2)
    size = np.abs(shift[:, -1]) + np.vecdot(np.abs(start), np.abs(shift[:, :-1]))
    is_sound = (
        # The Gram matrix's rounding grows with the first, and a left-out error's with the second.
        ((variances * norms).max(axis=1) <= GRAM_CONDITION**2 * (1 - leverage.max(axis=1)))
        & (np.sqrt(sums.squares / sums.weight) > _LEAST_NOISE + _LEAST_RELATIVE_NOISE * size)
        & (np.abs(exponent) < _SAFE_EXPONENT).all(axis=1)
        & (np.abs(np.log2(sums.weight)) < _SAFE_EXPONENT)
        & (np.abs(shift) < 1e12).all(axis=1)
    )
    explained = np.vecdot(effects, effects)
    return StackSolution(
        is_sound,
        centre[:, :-1],
        exponent[:, :-1],
        coefficients,
        root,
        dd.matmul(dd.widen(to_raw), as_columns).hi[..., 0],
        np.linalg.norm(to_raw @ root, axis=-1),
        (variances * (norms - gram[:, 0, :-1] ** 2 / norms[:, :1]))[:, 1:],
        residuals,
        leverage,
        Totals(n_rows, width + 1, width, explained, sums.squares, sums, exponent[:, -1]),
        r_inverse,
        to_raw,
        projection + step,
        shift[:, -1],
        orthonormal,
    )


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
