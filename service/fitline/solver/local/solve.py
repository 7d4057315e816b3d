"""The one local solver: weighted sums in, fits out, and NaN where the sums are too rough.

Queries run along the last axis of every array, so that each step is one long vector operation.
"""

from typing import NamedTuple, Protocol

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.sites import MergedRows

_GRAM_TOLERANCE = 1e-9  # on the Gram matrix against its inverse, which guards slopes and leverage
_VARIANCE_TOLERANCE = 1e-8
_FEW_QUERIES = 8


class Wanted(NamedTuple):
    slopes: bool = False
    variance: bool = False


class Fits(NamedTuple):
    """Local fits in the units of a MergedRows. What was not wanted is None."""

    values: Floats  # (m,)
    self_weight: Floats  # (m,) the leverage of a row at the query, for each unit of its weight
    slopes: Floats | None  # (d, m)
    variance: Floats | None  # (m,)

    @classmethod
    def unknown(cls, n_queries: int, n_columns: int, wanted: Wanted) -> "Fits":
        table = np.full((2 + wanted.variance + n_columns * wanted.slopes, n_queries), np.nan)
        slopes = table[-n_columns:] if wanted.slopes else None
        return cls(table[0], table[1], slopes, table[2] if wanted.variance else None)

    def missing(self) -> Indices:
        lacking = np.isnan(self.values)
        if self.variance is not None:
            lacking |= np.isnan(self.variance)
        return lacking.nonzero()[0]

    def take(self, queries: Indices) -> "Fits":
        return Fits(
            self.values.take(queries),
            self.self_weight.take(queries),
            None if self.slopes is None else self.slopes.take(queries, axis=1),
            None if self.variance is None else self.variance.take(queries),
        )

    def put(self, queries: Indices | slice, fits: "Fits") -> None:
        for ours, theirs in zip(self, fits, strict=True):
            if ours is not None and theirs is not None:
                ours[..., queries] = theirs

    def fill(self, queries: Indices, fits: "Fits") -> None:
        """Like put, but known numbers stay: asking for a variance never changes a value."""
        for ours, theirs in zip(self, fits, strict=True):
            if ours is not None and theirs is not None:
                known = ours[..., queries]
                ours[..., queries] = np.where(np.isnan(known), theirs, known)

    def only(self, trusted: Mask) -> "Fits":
        if np.count_nonzero(trusted) < len(trusted):
            for part in self:
                if part is not None:
                    part[..., ~trusted] = np.nan
        return self


class Fitter(Protocol):
    """Local fits to one set of rows with one kernel, at points of shape (m, d)."""

    has_levels: bool  # if so, even a site may have thin support

    @property
    def nbytes(self) -> int: ...

    def prepare(self) -> None:
        """Build now what a lone query would otherwise build on first use."""

    def fit(self, sites: Floats, wanted: Wanted) -> Fits:
        """Fits at some of the sites, in their order."""

    def fit_without(self, sites: Floats) -> Fits:
        """The same, with each site given no weight in its own fit."""

    def fit_anywhere(self, query: Floats, wanted: Wanted) -> tuple[Fits, Mask]:
        """Fits at any points, and which of them have thin support."""


class Gram(NamedTuple):
    """Weighted sums of products of terms. Entry (i, j) errs by at most noise[i] × noise[j]."""

    matrix: Floats  # (t, t, m)
    noise: Floats  # (t, m)


class Sums(NamedTuple):
    """All that a local fit needs, in any basis of t terms. The kernel is 1 at the query."""

    gram: Gram
    moments: Floats  # (t, m) weighted sums of each term times y
    y_noise: Floats  # (m,) moment i errs by at most gram.noise[i] × y_noise
    at: Floats  # (t, m) the terms at the query
    gradient: Floats | None  # (d, t, m) their derivatives there
    squared: Gram | None  # with the kernel squared, for the variance


class NormalSolution(NamedTuple):
    coefficients: Floats  # (t, m)
    influence: Floats  # (t, m) the polynomial that, times a row's weight, is its share of the fit
    inverse_cholesky: Floats  # (t, t, m)


def dot(left: Floats, right: Floats) -> Floats:
    """Inner products over the axis of terms: (..., t, m) and (t, m) give (..., m)."""
    is_few = right.shape[1] <= _FEW_QUERIES  # the call is then all the cost
    products: Floats = (
        np.vecdot(left.mT, right.T) if is_few else np.einsum("...tm,tm->...m", left, right)
    )
    return products


def inverse_cholesky(gram: Floats) -> Floats:
    """The inverse of each Cholesky factor; NaN where the matrix is not positive definite."""
    inverse = np.zeros(gram.shape)
    inverse[0, 0] = 1 / np.sqrt(gram[0, 0])
    for term in range(1, len(gram)):
        earlier = inverse[:term, :term]
        overlap = dot(earlier, gram[term, :term])
        inverse[term, term] = 1 / np.sqrt(gram[term, term] - dot(overlap, overlap))
        inverse[term, :term] = dot(earlier.swapaxes(0, 1), overlap) * -inverse[term, term]
    return inverse


def solve(gram: Floats, moments: Floats, at: Floats) -> NormalSolution:
    """Solve the normal equations of every query."""
    inverse = inverse_cholesky(gram)
    transposed = inverse.swapaxes(0, 1)
    return NormalSolution(
        dot(transposed, dot(inverse, moments)), dot(transposed, dot(inverse, at)), inverse
    )


def fits_from_sums(sums: Sums, merged: MergedRows) -> Fits:
    """The fits whose error, bounded from the noise in their sums, is within tolerance."""
    coefficients, influence, inverse = solve(sums.gram.matrix, sums.moments, sums.at)
    values = dot(coefficients, sums.at)
    noise, influence_size = sums.gram.noise, np.abs(influence)
    error = dot(influence_size, noise) * (sums.y_noise + dot(np.abs(coefficients), noise))
    # That bound is of first order, so it holds only while the noise is small beside the matrix.
    inverse_noise = dot(np.abs(inverse), noise)
    trusted = dot(inverse_noise, inverse_noise) <= _GRAM_TOLERANCE
    trusted &= error <= merged.allowed_error(values)

    variance = None
    if sums.squared is not None:
        variance = dot(dot(sums.squared.matrix, influence), influence)
        variance_error = dot(influence_size, sums.squared.noise) ** 2
        variance[~(variance_error <= _VARIANCE_TOLERANCE * variance)] = np.nan
    slopes = None if sums.gradient is None else dot(sums.gradient, coefficients)
    return Fits(values, dot(influence, sums.at), slopes, variance).only(trusted)
