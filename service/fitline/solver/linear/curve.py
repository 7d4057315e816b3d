"""A fitted polynomial and its uncertainty: all that a prediction needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis, row_blocks

_ONE_BLOCK = 512


@dataclass(frozen=True)
class Curve:
    basis: Basis
    coefficients: Wide  # of the basis, for y · 2^-y_exponent
    y_exponent: int
    cancels: bool  # the terms nearly cancel, so that float64 sums of them would lose digits

    def predict(self, x: Floats) -> Floats:
        if len(x) > _ONE_BLOCK:
            return self._by_block(self._predict_block, x)
        return self._predict_block(x)

    def std_error(self, root: Wide, x: Floats) -> Floats:
        """Of the fitted mean, where root @ root.T is the coefficients' covariance."""
        mixer = root.transposed()

        def of_block(block: Floats) -> Floats:
            spread = np.linalg.norm(combine(self.basis, mixer, block, self.cancels), axis=0)
            return np.asarray(np.ldexp(spread, self.y_exponent))

        return self._by_block(of_block, x)

    def _predict_block(self, x: Floats) -> Floats:
        return np.ldexp(combine(self.basis, self.coefficients, x, self.cancels), self.y_exponent)

    def _by_block(self, evaluate: Callable[[Floats], Floats], x: Floats) -> Floats:
        blocks = row_blocks(len(x), len(self.basis.terms))
        return np.concatenate([evaluate(x[rows]) for rows in blocks])


def combine(basis: Basis, mixer: Wide, x: Floats, cancels: bool) -> Floats:
    """mixer (…, terms) times the transposed design of x (m, d)."""
    if cancels:
        return dd.matmul(mixer, basis.wide_columns(x)).hi
    return mixer.hi @ basis.columns(x)
