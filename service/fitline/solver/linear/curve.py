"""A fitted polynomial and its uncertainty: all that a prediction needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, scaled
from fitline.solver.blocks import fill_blocks, less_row
from fitline.solver.double_double import Wide
from fitline.solver.inverse import FAR
from fitline.solver.linear.basis import Basis
from fitline.solver.linear.by_level import ByLevel
from fitline.solver.linear.coded import Coded, Predictors

_ONE_BLOCK, _NARROW = 512, 6


@dataclass(frozen=True)
class Curve:
    basis: Basis
    coefficients: Wide  # of the basis, for y · 2^-y_exponent
    y_exponent: int
    needs_wide_sums: bool  # the terms nearly cancel, so that float64 sums of them would lose digits

    def predict(self, x: Predictors) -> Floats:
        if len(x) <= _ONE_BLOCK:
            return self._predict_block(x[:])
        if design := self._by_level(x):
            return scaled(design.times(self.coefficients.hi), self.y_exponent)
        return self._by_block(self._predict_block, x)

    def std_error(self, covariance_root: Wide, x: Predictors) -> Floats:
        """Of the fitted mean."""
        if design := self._by_level(x):
            return scaled(design.norms(covariance_root.hi), self.y_exponent)
        mixer = covariance_root.transposed()

        def of_block(block: Floats) -> Floats:
            parts = combine(self.basis, mixer, block, self.needs_wide_sums)
            return scaled(np.sqrt((parts * parts).sum(axis=0)), self.y_exponent)

        return self._by_block(of_block, x)

    def landmarks(self) -> Floats:
        """For one predictor: where the curve turns, and a far place on each side."""
        basis = self.basis
        leading = [1.0] if basis.has_intercept else [basis.shift[0, 0], 1.0]
        powers = polynomial.polytrim(np.convolve(self.coefficients.hi, leading))
        turns = polynomial.polyroots(polynomial.polyder(powers))
        places = np.array([-FAR, *turns.real[np.abs(turns.imag) < 1e-9], FAR]).clip(-FAR, FAR)
        return np.asarray(np.nan_to_num(places / basis.scale[0, 0] + basis.centre[0]))

    def _predict_block(self, x: Floats) -> Floats:
        return scaled(
            combine(self.basis, self.coefficients, x, self.needs_wide_sums), self.y_exponent
        )

    def _by_level(self, x: Predictors) -> ByLevel | None:
        return (
            ByLevel.of(self.basis, x) if isinstance(x, Coded) and not self.needs_wide_sums else None
        )

    def _by_block(self, evaluate: Callable[[Floats], Floats], x: Predictors) -> Floats:
        return fill_blocks(lambda rows: evaluate(x[rows]), len(x), len(self.basis.terms))


def combine(basis: Basis, mixer: Wide, x: Floats, needs_wide_sums: bool) -> Floats:
    """mixer (…, terms) times the transposed design of x (m, d)."""
    if needs_wide_sums:
        return dd.matmul(mixer, basis.wide_columns(x)).hi
    if len(x) > _ONE_BLOCK and x.shape[1] > _NARROW and x.flags.c_contiguous and basis.is_plain:
        # Turning the rows into columns would take longer than all the rest.
        first = int(basis.has_intercept)
        values: Floats = np.dot(
            mixer.hi[..., first:] * basis.scale[:, 0], less_row(x, basis.centre).T
        )
        values += mixer.hi[..., :1] * first
        return values
    return mixer.hi @ basis.columns(x)
