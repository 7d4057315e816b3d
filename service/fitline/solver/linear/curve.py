"""A fitted polynomial and its uncertainty: all that a prediction needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis, row_blocks


@dataclass(frozen=True)
class Curve:
    basis: Basis
    coefficients: Wide  # of the basis, for y · 2^-y_exponent
    y_exponent: int
    cancels: bool  # the terms nearly cancel, so that float64 sums of them would lose digits

    def predict(self, x: Floats) -> Floats:
        scaled = self._by_block(x, lambda block: self.combine(self.coefficients, block))
        return np.ldexp(scaled, self.y_exponent)

    def std_error(self, root: Wide, x: Floats) -> Floats:
        """Of the fitted mean, where root @ root.T is the coefficients' covariance."""
        mixer = root.transposed()
        scaled = self._by_block(x, lambda block: np.linalg.norm(self.combine(mixer, block), axis=0))
        return np.ldexp(scaled, self.y_exponent)

    def combine(self, mixer: Wide, x: Floats) -> Floats:
        return combine(self.basis, mixer, x, self.cancels)

    def _by_block(self, x: Floats, evaluate: Callable[[Floats], Floats]) -> Floats:
        if len(x) <= 512:
            return evaluate(x)
        return np.concatenate(
            [evaluate(x[rows]) for rows in row_blocks(len(x), len(self.basis.terms))]
        )


def combine(basis: Basis, mixer: Wide, x: Floats, cancels: bool) -> Floats:
    """mixer (…, terms) times the transposed design of x (m, d)."""
    if cancels:
        return dd.matmul(mixer, basis.wide_columns(x)).hi
    return mixer.hi @ basis.columns(x)
