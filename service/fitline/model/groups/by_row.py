"""A stack's groups as one model with other figures for each row, to answer many in one pass."""

from dataclasses import dataclass, replace

import numpy as np

from fitline.design.reach import Reach
from fitline.methods.linear import FittedCurve
from fitline.model.groups.stack import METRICS, Stack
from fitline.model.groups.subsets import Subset, Subsets
from fitline.model.model import Model
from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import Wide
from fitline.solver.linear.coded import Predictors
from fitline.solver.linear.curve import Curve
from fitline.solver.noise import Noise
from fitline.tables.columns import Column, Expected, Times

_CELLS_AT_ONCE = 2**18


def rows_at_once(stack: Stack) -> int:
    return max(_CELLS_AT_ONCE // len(stack.template.design.terms) ** 2, 1)


def model_by_row(stack: Stack, places: Indices) -> Model:
    """For rows of the groups at these places in the stack. It takes their noise to be even."""
    fitted, records = stack.template.fitted, stack.records
    assert isinstance(fitted, FittedCurve)
    basis = fitted.curve.basis
    curves = _Curves(
        replace(basis, centre=0 * basis.centre, exponent=0 * basis.exponent),
        Wide(*records["coefficients"][places].swapaxes(0, 1)),
        records["y_exponent"][places].astype(np.intp),  # type: ignore[arg-type]
        False,
        records["centre"][places],
        np.exp2(-records["exponent"][places]),
    )
    df = records["n_rows"][places] - len(basis.terms)
    noise = Noise(records["metrics"][places, METRICS.index("residual_std")], df, df)
    root = Wide(records["covariance_root"][places], np.zeros(1))
    lows, highs, _ = records["ranges"][places].swapaxes(0, 1)
    thin = records["thin"][places]
    return replace(
        stack.template,
        fitted=replace(fitted, noise=noise, curve=curves, covariance_root=root),
        reach=Reach(lows, highs, thin if thin.any() else None),
    )


@dataclass(frozen=True)
class _Curves(Curve):
    """Its basis takes predictors that are centred and scaled already."""

    centres: Floats
    scales: Floats

    def predict(self, x: Predictors) -> Floats:
        values = np.vecdot(self._terms(x), self.coefficients.hi)
        return np.asarray(np.ldexp(values, self.y_exponent))

    def std_error(self, covariance_root: Wide, x: Predictors) -> Floats:
        parts = np.vecmat(self._terms(x), covariance_root.hi)
        return np.asarray(np.ldexp(np.sqrt(np.vecdot(parts, parts)), self.y_exponent))

    def _terms(self, x: Predictors) -> Floats:
        return self.basis.columns(x[:] * self.scales - self.centres * self.scales).T


class FromOneOrigin(Subset):
    """Each row's times are as far from the template's day zero as they were from their group's."""

    def __init__(self, subsets: Subsets, rows: Indices, stack: Stack, places: Indices):
        super().__init__(subsets, rows)
        inputs = zip(stack.template.design.inputs.factors, stack.records["day_zero"].T, strict=True)
        self._moves = {
            self.find(factor.name, ""): (factor.day_zero - own[places].astype(np.int64))
            for factor, own in inputs
            if factor.day_zero is not None and self.has(factor.name)
        }

    def column(self, index: int, expected: Expected | None) -> Column:
        column = super().column(index, expected)
        if isinstance(column, Times):
            return Times(column.values + self._moves[index].astype("m8[us]"))
        return column
