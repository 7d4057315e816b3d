"""Factorise the design once, and judge its rank."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis
from fitline.solver.linear.problem import LinearProblem

EPSILON = float(np.finfo(np.float64).eps)
_GRAM_CONDITION = 30.0  # the Gram matrix squares it, and standard errors then keep 13 digits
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
    condition: float  # the root of the largest variance inflation factor

    @property
    def needs_wide_sums(self) -> bool:
        return self.condition > _FLOAT_CONDITION


def factorise(problem: LinearProblem) -> Factorisation:
    """By Cholesky where that costs no digits, else by Householder QR."""
    gram = np.zeros((problem.n_terms + 1,) * 2)
    for rows, block in problem.augmented_blocks():
        whitened = problem.errors.whiten(block, rows)
        gram += whitened @ whitened.T
    return factorise_gram(problem.basis, gram) or _factorise_rows(problem, np.sqrt(gram.diagonal()))


def factorise_gram(basis: Basis, gram: Floats) -> Factorisation | None:
    """From the Gram matrix of the design with y beside it; None if that would cost digits."""
    norms = np.sqrt(gram.diagonal())
    upper, failed = lapack.dpotrf(gram[:-1, :-1])
    if failed:
        return None
    r_inverse = _invert(upper)
    condition = _condition(r_inverse, norms)
    if not (condition <= _GRAM_CONDITION and _dependence(basis, r_inverse, norms).max() < 1):
        return None
    return Factorisation(dd.widen(r_inverse), gram[-1, :-1] @ r_inverse, norms[-1], condition)


def _factorise_rows(problem: LinearProblem, norms: Floats) -> Factorisation:
    triangle = _householder(problem)
    r_inverse = _full_rank_inverse(problem.basis, triangle[:-1, :-1], norms)
    upper = np.linalg.cholesky(_nearly_identity(problem, r_inverse)).T.astype(np.float64)
    polished = dd.matmul(dd.widen(r_inverse), dd.widen(_invert(upper)))
    return Factorisation(
        polished, upper @ triangle[:-1, -1], norms[-1], _condition(r_inverse, norms)
    )


def _invert(upper: Floats) -> Floats:
    inverse: Floats = lapack.dtrtri(upper)[0]
    return inverse


def _condition(r_inverse: Floats, norms: Floats) -> float:
    return float((np.linalg.norm(r_inverse, axis=1) * norms[:-1]).max())


def _householder(problem: LinearProblem) -> Floats:
    """R of the design with y beside it, a block at a time so that memory stays small."""
    triangle = np.zeros((problem.n_terms + 1,) * 2)
    for rows, block in problem.augmented_blocks():
        stacked = np.hstack([triangle.T, problem.errors.whiten(block, rows)])
        triangle[:] = np.linalg.qr(stacked.T, mode="r")
    return triangle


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


def _nearly_identity(problem: LinearProblem, r_inverse: Floats) -> Floats:
    """The Gram matrix of design @ r_inverse, which shows what QR lost: condition × epsilon."""
    gram = np.zeros_like(r_inverse)
    for rows in problem.blocks():
        nearly = dd.matmul(dd.widen(r_inverse.T), problem.basis.wide_columns(problem.x[rows])).hi
        whitened = problem.errors.whiten(nearly, rows)
        gram += whitened @ whitened.T
    return gram
