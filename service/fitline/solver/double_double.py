"""Arrays with about 30 digits, each number held as the unevaluated sum of two float64.

`longdouble` is no substitute: on some platforms it is plain float64.
"""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats

WIDE_NOISE = 1e-26  # relative size below which a result is its own rounding


class Wide(NamedTuple):
    hi: Floats
    lo: Floats

    def transposed(self) -> "Wide":
        return Wide(self.hi.T, self.lo.T)


def widen(a: Floats) -> Wide:
    return Wide(a, np.zeros(a.shape))


def stacked(matrix: Wide, row: Wide) -> Wide:
    return Wide(*(np.concatenate([a, b[None]]) for a, b in zip(matrix, row, strict=True)))


def two_sum(a: Floats, b: Floats | float) -> Wide:
    """a + b without error (Knuth)."""
    hi = a + b
    b_part = hi - a
    return Wide(hi, (a - (hi - b_part)) + (b - b_part))


def add(a: Wide, b: Wide) -> Wide:
    leading = two_sum(a.hi, b.hi)
    return two_sum(leading.hi, leading.lo + (a.lo + b.lo))


def total(parts: Iterable[Wide]) -> Wide:
    return reduce(add, parts)


def subtract(a: Wide, b: Wide) -> Wide:
    return add(a, Wide(-b.hi, -b.lo))


def multiply(a: Wide, b: Wide) -> Wide:
    """Elementwise, by Dekker's product (1971)."""
    product = a.hi * b.hi
    (a_top, a_end), (b_top, b_end) = _halves(a.hi), _halves(b.hi)
    error = ((a_top * b_top - product) + a_top * b_end + a_end * b_top) + a_end * b_end
    error += a.hi * b.lo + a.lo * b.hi
    hi = product + error
    return Wide(hi, error - (hi - product))


def matmul(a: Wide, b: Wide) -> Wide:
    """a @ b for vectors, matrices or stacks of them, at the speed of BLAS (Ozaki et al., 2012).

    Each factor is cut into slices so short that their products add up without rounding.
    With n products to a sum, the error is under n × 1e-29 of the largest in the row of a
    times the largest in the column of b.
    """
    bits = (53 - a.hi.shape[-1].bit_length()) // 2
    a1, a2, a3 = _slices(a, bits, axis=-1)
    b1, b2, b3 = _slices(b, bits, axis=max(b.hi.ndim - 2, 0))
    leading = two_sum(a1 @ b1, a1 @ b2 + a2 @ b1)
    return two_sum(leading.hi, leading.lo + (a1 @ b3 + a2 @ (b2 + b3) + a3 @ b.hi))


def _halves(a: Floats) -> tuple[Floats, Floats]:
    stretched = a * (2.0**27 + 1)
    top = stretched - (stretched - a)
    return top, a - top


def _slices(a: Wide, bits: int, axis: int) -> tuple[Floats, Floats, Floats]:
    _, exponent = np.frexp(np.abs(a.hi).max(axis=axis, keepdims=True))
    rounder = np.ldexp(1.5, exponent + (52 - bits))
    first = a.hi + rounder
    first -= rounder
    rest = a.hi - first
    rounder *= 2.0**-bits
    second = rest + rounder
    second -= rounder
    rest -= second
    rest += a.lo
    return first, second, rest
