"""Factorise the design once, and judge its rank."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.linalg import lapack

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.products import row_squares, times_triangles

EPSILON = float(np.finfo(np.float64).eps)
GRAM_CONDITION = 20.0  # the Gram matrix squares it, and standard errors then keep 13 digits
_FLOAT_CONDITION = 1e3  # past it, sums over the terms are made in double-double
_LEAST_INDEPENDENCE = 1e-12


class DependentTermsError(Exception):
    """Term `term` is, to rounding, a combination of the earlier terms `others`."""

    def __init__(self, term: int, others: list[int]):
        super().__init__(term, others)
        self.term, self.others = term, others


@dataclass(frozen=True)
class Factorisation:
    r_inverse: Wide  # of design = QR, once whitened: design @ r_inverse is orthonormal
    projection: Floats  # y in that orthonormal basis
    y_norm: float
    norms: Floats  # of the terms
    condition: float  # the root of the largest variance inflation factor
    needs_repair: bool = False  # it comes from a Gram matrix, whose rounding has cost it digits
    is_wide: bool = False  # r_inverse has more digits than float64

    @property
    def needs_wide_sums(self) -> bool:
        return self.condition > _FLOAT_CONDITION

    @property
    def contraction(self) -> float:
        """The most that a step of refinement leaves of the error."""
        return 1.0 if self.is_wide else 8 * len(self.norms) * EPSILON * self.condition**2

    def times(self, effects: Floats) -> Wide:
        """From the orthonormal basis to coefficients."""
        if self.is_wide:
            return dd.matmul(self.r_inverse, dd.widen(effects))
        return dd.widen(self.r_inverse.hi @ effects)

    def turned(self, products: Wide) -> Floats:
        """From products with the terms to products with the orthonormal basis."""
        if self.is_wide:
            return dd.matmul(products, self.r_inverse).hi
        return products.hi @ self.r_inverse.hi


def factorise_gram(basis: Basis, gram: Floats) -> Factorisation | None:
    """From the Gram matrix of the design with y beside it; None if that is beyond repair."""
    norms = np.sqrt(gram.diagonal())
    upper, failed = lapack.dpotrf(gram[:-1, :-1])
    if failed:
        return None
    r_inverse = _invert(upper)
    condition = float(_inflations(r_inverse, norms).max())
    if not (condition <= _FLOAT_CONDITION and _dependence(basis, r_inverse, norms).max() < 1):
        return None
    projection, needs_repair = gram[-1, :-1] @ r_inverse, condition > GRAM_CONDITION
    return Factorisation(
        dd.widen(r_inverse), projection, float(norms[-1]), norms[:-1], condition, needs_repair
    )


def repaired(factor: Factorisation, nearly_identity: Floats) -> tuple[Factorisation, Floats]:
    """From the Gram matrix of design @ r_inverse. Also the triangle that mends r_inverse.

    Its Cholesky factor is so near the identity that the first order gives it, and its inverse.
    """
    mend = np.triu(-nearly_identity)
    np.fill_diagonal(mend, 1.5 - nearly_identity.diagonal() / 2)
    r_inverse, projection = times_triangles(factor.r_inverse.hi, mend), factor.projection
    projection = projection + (projection - mend @ projection)
    mended = replace(factor, r_inverse=dd.widen(r_inverse), projection=projection)
    return replace(mended, needs_repair=False), mend


def factorise_rows(problem: LinearProblem, gram: Floats) -> Factorisation:
    """By Householder QR, which loses condition × epsilon until it is `polished`."""
    triangle, norms = reduce(_joined, problem.map(_householder)), np.sqrt(gram.diagonal())
    r_inverse = _full_rank_inverse(problem.basis, triangle[:-1, :-1], norms)
    projection, condition = triangle[:-1, -1], float(_inflations(r_inverse, norms).max())
    return Factorisation(
        dd.widen(r_inverse), projection, float(norms[-1]), norms[:-1], condition, needs_repair=True
    )


def polished(factor: Factorisation, nearly_identity: Floats) -> tuple[Factorisation, Floats]:
    """As `repaired`, but in double-double, and however far that is from the identity."""
    upper = np.linalg.cholesky(nearly_identity).T.astype(np.float64)
    r_inverse = dd.matmul(factor.r_inverse, dd.widen(mend := _invert(upper)))
    mended = replace(factor, r_inverse=r_inverse, projection=upper @ factor.projection)
    return replace(mended, needs_repair=False, is_wide=True), mend


def _invert(upper: Floats) -> Floats:
    inverse: Floats = lapack.dtrtri(upper)[0]
    return inverse


def _inflations(r_inverse: Floats, norms: Floats) -> Floats:
    """The root of each term's variance inflation factor."""
    roots: Floats = np.sqrt(row_squares(r_inverse)) * norms[:-1]
    return roots


def _householder(problem: LinearProblem) -> Floats:
    """R of the design with y beside it, a block at a time so that memory stays small."""
    triangle: Floats = np.zeros((problem.n_terms + 1,) * 2)
    for rows, block in problem.augmented_blocks():
        triangle = _joined(triangle, problem.errors.whiten(block, rows).T)
    return triangle


def _joined(triangle: Floats, rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.hstack([triangle.T, rows.T]).T, mode="r"), np.float64)


def _dependence(basis: Basis, r_inverse: Floats, norms: Floats) -> Floats:
    """For each term, the rounding in its inputs over the part that earlier terms leave of it.

    Kelvin beside Celsius differs from a dependent column only by the rounding of its values,
    which centring magnifies.
    """
    rounding = _LEAST_INDEPENDENCE * norms[:-1] + 2 * EPSILON * basis.linear_shifts * norms[0]
    dependence: Floats = rounding @ np.abs(r_inverse)
    return dependence


def _full_rank_inverse(basis: Basis, upper: Floats, norms: Floats) -> Floats:
    sound = np.abs(upper.diagonal()) > EPSILON * norms[:-1]
    size = len(sound) if sound.all() else int(sound.argmin())
    r_inverse = np.zeros_like(upper)
    if size:
        r_inverse[:size, :size] = _invert(upper[:size, :size])
    with np.errstate(invalid="ignore", over="ignore"):
        sound &= _dependence(basis, r_inverse, norms) < 1
    if sound.all():
        return r_inverse
    term = int(sound.argmin())
    shares = np.abs(r_inverse[:term, :term] @ upper[:term, term]) * norms[:term]
    raise DependentTermsError(term, np.flatnonzero(shares > 1e-6 * norms[term]).tolist())
