"""Names of terms, and a model's equation as text that evaluates to its predictions."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from fitline.design.encoding import Encoding
from fitline.solver.linear.basis import Basis
from fitline.solver.linear.raw_powers import RawPowers
from fitline.solver.linear.terms import Term


def term_names(terms: Sequence[Term], encoding: Encoding) -> list[str]:
    names = [name if level is None else f"{name}[{level}]" for name, level in encoding.labels]
    return [_product([names[column] for column in term]) or "intercept" for term in terms]


def write_equation(response: str, basis: Basis, raw: RawPowers, encoding: Encoding) -> str | None:
    """None if a coefficient is beyond float64."""
    estimates = raw.centred_estimates if raw.loses_digits else raw.estimates
    if np.isnan(estimates).any():
        return None
    plain = [
        _symbol(name) + ("" if level is None else f"[{_symbol(level)}]")
        for name, level in encoding.labels
    ]
    shifted = [
        f"({symbol} {_signed(-centre)})" if centre and raw.loses_digits else symbol
        for symbol, centre in zip(plain, basis.centre.tolist(), strict=True)
    ]
    parts: list[str] = []
    for term, estimate in zip(basis.terms, estimates.tolist(), strict=True):
        factors = [shifted[column] for column in term]
        if not basis.has_intercept:
            factors[0] = plain[term[0]]
        lead = _signed(estimate) if parts else _number(estimate)
        parts.append(f"{lead}*{_product(factors)}" if term else lead)
    return f"{_symbol(response)} = {' '.join(parts)}"


def _product(factors: Sequence[str]) -> str:
    powers = ((factor, len(list(run))) for factor, run in groupby(factors))
    return "*".join(factor if power == 1 else f"{factor}^{power}" for factor, power in powers)


def _symbol(name: str) -> str:
    """A name that could be taken for arithmetic goes in backticks, as in R."""
    return name if name.isidentifier() else "`" + name.replace("`", "``") + "`"


def _number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {_number(abs(value))}"
