"""What is known of the errors: their weights, or their whole covariance.

Both are rescaled by a power of four, so that their own size cannot overflow a sum. Methods
take a block of the transposed design, or of residuals, with the rows that it covers.
"""

from collections.abc import Iterable
from copy import copy

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from fitline.errors import InvalidInputError
from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices, PerFit
from fitline.solver.blocks import row_blocks
from fitline.solver.double_double import Wide

ALL_ROWS = slice(None)
_ASYMMETRY = 1e-9  # of a correlation; a product of matrices is symmetric only to rounding
_LEAST_PIVOT = 1e-11  # the share of a row's variance that the rows before must leave unexplained


class Independent:
    """Uncorrelated errors, with variances in inverse proportion to `weights`."""

    def __init__(self, weights: Floats | None = None, exponent: int | None = None):
        if exponent is None:
            exponent = 0 if weights is None else int(np.frexp(weights.max())[1]) // 2
        self.exponent = exponent
        self.weights = None if weights is None else weights * 2.0**-exponent * 2.0**-exponent
        self._roots = None if self.weights is None else np.sqrt(self.weights)

    def take(self, rows: slice | Indices) -> "Independent":
        if self.weights is None or self._roots is None:
            return self
        some = copy(self)
        some.weights, some._roots = self.weights[rows], self._roots[rows]
        return some

    def blocks(self, n_rows: int, n_terms: int) -> Iterable[slice]:
        return row_blocks(n_rows, n_terms)

    def whiten(self, block: Floats, rows: slice | Indices = ALL_ROWS) -> Floats:
        return block if self._roots is None else block * self._roots[rows]

    standardise = whiten

    def unpredicted(self, residuals: Floats) -> Floats:
        return residuals

    def weigh(self, values: Floats, rows: slice) -> Floats:
        return values if self.weights is None else values * self.weights[rows]

    def weigh_wide(self, values: Wide, rows: slice) -> Wide:
        return values if self.weights is None else dd.multiply(values, dd.widen(self.weights[rows]))

    def log_determinant(self) -> PerFit:
        """Of the inverse covariance."""
        return 0.0 if self.weights is None else np.log(self.weights).sum(axis=-1)


class Correlated:
    """Errors with a full covariance (n, n), known up to a factor."""

    def __init__(self, covariance: Floats):
        _require_symmetric(covariance)
        self.exponent = -(int(np.frexp(covariance.diagonal().min())[1]) // 2)
        self._covariance = np.ldexp(covariance + covariance.T, 2 * self.exponent - 1)
        self._lower = _cholesky(self._covariance)
        self.weights: Floats = 1 / self._covariance.diagonal()
        inverse_lower, _ = lapack.dtrtri(self._lower, lower=True)
        self._conditional_std = np.einsum("ij,ij->j", inverse_lower, inverse_lower) ** -0.5

    def take(self, rows: slice) -> "Correlated":
        """Its one block has all the rows."""
        return self

    def blocks(self, n_rows: int, n_terms: int) -> Iterable[slice]:
        return [slice(0, n_rows)]

    def whiten(self, block: Floats, rows: slice | Indices = ALL_ROWS) -> Floats:
        return solve_triangular(self._lower, block.T, lower=True, check_finite=False).T

    def standardise(self, block: Floats, rows: slice | Indices = ALL_ROWS) -> Floats:
        """What the other rows do not predict of each, in its own standard deviations."""
        standardised: Floats = self.weigh(block, ALL_ROWS) * self._conditional_std
        return standardised

    def unpredicted(self, residuals: Floats) -> Floats:
        """What each residual holds that the others do not predict."""
        own: Floats = self.standardise(residuals) * self._conditional_std
        return own

    def weigh(self, values: Floats, rows: slice) -> Floats:
        return cho_solve((self._lower, True), values.T, check_finite=False).T

    def weigh_wide(self, values: Wide, rows: slice) -> Wide:
        first = self.weigh(values.hi, rows)
        left = dd.subtract(values, dd.matmul(dd.widen(first), dd.widen(self._covariance)))
        return dd.two_sum(first, self.weigh(left.hi, rows))

    def log_determinant(self) -> float:
        return float(-2 * np.log(self._lower.diagonal()).sum())


ErrorCovariance = Independent | Correlated


def _require_symmetric(covariance: Floats) -> None:
    variances = covariance.diagonal()
    if (variances <= 0).any():
        row = int(np.argmax(variances <= 0))
        raise InvalidInputError(
            f"covariance is not positive definite: the variance of row {row} is "
            f"{variances[row]:g}. Every variance must be above 0.",
            f"/covariance/{row}/{row}",
        )
    std = np.sqrt(variances)
    uneven = np.abs(covariance - covariance.T) / std > _ASYMMETRY * std[:, None]
    if uneven.any():
        row, column = divmod(int(uneven.argmax()), len(covariance))
        raise InvalidInputError(
            f"covariance is not symmetric: [{row}][{column}] differs from [{column}][{row}]. "
            "Send both triangles.",
            f"/covariance/{row}/{column}",
        )


def _cholesky(covariance: Floats) -> Floats:
    lower, failed_at = lapack.dpotrf(covariance, lower=True)
    if failed_at:
        row = failed_at - 1
    else:
        sound = lower.diagonal() ** 2 > _LEAST_PIVOT * covariance.diagonal()
        if sound.all():
            return np.asarray(lower)
        row = int(sound.argmin())
    raise InvalidInputError(
        f"covariance is not positive definite: the rows before row {row} leave it no variance "
        "of its own. Check for correlations at or beyond ±1.",
        f"/covariance/{row}",
    )
