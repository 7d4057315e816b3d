"""A model's prediction as one expression over its columns.

It is in the centred basis that the model itself predicts with, since raw powers lose digits.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, TypeVar

from fitline.design.expression import Expression, Operand
from fitline.design.factors.ones import Ones
from fitline.design.transforms import LINKS
from fitline.errors import InvalidInputError
from fitline.methods.linear import FittedCurve
from fitline.model.model import Model
from fitline.solver import double_double as dd
from fitline.solver.linear.basis import Product
from fitline.solver.linear.curve import Curve

_T = TypeVar("_T")
_SAFE_EXPONENT = 300  # powers of two up to this can join a coefficient, and nothing overflows
_RUN = 30  # of terms in one sum, because parsers limit the depth of an expression


def require_exportable(model: Model) -> FittedCurve:
    if not isinstance(model.fitted, FittedCurve):
        raise InvalidInputError(
            "Only a linear model can be exported as code: a local one predicts from its rows. "
            "Leave format out to get its document.",
            "/format",
        )
    return model.fitted


def prediction_of(model: Model) -> Expression:
    curve, design, predictors, unused = require_exportable(model).curve, model.design, [], []
    inputs = {column.key: column.value_expression() for column in design.inputs.factors}
    for factor in design.factors:
        value = factor.compute_expression(inputs)
        predictors += factor.expand_expression(value)
        if not factor.width and not isinstance(factor, Ones):
            unused.append(0.0 * value)  # but null, if its level is unknown
    total = _wide_sum(curve, predictors) if curve.needs_wide_sums else _sum(curve, predictors)
    total = sum(unused, total)
    return LINKS[design.link].expressed(total) if design.link else total


def _sum(curve: Curve, predictors: list[Expression]) -> Expression:
    """Scales are powers of two, so they move into the coefficients without rounding."""
    basis, exponents = curve.basis, curve.basis.exponent.tolist()
    shifts = [sum(exponents[column] for column in term) for term in basis.terms]
    is_scaled = max(map(abs, [*shifts, *exponents, curve.y_exponent])) > _SAFE_EXPONENT

    @cache
    def variable(column: int, is_centred: bool) -> Expression:
        scale = float(basis.scale[column, 0]) if is_scaled else 1.0
        return predictors[column] * scale - float(basis.centre[column]) * scale * is_centred

    terms: list[Operand] = []
    for product, value, shift in zip(basis.products, curve.coefficients.hi, shifts, strict=True):
        coefficient: Operand = math.ldexp(value, 0 if is_scaled else curve.y_exponent - shift)
        terms.append(reduce(operator.mul, [variable(*part) for part in product], coefficient))
    total = _in_runs(terms, operator.add, _RUN)
    assert isinstance(total, Expression)
    return _unscaled(total, curve) if is_scaled else total


def _wide_sum(curve: Curve, predictors: list[Expression]) -> Expression:
    """Where terms nearly cancel: the solver's own double-double arithmetic, run on expressions."""
    basis = curve.basis

    @cache
    def wide(product: Product) -> dd.Wide:
        if len(product) > 1:
            return dd.multiply(wide(product[:-1]), wide(product[-1:]))
        ((column, is_centred),) = product
        scaled: Any = predictors[column] * float(basis.scale[column, 0])
        return dd.two_sum(scaled, -float(basis.shift[column, 0]) * is_centred)

    pairs = zip(curve.coefficients.hi.tolist(), curve.coefficients.lo.tolist(), strict=True)
    terms = [
        dd.multiply(wide(product), dd.Wide(*pair)) if product else dd.Wide(*pair)
        for product, pair in zip(basis.products, pairs, strict=True)
    ]
    total: Any = _in_runs(terms, dd.add, 2).hi
    return _unscaled(total, curve)


def _unscaled(total: Expression, curve: Curve) -> Expression:
    """In two steps if the power of two is itself beyond float64."""
    first = min(curve.y_exponent, 1000)
    return total * 2.0**first * 2.0 ** (curve.y_exponent - first)


def _in_runs(terms: Sequence[_T], add: Callable[[_T, _T], _T], length: int) -> _T:
    while len(terms) > 1:
        terms = [reduce(add, terms[at : at + length]) for at in range(0, len(terms), length)]
    return terms[0]
