"""Least squares in rational arithmetic: the answer that owes nothing to the solver."""

import math
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np

rational = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])


def inverse(matrix):
    size = len(matrix)
    rows = np.hstack([matrix, rational(np.eye(size))])
    for pivot in range(size):
        rows[pivot] /= rows[pivot, pivot]
        for other in set(range(size)) - {pivot}:
            rows[other] -= rows[other, pivot] * rows[pivot]
    return rows[:, size:]


class ExactFit:
    def __init__(self, x, y, degree=1, intercept=True, weights=None, covariance=None):
        self.degree, self.intercept = degree, intercept
        design, y = self.design(x), rational(y)
        if covariance is None:
            precision = np.diag(rational(np.ones(len(y)) if weights is None else weights))
            weighted = design.T * precision.diagonal()
        else:
            precision = inverse(rational(covariance))
            weighted = design.T @ precision
        self._unscaled = inverse(weighted @ design)
        self._coefficients = self._unscaled @ (weighted @ y)
        residuals = y - design @ self._coefficients
        ss_residual = residuals @ (precision @ residuals)
        self._variance = ss_residual / max(len(y) - design.shape[1], 1)
        self.ss_residual = float(ss_residual)
        self.coefficients = self._coefficients.astype(float)
        self.std_errors = np.sqrt((self._variance * self._unscaled.diagonal()).astype(float))

    def design(self, x):
        rows = rational(x).reshape(len(x), -1)
        sizes = range(0 if self.intercept else 1, self.degree + 1)
        terms = [
            t for size in sizes for t in combinations_with_replacement(range(rows.shape[1]), size)
        ]
        return np.array(
            [[math.prod((row[c] for c in t), start=Fraction(1)) for t in terms] for row in rows]
        )

    def predict(self, x):
        return (self.design(x) @ self._coefficients).astype(float)

    def std_error(self, x):
        design = self.design(x)
        return np.sqrt(
            (self._variance * (design @ self._unscaled * design).sum(axis=1)).astype(float)
        )


def digits(found, expected):
    """Correct digits of the worst entry; absolute where the answer is 0."""
    expected = np.asarray(expected, float)
    error = np.abs(np.asarray(found, float) - expected) / np.where(expected, np.abs(expected), 1)
    return -math.log10(max(error.max(), 1e-17))
