"""From the centred, scaled basis to the user's own units, for the report alone.

The expansion is exact: rounding the coefficients before it would cost digits.
"""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from operator import add, itemgetter
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Indices
from fitline.solver.caching import cached_property
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.basis import Basis, Product
from fitline.solver.linear.curve import Curve
from fitline.solver.linear.products import row_squares
from fitline.solver.linear.terms import Term

_TOLERATED_CANCELLATION = 100.0
_WIDE_RANGE = round(1 / WIDE_NOISE)


# How much of something each term of the basis holds, in units of a power of two.
Shares = dict[int, int]

# Each of these indicators takes in its product with the term, which then stands for the baseline.
Merges = Sequence[tuple[Term, Sequence[int]]]


class _Conversion(NamedTuple):
    """The shares as a matrix. It differs from the identity only in some rows."""

    rows: Indices
    matrix: Wide  # those rows, each scaled to a size near 1
    exponent: Indices  # of that scale, for every row


@dataclass(frozen=True)
class RawTerms:
    """The terms in the user's units. Arrays have one entry a term; NaN if beyond float64."""

    basis: Basis
    merges: Merges = ()

    def estimates(self, curve: Curve) -> Floats:
        shares, bits = self._shares
        return np.array(_totals(shares, curve, _units(curve) - bits))

    def std_errors(self, curve: Curve, covariance_root: Wide | None) -> Floats:
        """`covariance_root` times its transpose is the coefficients' covariance, if known."""
        if covariance_root is None:
            return np.full(len(self.basis.terms), np.nan)
        rows = self.convert(covariance_root).hi
        fractions, exponent = np.frexp(np.sqrt(row_squares(rows)))
        exponent += self._conversion.exponent + _units(curve)
        fractions[(np.abs(exponent - 1) > 1022) & (fractions != 0)] = np.nan
        return np.asarray(np.ldexp(fractions, exponent))

    def convert(self, matrix: Wide) -> Wide:
        """Its rows, from the terms of the basis to the user's, each but for a power of two."""
        rows, conversion, _ = self._conversion
        hi, lo = matrix.hi.copy("K"), matrix.lo
        if len(rows) and np.count_nonzero(lo):
            lo = lo.copy()
            hi[rows], lo[rows] = dd.matmul(conversion, matrix)
        else:
            hi[rows] = conversion.hi @ matrix.hi
        return Wide(hi, lo)

    def directions(self, r_inverse: Wide) -> Floats:
        """For each term, the unit vector in the orthonormal basis that its estimate follows."""
        directions = self.convert(r_inverse).hi
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return directions

    def are_untouched(self, terms: Sequence[int]) -> bool:
        """Whether these are all 0 just where the same terms of the basis are."""
        return all(map(set(terms).issuperset, map(self._shares[0].__getitem__, terms)))

    def inflation(self, r_inverse: Wide, norms: Floats) -> Floats:
        """Each term's variance, over what it would be were the term unrelated to the others."""
        first = int(self.basis.has_intercept)
        if max(map(len, self.basis.terms)) == 1:
            return row_squares(r_inverse.hi) * _spreads(
                r_inverse.hi, norms, self.basis.has_intercept
            )
        columns = lapack.dtrtri(r_inverse.hi)[0][first:]
        order = np.argsort(list(map(len, self.basis.terms)), kind="stable")
        lower = self.convert(dd.widen(np.eye(len(order)))).hi[order][:, order].T
        if not lower.diagonal().all():
            return np.full(len(order), np.nan)
        columns[:, order] = solve_triangular(
            lower, columns.T[order], lower=True, check_finite=False
        ).T
        return row_squares(self.convert(r_inverse).hi) * row_squares(columns.T)

    @cached_property
    def _shares(self) -> tuple[list[Shares], int]:
        products, bits = _shares(self.basis, set(range(len(self.basis.centre))))
        shares = {term: products[tuple([(c, False) for c in term])] for term in self.basis.terms}
        for term, levels in self.merges:
            for column in levels:
                own, up = shares[tuple(sorted((*term, column)))], int(self.basis.exponent[column])
                for index, share in shares[term].items():
                    own[index] = own.get(index, 0) + (share << up if up > 0 else share >> -up)
        return list(shares.values()), bits

    @cached_property
    def _conversion(self) -> _Conversion:
        shares, bits = self._shares
        rows = [index for index, row in enumerate(shares) if row != {index: 1 << bits}]
        hi, lo = np.zeros((2, len(rows), len(shares)))
        exponent = np.zeros(len(shares), np.intp)
        for place, index in enumerate(rows):
            size = max(map(abs, shares[index].values())).bit_length()
            exponent[index] = size - bits
            for column, share in shares[index].items():
                hi[place, column] = leading = share / (1 << size)
                top, bottom = leading.as_integer_ratio()
                lo[place, column] = (share * bottom - (top << size)) / (bottom << size)
        return _Conversion(np.array(rows, np.intp), Wide(hi, lo), exponent)


