"""Functions of one number that a formula may use, on a column or on the response."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats

Function = Callable[[Floats], Floats]


class Link(NamedTuple):
    """The way back from a transformed response."""

    inverse: Function
    slope: Function  # of the inverse
    written: str  # the inverse, around an equation's right side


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
LINKS = {
    "log": Link(np.exp, np.exp, "exp({})"),
    "log2": Link(np.exp2, lambda v: np.log(2) * np.exp2(v), "2^({})"),
    "log10": Link(lambda v: 10.0**v, lambda v: np.log(10) * 10.0**v, "10^({})"),
    "log1p": Link(np.expm1, np.exp, "exp({}) - 1"),
    "sqrt": Link(lambda v: np.maximum(v, 0) ** 2, lambda v: 2 * np.maximum(v, 0), "max({}, 0)^2"),
}
