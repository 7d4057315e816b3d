"""Functions of one number that a formula may use, on a column or on the response."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.expression import Expression, call
from fitline.solver.arrays import Floats

Function = Callable[[Floats], Floats]
Expressed = Callable[[Expression], Expression]


class Link(NamedTuple):
    """The way back from a transformed response."""

    inverse: Function
    slope: Function  # of the inverse
    written: str  # the inverse, around an equation's right side
    expressed: Expressed  # the inverse, for exported code


def _log1p(v: Expression) -> Expression:
    """SQL has none. The second part makes up for the rounding of 1 + v."""
    near = v + 1
    return call("log", near) - (near - 1 - v) / near


def _expm1(v: Expression) -> Expression:
    near = call("exp", v)
    return near - 1 + near * (v - call("log", near))


def _square_above_zero(v: Expression) -> Expression:
    return call("above", v, 0) * v * v


TRANSFORM_COST = 3  # in columns of plain arithmetic
TRANSFORMS: dict[str, Function] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
    "I": np.asarray,
}
EXPRESSED: dict[str, Expressed] = {  # the same, for exported code
    "log": partial(call, "log"),
    "log2": lambda v: call("log", v) / math.log(2),
    "log10": lambda v: call("log", v) / math.log(10),
    "log1p": _log1p,
    "sqrt": partial(call, "sqrt"),
    "exp": partial(call, "exp"),
    "abs": partial(call, "abs"),
    "I": lambda v: v,
}
LINKS = {
    "log": Link(np.exp, np.exp, "exp({})", EXPRESSED["exp"]),
    "log2": Link(np.exp2, lambda v: np.log(2) * np.exp2(v), "2^({})", lambda v: 2.0**v),
    "log10": Link(lambda v: 10.0**v, lambda v: np.log(10) * 10.0**v, "10^({})", lambda v: 10.0**v),
    "log1p": Link(np.expm1, np.exp, "exp({}) - 1", _expm1),
    "sqrt": Link(
        lambda v: np.maximum(v, 0) ** 2,
        lambda v: 2 * np.maximum(v, 0),
        "max({}, 0)^2",
        _square_above_zero,
    ),
}
