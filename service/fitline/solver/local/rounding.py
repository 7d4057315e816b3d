"""Numbers held as a float and its rounding error."""

from typing import NamedTuple

from fitline.solver.arrays import Floats, Indices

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


def exact_sum(left: Floats, right: Floats | float) -> Exact:
    """Knuth's two-sum."""
    total = left + right
    from_right = total - left
    return Exact(total, (left - (total - from_right)) + (right - from_right))
