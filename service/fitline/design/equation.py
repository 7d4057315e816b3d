"""Names of terms, and a model's equation: to be evaluated, or to be read in a legend."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from fitline.design.design import Design
from fitline.solver.linear.basis import Basis
from fitline.text import number, plain

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
NAME_WIDTH = 24


class Notation(NamedTuple):
    name: Callable[[str], str]
    number: Callable[[float], str] = lambda value: repr(value + 0.0).removesuffix(".0")
    power: Callable[[int], str] = "^{}".format
    times: str = "*"
    minus: str = "-"

    def signed(self, value: float) -> str:
        return f"{self.minus if value < 0 else '+'} {self.number(abs(value))}"

    def symbols(self, design: Design) -> list[str]:
        return [
            self.name(name) + ("" if level is None else f"[{self.name(level)}]")
            for name, level in design.labels
        ]

    def product(self, factors: Iterable[str]) -> str:
        powers = ((factor, len(list(run))) for factor, run in groupby(factors))
        return self.times.join(factor + self.power(n) * (n > 1) for factor, n in powers)


# A name that could be taken for arithmetic goes in backticks, as in R.
EXACT = Notation(lambda name: name if name.isidentifier() else f"`{name.replace('`', '``')}`")
_BARE = Notation(str)


def typeset(digits: int) -> Notation:
    return Notation(
        lambda name: plain(name, NAME_WIDTH),
        lambda value: number(value, digits),
        lambda power: str(power).translate(_SUPERSCRIPTS),
        "·",
        "−",
    )


def term_names(design: Design) -> list[str]:
    symbols = _BARE.symbols(design)
    return [_BARE.product(symbols[c] for c in term) or "intercept" for term in design.terms]


def write_equation(
    response: str,
    design: Design,
    coefficients: Sequence[float],
    notation: Notation,
    centred: Basis | None = None,
) -> str:
    """The coefficients are those of raw powers, or else those of the `centred` basis."""
    symbols = notation.symbols(design)
    products = [[symbols[column] for column in term] for term in design.terms]
    if centred:
        shifted = [
            f"({symbol} {notation.signed(-centre)})" if centre else symbol
            for symbol, centre in zip(symbols, centred.centre.tolist(), strict=True)
        ]
        products = [
            [(shifted if is_centred else symbols)[column] for column, is_centred in product]
            for product in centred.products
        ]
    parts: list[str] = []
    for factors, value in zip(products, coefficients, strict=True):
        lead = notation.signed(value) if parts else notation.number(value)
        parts.append(lead + notation.times + notation.product(factors) if factors else lead)
    return f"{notation.name(response)} = {' '.join(parts)}"
