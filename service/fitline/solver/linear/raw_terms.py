"""From the centred, scaled basis to the user's own units, for the report alone.

The expansion is exact: rounding the coefficients before it would cost digits.
"""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from operator import mul

import numpy as np
from scipy.linalg import lapack, solve_triangular

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.basis import Basis, Product
from fitline.solver.linear.curve import Curve
from fitline.solver.linear.terms import Term

_TOLERATED_CANCELLATION = 100.0


Shares = dict[int, Fraction]  # how much of something each term of the basis holds


# Each of these indicators takes in its product with the term, which then stands for the baseline.
Merges = Sequence[tuple[Term, Sequence[int]]]


@dataclass(frozen=True)
class RawTerms:
    """The terms in the user's units. Arrays have one entry a term; NaN if beyond float64."""

    basis: Basis
    merges: Merges = ()

    def estimates(self, curve: Curve) -> Floats:
        units = (_unit(curve, term) for term in self.basis.terms)
        return np.array(list(map(_rounded, _totals(self._shares, curve), units)))

    def std_errors(self, curve: Curve, covariance_root: Wide | None) -> Floats:
        """`covariance_root` times its transpose is the coefficients' covariance, if known."""
        if covariance_root is None:
            return np.full(len(self.basis.terms), np.nan)
        conversion, sizes = self._conversion
        norms = np.linalg.norm(dd.matmul(conversion, covariance_root).hi, axis=1).tolist()
        units = (_unit(curve, term) for term in self.basis.terms)
        return np.array(list(map(_rounded, map(mul, map(Fraction, norms), sizes), units)))

    def directions(self, r_inverse: Wide) -> Floats:
        """For each term, the unit vector in the orthonormal basis that its estimate follows."""
        directions = dd.matmul(self._conversion[0], r_inverse).hi
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return directions

    def are_untouched(self, terms: Sequence[int]) -> bool:
        """Whether these are all 0 just where the same terms of the basis are."""
        held = set(terms)
        return all(self._shares[index].keys() <= held for index in terms)

    def inflation(self, r_inverse: Wide) -> Floats:
        """Each term's variance, over what it would be were the term unrelated to the others."""
        first = int(self.basis.has_intercept)
        columns, rows = lapack.dtrtri(r_inverse.hi)[0][first:], r_inverse.hi
        if max(map(len, self.basis.terms)) > 1:
            order = np.argsort(list(map(len, self.basis.terms)), kind="stable")
            lower = self._conversion[0].hi[order][:, order].T
            if not lower.diagonal().all():
                return np.full(len(order), np.nan)
            columns[:, order] = solve_triangular(
                lower, columns.T[order], lower=True, check_finite=False
            ).T
            rows = dd.matmul(self._conversion[0], r_inverse).hi
        factors: Floats = np.square(np.linalg.norm(rows, axis=1) * np.linalg.norm(columns, axis=0))
        return factors

    @cached_property
    def _shares(self) -> list[Shares]:
        products = _shares(self.basis, set(range(len(self.basis.centre))))
        shares = {term: products[tuple((c, False) for c in term)] for term in self.basis.terms}
        for term, levels in self.merges:
            for column in levels:
                own = shares[tuple(sorted((*term, column)))]
                unit = Fraction(2) ** int(self.basis.exponent[column])
                for index, share in shares[term].items():
                    own[index] = own.get(index, 0) + share * unit
        return list(shares.values())

    @cached_property
    def _conversion(self) -> tuple[Wide, list[Fraction]]:
        """The shares as a matrix, and the size by which each of its rows was divided."""
        conversion = dd.widen(np.zeros((len(self._shares),) * 2))
        sizes = [max(map(abs, row.values())) for row in self._shares]
        for index, row in enumerate(self._shares):
            for column, share in row.items():
                scaled = share / sizes[index]
                hi = conversion.hi[index, column] = float(scaled)
                conversion.lo[index, column] = float(scaled - Fraction(hi))
        return conversion, sizes


def steady_products(
    curve: Curve, estimates: Floats, indicators: Set[int]
) -> dict[Product, float] | None:
    """Coefficients about the centre, if evaluating the raw `estimates` would lose digits.

    Indicators are not centred, so that they stay 1 or 0.
    """
    basis = curve.basis
    reach = np.abs(basis.shift[:, 0]) + 1
    units = np.array([_unit(curve, term) for term in basis.terms])
    raw_size = np.abs(np.ldexp(estimates, -units)) @ [reach[[*t]].prod() for t in basis.terms]
    centred_size = np.abs(curve.coefficients.hi) @ [reach[[*stem]].prod() for stem in basis.stems]
    if raw_size <= _TOLERATED_CANCELLATION * centred_size:
        return None
    shares = _shares(basis, indicators)
    totals = _totals(list(shares.values()), curve)
    return {
        product: _rounded(total, _unit(curve, [column for column, _ in product]))
        for product, total in zip(shares, totals, strict=True)
    }


def _shares(basis: Basis, uncentred: Set[int]) -> dict[Product, Shares]:
    """The basis multiplied out, into products in which some columns are no longer centred."""
    shifts = list(map(Fraction, basis.shift[:, 0].tolist()))

    @cache
    def expand(product: Product) -> dict[Product, Fraction]:
        if not product:
            return {(): Fraction(1)}
        (column, is_centred), expansion = product[-1], defaultdict[Product, Fraction](Fraction)
        factor = column, is_centred and column not in uncentred
        for lower, share in expand(product[:-1]).items():
            expansion[tuple(sorted((*lower, factor)))] += share
            if is_centred and column in uncentred:
                expansion[lower] -= share * shifts[column]
        return expansion

    shares = defaultdict[Product, Shares](dict)
    for index, product in enumerate(basis.products):
        for part, share in expand(product).items():
            shares[part][index] = share
    return shares


def _unit(curve: Curve, columns: Sequence[int]) -> int:
    return curve.y_exponent - int(curve.basis.exponent[list(columns)].sum())


def _totals(shares: list[Shares], curve: Curve) -> list[Fraction]:
    """A true zero comes out as 0, not as the last digits of its parts."""
    coefficients, totals = curve.coefficients.fractions(), []
    for row in shares:
        parts = [share * coefficients[index] for index, share in row.items()]
        total = sum(parts, Fraction(0))
        totals.append(total * (abs(total) > Fraction(WIDE_NOISE) * max(map(abs, parts))))
    return totals


def _rounded(value: Fraction, exponent: int) -> float:
    magnitude = value.numerator.bit_length() - value.denominator.bit_length() + exponent
    if value and not -1022 < magnitude < 1023:
        return math.nan
    return float(value * Fraction(2) ** exponent)
