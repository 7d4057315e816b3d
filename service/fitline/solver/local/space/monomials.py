"""The terms of a local polynomial in several predictors."""

from itertools import combinations_with_replacement

import numpy as np

from fitline.solver.arrays import Floats, Indices


class Monomials:
    """All products of the columns up to a degree. Points have their columns on the first axis."""

    def __init__(self, n_columns: int, degree: int, intercept: bool):
        self._n_columns, self.degree, self.intercept = n_columns, degree, intercept
        self._factors = [
            factors
            for order in range(0 if intercept else 1, degree + 1)
            for factors in combinations_with_replacement(range(n_columns), order)
        ]

    def __len__(self) -> int:
        return len(self._factors)

    def exponents(self) -> Indices:
        """(d, t): the power of each column in each term."""
        columns = range(self._n_columns)
        return np.array([[factors.count(each) for factors in self._factors] for each in columns])

    def origin(self, centre: Floats) -> Floats:
        """Where to expand about: only a polynomial with a constant term can be moved."""
        return centre if self.intercept else np.zeros_like(centre)

    def terms(self, points: Floats) -> Floats:
        """(d, ...) gives (t, ...)."""
        terms = np.ones((len(self), *points.shape[1:]))
        for term, factors in zip(terms, self._factors, strict=True):
            for column in factors:
                term *= points[column]
        return terms

    def gradient(self, points: Floats, units: Floats) -> Floats:
        """(d, m) gives (d, t, m), per unit of x where the points are x / units, (d, m or 1)."""
        gradient = np.zeros((len(points), len(self), points.shape[1]))
        for term, factors in enumerate(self._factors):
            for place, column in enumerate(factors):
                others = list(factors[:place] + factors[place + 1 :])
                gradient[column, term] += points[others].prod(axis=0) / units[column]
        return gradient
