"""From the centred, scaled basis to the user's own units, for the report alone.

The expansion is exact: rounding the coefficients before it would cost digits.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.double_double import WIDE_NOISE, Wide
from fitline.solver.linear.basis import Basis, Product
from fitline.solver.linear.curve import Curve
from fitline.solver.linear.terms import Term

_TOLERATED_CANCELLATION = 100.0


@dataclass(frozen=True)
class RawPowers:
    """Each array has one entry a term, and NaN where float64 cannot hold it."""

    estimates: Floats
    std_errors: Floats
    centred_estimates: Floats  # of powers of (x - centre)
    loses_digits: bool  # evaluating the raw powers would, where the centred ones do not


def raw_powers(curve: Curve, covariance_root: Wide | None) -> RawPowers:
    """`covariance_root` times its transpose is the coefficients' covariance, if that is known."""
    basis = curve.basis
    coefficients = curve.coefficients.fractions()
    shares = _shares(basis)
    units = [curve.y_exponent - int(basis.exponent[list(term)].sum()) for term in basis.terms]
    raw = [_sum([share * coefficients[k] for k, share in row.items()]) for row in shares]
    std_errors = (
        [math.nan] * len(raw)
        if covariance_root is None
        else _std_errors(shares, covariance_root, units)
    )

    reach = [Fraction(abs(shift) + 1) for shift in basis.shift[:, 0].tolist()]
    raw_size = sum(
        abs(value) * math.prod(reach[column] for column in term)
        for value, term in zip(raw, basis.terms, strict=True)
    )
    centred_size = sum(
        abs(value) * math.prod(reach[column] for column in stem)
        for value, stem in zip(coefficients, basis.stems, strict=True)
    )
    return RawPowers(
        np.array(list(map(_rounded, raw, units))),
        np.array(std_errors),
        np.array(list(map(_rounded, coefficients, units))),
        raw_size > Fraction(_TOLERATED_CANCELLATION) * centred_size,
    )


def _shares(basis: Basis) -> list[dict[int, Fraction]]:
    """For each raw term, how much of it each term of the basis holds."""
    shifts = list(map(Fraction, basis.shift[:, 0].tolist()))

    @cache
    def expand(product: Product) -> dict[Term, Fraction]:
        if not product:
            return {(): Fraction(1)}
        (column, is_centred), expansion = product[-1], defaultdict[Term, Fraction](Fraction)
        for lower, share in expand(product[:-1]).items():
            expansion[tuple(sorted((*lower, column)))] += share
            if is_centred:
                expansion[lower] -= share * shifts[column]
        return expansion

    shares: dict[Term, dict[int, Fraction]] = {term: {} for term in basis.terms}
    for index, product in enumerate(basis.products):
        for raw_term, share in expand(product).items():
            shares[raw_term][index] = share
    return list(shares.values())


def _sum(parts: list[Fraction]) -> Fraction:
    """A true zero comes out as 0, not as the last digits of its parts."""
    total = sum(parts, Fraction(0))
    return total if abs(total) > Fraction(WIDE_NOISE) * max(map(abs, parts)) else Fraction(0)


def _std_errors(
    shares: list[dict[int, Fraction]], covariance_root: Wide, units: list[int]
) -> list[float]:
    conversion = dd.widen(np.zeros_like(covariance_root.hi))
    sizes = [max(map(abs, row.values())) for row in shares]
    for index, row in enumerate(shares):
        for column, share in row.items():
            scaled = share / sizes[index]
            hi = conversion.hi[index, column] = float(scaled)
            conversion.lo[index, column] = float(scaled - Fraction(hi))
    norms = np.linalg.norm(dd.matmul(conversion, covariance_root).hi, axis=1).tolist()
    return [
        _rounded(Fraction(norm) * size, unit)
        for norm, size, unit in zip(norms, sizes, units, strict=True)
    ]


def _rounded(value: Fraction, exponent: int) -> float:
    magnitude = value.numerator.bit_length() - value.denominator.bit_length() + exponent
    if value and not -1022 < magnitude < 1023:
        return math.nan
    return float(value * Fraction(2) ** exponent)
