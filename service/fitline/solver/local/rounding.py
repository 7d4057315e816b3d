"""Numbers held as a float and its rounding error."""

import math
from typing import NamedTuple

from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import two_sum

EPSILON = 2.0**-53


class Exact(NamedTuple):
    """The numbers rounded + error, which one float each cannot hold."""

    rounded: Floats
    error: Floats

    def to(self, x: Floats, which: Indices | slice = slice(None)) -> Floats:
        """x less these numbers, correct in sign and to rounding."""
        steps = x - self.rounded[which]
        steps -= self.error[which]
        return steps


def few_bits(size: float) -> float:
    """Rounded down to 7 bits, so that its whole multiples are exact."""
    fraction, exponent = math.frexp(size)
    return math.ldexp(math.floor(fraction * 128) / 128, exponent)


def exact_sum(left: Floats, right: Floats | float) -> Exact:
    return Exact(*two_sum(left, right))
