"""From the centred, scaled basis to the user's own units, for the report alone.

The expansion is exact: rounding the coefficients before it would cost digits.
"""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from operator import mul

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.basis import Basis, Product
from fitline.solver.linear.curve import Curve

_TOLERATED_CANCELLATION = 100.0


Shares = dict[int, Fraction]  # how much of something each term of the basis holds


@dataclass(frozen=True)
class RawPowers:
    """Each array has one entry a term, and NaN where float64 cannot hold it."""

    estimates: Floats
    std_errors: Floats


def raw_powers(curve: Curve, covariance_root: Wide | None, levels: Sequence[int] = ()) -> RawPowers:
    """`covariance_root` times its transpose is the coefficients' covariance, if that is known.

    Each indicator among `levels` takes the intercept in, and leaves it to stand for the baseline.
    """
    shares = _raw_shares(curve.basis, levels)
    units = [_unit(curve, term) for term in curve.basis.terms]
    std_errors = [math.nan] * len(units)
    if covariance_root is not None:
        conversion, sizes = _conversion(shares)
        norms = np.linalg.norm(dd.matmul(conversion, covariance_root).hi, axis=1).tolist()
        std_errors = list(map(_rounded, map(mul, map(Fraction, norms), sizes), units))
    estimates = map(_rounded, _totals(shares, curve), units)
    return RawPowers(np.array(list(estimates)), np.array(std_errors))


def raw_directions(basis: Basis, r_inverse: Wide, levels: Sequence[int] = ()) -> Floats:
    """For each raw term, the unit vector in the orthonormal basis that its estimate follows."""
    directions = dd.matmul(_conversion(_raw_shares(basis, levels))[0], r_inverse).hi
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions


def steady_products(
    curve: Curve, estimates: Floats, indicators: Set[int], levels: Sequence[int] = ()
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
    shares = _shares(basis, indicators, levels)
    totals = _totals(list(shares.values()), curve)
    return {
        product: _rounded(total, _unit(curve, [column for column, _ in product]))
        for product, total in zip(shares, totals, strict=True)
    }


def _raw_shares(basis: Basis, levels: Sequence[int]) -> list[Shares]:
    shares = _shares(basis, set(range(len(basis.centre))), levels)
    return [shares[tuple((column, False) for column in term)] for term in basis.terms]


def _shares(basis: Basis, uncentred: Set[int], levels: Sequence[int]) -> dict[Product, Shares]:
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
    for column in levels:
        own, unit = shares[((column, False),)], Fraction(2) ** int(basis.exponent[column])
        for index, share in shares[()].items():
            own[index] = own.get(index, 0) + share * unit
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


def _conversion(shares: list[Shares]) -> tuple[Wide, list[Fraction]]:
    """The shares as a matrix, and the size by which each of its rows was divided."""
    conversion = dd.widen(np.zeros((len(shares),) * 2))
    sizes = [max(map(abs, row.values())) for row in shares]
    for index, row in enumerate(shares):
        for column, share in row.items():
            scaled = share / sizes[index]
            hi = conversion.hi[index, column] = float(scaled)
            conversion.lo[index, column] = float(scaled - Fraction(hi))
    return conversion, sizes


def _rounded(value: Fraction, exponent: int) -> float:
    magnitude = value.numerator.bit_length() - value.denominator.bit_length() + exponent
    if value and not -1022 < magnitude < 1023:
        return math.nan
    return float(value * Fraction(2) ** exponent)
