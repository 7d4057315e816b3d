"""Where a function passes 0, within brackets that hold the place."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Mask

FEW_BRACKETS = 64
_ROUNDS = 10


class _Bracket:
    """Closed by Muller's parabolas, each through a guess and a probe on either side of it."""

    __slots__ = "at_before", "at_past", "before", "grain", "guess", "past", "reach"

    def __init__(self, ends: list[float], values: list[float], grain: float, scale: float):
        (self.before, self.past), (self.at_before, self.at_past), self.grain = ends, values, grain
        width = min(abs(self.past - self.before), scale)
        self.guess = self._secant()
        self.reach = width * (width / scale if width else 0.0) / 8  # about the secant's error

    def probes(self) -> list[float]:
        guess, digit, reach = self.guess, math.ulp(self.guess), self.reach
        return [guess, guess - reach, guess + reach, guess - digit, guess + digit]

    def narrow(self, probes: list[float], values: list[float]) -> bool:
        """Whether it is now closed: no digit of the place or of the value is left to gain."""
        before, past = self.before, self.past
        for probe, value in zip(probes, values, strict=True):
            if before < probe < past or past < probe < before:
                if value > 0:
                    past, self.at_past = probe, value
                else:
                    before, self.at_before = probe, value
        self.before, self.past = before, past
        if min(self.at_past, -self.at_before) <= self.grain or math.nextafter(before, past) == past:
            return True

        at_guess, below, above, _, _ = values
        slope, bend = (above - below) / 2, (above + below) / 2 - at_guess
        root = math.sqrt(max(slope * slope - 4 * bend * at_guess, 0))
        divisor = slope + math.copysign(root, slope)
        guess = self.guess - 2 * at_guess / divisor * self.reach if divisor else math.nan
        if not min(before, past) < guess < max(before, past):
            guess = self._secant()
        self.guess, self.reach = guess, abs(guess - self.guess)
        return False

    def answer(self) -> float:
        return self.before if -self.at_before < self.at_past else self.past

    def _secant(self) -> float:
        rise = self.at_past - self.at_before
        share = -self.at_before / rise if 0 < rise < math.inf else 0.5
        return self.before + share * (self.past - self.before)


def settle(
    excess: Callable[[Floats], Floats], ends: Floats, values: Floats, grains: Floats, scale: float
) -> Floats:
    """In each bracket, (m, 2), from an end where `excess` is at most 0 to one where it is above.

    `excess` takes places (m, k), and `values` are its own at the ends. It errs by about `grains`,
    (m,), and bends over no less than about `scale`. A call of it costs more than a few places do.
    """
    if 0 < len(ends) <= FEW_BRACKETS:
        given = zip(ends.tolist(), values.tolist(), grains.tolist(), strict=True)
        brackets = [_Bracket(*each, scale) for each in given]
        for _ in range(_ROUNDS):
            probes = [bracket.probes() for bracket in brackets]
            found = excess(np.array(probes)).tolist()
            if all(list(map(_Bracket.narrow, brackets, probes, found))):
                return np.array([bracket.answer() for bracket in brackets])
        ends = np.array([(bracket.before, bracket.past) for bracket in brackets])
    return bisect(lambda at: excess(at[:, None])[:, 0] > 0, ends[:, 0], ends[:, 1])


def bisect(is_past: Callable[[Floats], Mask], before: Floats, past: Floats) -> Floats:
    """Close each bracket to neighbouring floats, in up to 64 halvings of the floats between."""
    start, end = _flip_negatives(before.view(np.int64)), _flip_negatives(past.view(np.int64))
    while True:
        middle = (start >> 1) + (end >> 1) + (start & end & 1)
        if ((middle == start) | (middle == end)).all():
            return _flip_negatives(end).view(np.float64)
        passed = is_past(_flip_negatives(middle).view(np.float64))
        start, end = np.where(passed, start, middle), np.where(passed, middle, end)


def _flip_negatives(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Between a float's bits and an integer that sorts as the float does, either way."""
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)
