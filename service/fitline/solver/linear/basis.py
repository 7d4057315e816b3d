"""The polynomial terms of a model, in centred and scaled variables.

Raw powers of a year or an epoch are nearly collinear, so fits and predictions use
u = (x - centre) · 2^-exponent. A scale that is a power of two costs no digits.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import Wide, multiply, two_sum
from fitline.solver.linear.terms import Term
from fitline.solver.ranges import column_ranges

_BLOCK_CELLS = 81_920  # few enough that a block stays in cache between steps
_CENTRE_SAMPLE = 1024


def row_blocks(n_rows: int, n_terms: int) -> Iterator[slice]:
    step = min(max(_BLOCK_CELLS // n_terms, 512), 16384)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def rough_centre(x: Floats, weights: Floats | None) -> Floats:
    """A round number near the mean of each column of x (n, d); a constant column's own value."""
    rows = slice(None, None, len(x) // _CENTRE_SAMPLE + 1)
    sample = x[rows]
    shares = np.ones(len(sample)) if weights is None else weights[rows] + 1e-300
    shares /= shares.sum()
    mean = shares @ sample
    half_spread = shares @ np.abs(sample / 2 - mean / 2)
    rounded = list(map(_round_within, mean.tolist(), half_spread.tolist()))
    return np.clip(rounded, sample.min(axis=0), sample.max(axis=0))


def bounding_exponent(x: Floats, centre: Floats) -> Indices:
    """For each column, the power of two that brings x - centre within ±1."""
    lows, highs = column_ranges(x)
    _, exponent = np.frexp(np.maximum(highs / 2 - centre / 2, centre / 2 - lows / 2))
    exponent = np.where(highs == lows, np.frexp(highs)[1], exponent + 1)
    return np.maximum(exponent, -1000).astype(np.intp)


def _round_within(value: float, spread: float) -> float:
    if spread == 0 or abs(value) > 1e300:
        return value
    return round(value, 1 - math.floor(math.log10(spread)))


@dataclass(frozen=True)
class Basis:
    """Without an intercept a shift would change the model, so there each term keeps its
    first factor uncentred: x, x·u, x·u² span what x, x², x³ do."""

    terms: tuple[Term, ...]
    centre: Floats
    exponent: Indices

    @property
    def has_intercept(self) -> bool:
        return not self.terms[0]

    @property
    def degree(self) -> int:
        return len(self.terms[-1])

    @cached_property
    def scale(self) -> Floats:
        return np.ldexp(1.0, -self.exponent)[:, None]

    @cached_property
    def shift(self) -> Floats:
        """The centre, in scaled units."""
        return self.centre[:, None] * self.scale

    def columns(self, x: Floats, out: Floats | None = None) -> Floats:
        """The design for x (m, d), transposed: (terms, m)."""
        design = np.empty((len(self.terms), len(x))) if out is None else out
        linear = design[self._linear_terms]
        np.multiply(x.T, self.scale, out=linear)
        if self.has_intercept:
            design[0] = 1.0
            linear -= self.shift
        if self._products:
            centred = linear if self.has_intercept else linear - self.shift
            for terms, parents, factors in self._products:
                np.multiply(design[parents], centred[factors], out=design[terms])
        return design

    def wide_columns(self, x: Floats) -> Wide:
        """As `columns`, with the shift and the products free of rounding."""
        hi, lo = np.ones((len(self.terms), len(x))), np.zeros((len(self.terms), len(x)))
        scaled = np.multiply(x.T, self.scale, order="C")
        centred = two_sum(scaled, -self.shift)
        if self.has_intercept:
            hi[self._linear_terms], lo[self._linear_terms] = centred
        else:
            hi[self._linear_terms] = scaled
        for terms, parents, factors in self._products:
            hi[terms], lo[terms] = multiply(
                Wide(hi[parents], lo[parents]), Wide(centred.hi[factors], centred.lo[factors])
            )
        return Wide(hi, lo)

    @cached_property
    def _linear_terms(self) -> slice:
        return slice(int(self.has_intercept), self.has_intercept + len(self.centre))

    @cached_property
    def _products(self) -> list[tuple[slice, Indices, Indices]]:
        """For each degree from 2: its terms, the lower term each extends, and by which column."""
        position = {term: index for index, term in enumerate(self.terms)}
        steps = []
        for _, same_degree in groupby(self.terms[self._linear_terms.stop :], len):
            terms = list(same_degree)
            span = slice(position[terms[0]], position[terms[-1]] + 1)
            parents = np.array([position[term[:-1]] for term in terms])
            steps.append((span, parents, np.array([term[-1] for term in terms])))
        return steps
