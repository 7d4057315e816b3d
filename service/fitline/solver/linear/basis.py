"""The polynomial terms of a model, in centred and scaled variables.

Raw powers of a year or an epoch are nearly collinear, so fits and predictions use
u = (x - centre) · 2^-exponent. A scale that is a power of two costs no digits.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.caching import cached_property
from fitline.solver.double_double import Wide, multiply, two_sum
from fitline.solver.linear.terms import Term, stems_of, without

Product = tuple[tuple[int, bool], ...]  # each column, and whether it is centred
_SAFE_EXPONENT = 300


def rough_centre(sample: Floats, weights: Floats | None, low: Floats, high: Floats) -> Floats:
    """A round number near the mean of each row of `sample` (…, k, m), and within its range."""
    shares = np.ones(sample.shape[-1]) if weights is None else weights + 1e-300
    shares = (shares / shares.sum(axis=-1, keepdims=True))[..., None]
    mean, halves = sample @ shares, sample * 0.5
    halves -= mean / 2
    half_spread, mean = (np.abs(halves, out=halves) @ shares)[..., 0], mean[..., 0]
    with np.errstate(all="ignore"):
        digits = 1 - np.floor(np.log10(half_spread))
        unit = 10.0 ** np.abs(digits)
        centre = np.where(digits > 0, np.rint(mean * unit) / unit, np.rint(mean / unit) * unit)
        # The sums of an indicator then stay exact.
        centre = np.where((low == 0) & (high == 1), np.rint(mean * 64) / 64, centre)
    return np.asarray(np.where(np.isfinite(centre), centre, mean).clip(low, high))


def bounding_exponent(low: Floats, high: Floats, centre: Floats) -> Indices:
    """The power of two that brings each range, less its centre, within ±1."""
    is_constant, half = low == high, np.maximum(high / 2 - centre / 2, centre / 2 - low / 2)
    exponent = np.frexp(np.where(is_constant, high, half))[1] + ~is_constant
    return np.asarray(np.maximum(exponent, -1000), np.intp)


def _as_slice(indices: Indices) -> Indices | slice:
    """Where they are a run, which is read without a copy."""
    listed = indices.tolist()
    run = range(listed[0], listed[-1] + 1) if listed else range(0)
    return slice(run.start, run.stop) if listed == [*run] else indices


class _Plan(NamedTuple):
    """Rows to compute, shortest product first: the terms, and any other factors of them."""

    size: int
    linear: slice  # the rows that are one column each
    columns: Indices | slice
    scale: Floats
    shift: Floats
    steps: list[tuple[slice, Indices | slice, Indices | slice]]  # products of two earlier rows
    order: Indices | None  # of the terms among the rows


@dataclass(frozen=True)
class Basis:
    """A term is its stem, uncentred, times the rest of its columns, centred.

    Without an intercept a shift would change the model, so x, x², x³ become x, x·u, x·u².
    """

    terms: tuple[Term, ...]
    stems: tuple[Term, ...]
    centre: Floats
    exponent: Indices

    @classmethod
    def of(cls, terms: tuple[Term, ...], centre: Floats, exponent: Indices) -> "Basis":
        return cls(terms, stems_of(terms, np.abs(np.ldexp(centre, -exponent))), centre, exponent)

    def part(self, places: Indices, columns: Indices) -> "Basis":
        """Some of its terms, as functions of only these columns."""
        new = {column: at for at, column in enumerate(columns.tolist())}
        terms, stems = (
            tuple(tuple(new[column] for column in each[at]) for at in places.tolist())
            for each in (self.terms, self.stems)
        )
        return Basis(terms, stems, self.centre[columns], self.exponent[columns])

    @property
    def has_intercept(self) -> bool:
        return not self.terms[0]

    @cached_property
    def is_plain(self) -> bool:
        """Whether its terms are just the columns, of a size that needs no scaling to be squared."""
        listed = [((column, True),) for column in range(len(self.centre))]
        is_moderate = np.abs(self.exponent).max() < _SAFE_EXPONENT
        return bool(is_moderate) and list(filter(None, self.products)) == listed

    @cached_property
    def scale(self) -> Floats:
        return np.ldexp(1.0, -self.exponent)[:, None]

    @cached_property
    def shift(self) -> Floats:
        """The centre, in scaled units."""
        return self.centre[:, None] * self.scale

    @cached_property
    def products(self) -> list[Product]:
        return [
            (*zip(stem, repeat(False)), *zip(without(term, stem) if stem else term, repeat(True)))
            for term, stem in zip(self.terms, self.stems, strict=True)
        ]

    @cached_property
    def term_exponents(self) -> Indices:
        return self.exponents_of(self.terms)

    def exponents_of(self, terms: Iterable[Term]) -> Indices:
        """The power of two by which each is scaled down."""
        of_column = self.exponent.tolist().__getitem__
        return np.array([sum(map(of_column, term)) for term in terms], np.intp)

    @cached_property
    def linear_shifts(self) -> Floats:
        """For each term that is one centred column, the size of its shift; else 0."""
        shifts = np.abs(self.shift[:, 0]).tolist()
        return np.array([shifts[p[0][0]] * p[0][1] if len(p) == 1 else 0.0 for p in self.products])

    def columns(self, x: Floats, out: Floats | None = None) -> Floats:
        """The design for x (m, d), transposed: (terms, m)."""
        plan = self._plan
        is_in_place = out is not None and plan.order is None
        rows = out if out is not None and is_in_place else np.empty((plan.size, len(x)))
        rows[0] = 1.0
        linear = np.multiply(x.T[plan.columns], plan.scale, out=rows[plan.linear])
        linear -= plan.shift
        for span, parents, factors in plan.steps:
            np.multiply(rows[parents], rows[factors], out=rows[span])
        return rows if plan.order is None else rows.take(plan.order, axis=0, out=out)

    def wide_columns(self, x: Floats) -> Wide:
        """As `columns`, with the shift and the products free of rounding."""
        plan = self._plan
        hi, lo = np.ones((plan.size, len(x))), np.zeros((plan.size, len(x)))
        scaled = np.multiply(x.T[plan.columns], plan.scale, order="C")
        hi[plan.linear], lo[plan.linear] = two_sum(scaled, -plan.shift)
        for span, parents, factors in plan.steps:
            hi[span], lo[span] = multiply(
                Wide(hi[parents], lo[parents]), Wide(hi[factors], lo[factors])
            )
        return Wide(hi, lo) if plan.order is None else Wide(hi[plan.order], lo[plan.order])

    @cached_property
    def _plan(self) -> _Plan:
        singles = [(factor,) for product in self.products for factor in product]
        parts = [product[:size] for product in self.products for size in range(2, len(product))]
        rows = sorted(dict.fromkeys([*self.products, *singles, *parts]), key=len)
        place = {product: index for index, product in enumerate(rows)}
        spans = []
        for _, same_length in groupby(filter(None, rows), len):
            first, *others = (place[product] for product in same_length)
            spans.append(slice(first, first + len(others) + 1))
        spans = spans or [slice(1, 1)]  # of an intercept alone
        columns, is_centred = np.array([p[0] for p in rows[spans[0]]], np.intp).reshape(-1, 2).T
        steps = []
        for span in spans[1:]:
            parents, factors = np.array([(place[p[:-1]], place[p[-1:]]) for p in rows[span]]).T
            steps.append((span, _as_slice(parents), _as_slice(factors)))
        return _Plan(
            len(rows),
            spans[0],
            _as_slice(columns),
            self.scale[columns],
            self.shift[columns] * is_centred[:, None],
            steps,
            None if rows == self.products else np.array([place[p] for p in self.products]),
        )