def _spreads(r_inverse: Floats, norms: Floats, has_intercept: bool) -> Floats:
    """Each term's squares, about its mean if there is an intercept."""
    if not has_intercept:
        return np.square(norms)
    units = np.arange(len(norms))[:, None]
    first_row = lapack.dtrtrs(r_inverse, 1.0 * (units == 0), trans=True)[0][:, 0]
    spreads: Floats = np.square(norms) - np.square(first_row)
    spreads[0] = 0
    if len(lost := (spreads < np.square(norms) / 4).nonzero()[0][1:]):  # in that difference
        spreads[lost] = row_squares(lapack.dtrtrs(r_inverse, 1.0 * (units == lost))[0][1:].T)
    return spreads


def steady_products(
    curve: Curve, estimates: Floats, indicators: Set[int]
) -> dict[Product, float] | None:
    """Coefficients about the centre, if evaluating the raw `estimates` would lose digits.

    Indicators are not centred, so that they stay 1 or 0.
    """
    basis = curve.basis
    reach = (np.abs(basis.shift[:, 0]) + 1).tolist().__getitem__

    def sizes(terms: Sequence[Term]) -> list[float]:
        return [math.prod(map(reach, term)) for term in terms]

    raw_size = np.abs(np.ldexp(estimates, -_units(curve))) @ sizes(basis.terms)
    if raw_size <= _TOLERATED_CANCELLATION * (np.abs(curve.coefficients.hi) @ sizes(basis.stems)):
        return None
    shares, bits = _shares(basis, indicators)
    scales = basis.exponents_of(tuple(column for column, _ in product) for product in shares)
    totals = _totals(list(shares.values()), curve, curve.y_exponent - scales - bits)
    return dict(zip(shares, totals, strict=True))


def _shares(basis: Basis, uncentred: Set[int]) -> tuple[dict[Product, Shares], int]:
    """The basis multiplied out, into products in which some columns are no longer centred.

    The shares are whole numbers of 2^-bits, and `bits` is returned with them.
    """
    shifts, shift_bits = _whole_numbers(basis.shift[:, 0].tolist())
    bits = shift_bits * max(map(len, basis.terms))
    expansions: dict[Product, dict[Product, int]] = {(): {(): 1 << bits}}

    def expand(product: Product) -> dict[Product, int]:
        if product not in expansions:
            (column, is_centred), expansion = product[-1], defaultdict[Product, int](int)
            factor = column, is_centred and column not in uncentred
            for lower, share in expand(product[:-1]).items():
                expansion[tuple(sorted((*lower, factor)))] += share
                if is_centred and column in uncentred:
                    expansion[lower] -= share * shifts[column] >> shift_bits
            expansions[product] = expansion
        return expansions[product]

    shares: dict[Product, Shares] = {}
    for index, product in enumerate(basis.products):
        for part, share in expand(product).items():
            shares.setdefault(part, {})[index] = share
    return shares, bits


def _whole_numbers(values: list[float]) -> tuple[list[int], int]:
    """The values times 2^bits, and the least `bits` that makes them whole."""
    ratios = list(map(float.as_integer_ratio, values))
    size = max(map(itemgetter(1), ratios)).bit_length()
    return [top << size - bottom.bit_length() for top, bottom in ratios], size - 1


def _units(curve: Curve) -> Indices:
    return curve.y_exponent - curve.basis.term_exponents


def _totals(shares: list[Shares], curve: Curve, exponents: Indices) -> list[float]:
    """A true zero comes out as 0, not as the last digits of its parts."""
    hi, lo = curve.coefficients
    halves, bits = _whole_numbers(hi.tolist() + lo.tolist())
    coefficients, totals = list(map(add, halves, halves[len(hi) :])), []
    for row, exponent in zip(shares, exponents.tolist(), strict=True):
        parts = [share * coefficients[index] for index, share in row.items()]
        total = sum(parts)
        is_zero = abs(total) * _WIDE_RANGE <= max(map(abs, parts))
        totals.append(0.0 if is_zero else _rounded(total, exponent - bits))
    return totals


def _rounded(value: int, exponent: int) -> float:
    size = value.bit_length()
    if not -1021 < size + exponent < 1024:
        return math.nan
    return math.ldexp(value / (1 << size), size + exponent)
