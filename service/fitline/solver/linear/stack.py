"""Many small least squares fits of one shape at once: an intercept, and a slope for each column.

It is a Gram matrix and one refinement from wide residuals, with a leading axis for the fits.
"""

from typing import NamedTuple

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import bounding_exponent, rough_centre
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.factorisation import GRAM_CONDITION
from fitline.solver.linear.metrics import Totals
from fitline.solver.linear.row_sums import RowSums

_SAFE_EXPONENT = 150  # nothing overflows within it
_LEAST_NOISE = 1e-10  # of the spread of y; then of the data's own size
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


@np.errstate(all="ignore")
def solve_stack(x: Floats, y: Floats, weights: Floats | None) -> StackSolution:
    """x is (g, d, n), and y and the weights are (g, n)."""
    (n_fits, width, n_rows), errors = x.shape, Independent(weights, exponent=0)
    scaled = np.concatenate([np.ones((n_fits, 1, n_rows)), x, y[:, None]], axis=1)
    data = scaled[:, 1:]
    centre = rough_centre(data, weights)
    exponent = bounding_exponent(data.min(axis=-1), data.max(axis=-1), centre)
    scale = np.ldexp(1.0, -exponent)
    data *= scale[..., None]
    shift = np.append(np.zeros((n_fits, 1)), centre * scale, axis=1)
    wide = dd.two_sum(scaled, -shift[..., None])

    weighted = wide.hi[:, :-1] if weights is None else wide.hi[:, :-1] * weights[:, None]
    gram = weighted @ wide.hi.mT
    r_inverse = _inverse_roots(gram[..., :-1])
    projection = np.vecmat(gram[..., -1], r_inverse)
    start = np.matvec(r_inverse, projection)
    mixer = np.append(-start, np.ones((n_fits, 1)), axis=1)
    residuals = dd.matmul(dd.widen(mixer[:, None]), wide).hi[:, 0]
    step = np.vecmat(np.matvec(weighted, residuals), r_inverse)
    orthonormal = r_inverse.mT @ wide.hi[:, :-1]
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
    )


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
