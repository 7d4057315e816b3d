"""Names of terms, and a model's equation: to be evaluated, or to be read in a legend."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby, starmap
from typing import NamedTuple

from fitline.design.design import Design
from fitline.design.factors import Label
from fitline.solver.linear.basis import Product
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

    def symbol(self, label: Label) -> str:
        return self.name(label.name) + (
            "" if label.level is None else f"[{self.name(label.level)}]"
        )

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
    symbols = list(map(_BARE.symbol, design.labels))
    constant = _BARE.symbol(design.baseline) if design.baseline else "intercept"
    return [_BARE.product(symbols[c] for c in term) or constant for term in design.terms]


def raw_products(design: Design, coefficients: Iterable[float]) -> dict[Product, float]:
    products = (tuple((column, False) for column in term) for term in design.terms)
    return dict(zip(products, coefficients, strict=True))


def write_equation(
    response: str,
    design: Design,
    coefficients: Mapping[Product, float],
    centre: Sequence[float],
    notation: Notation,
) -> str:
    symbols = list(map(notation.symbol, design.labels))

    def written(column: int, is_centred: bool) -> str:
        shift = is_centred and centre[column]
        return f"({symbols[column]} {notation.signed(-shift)})" if shift else symbols[column]

    order = list(coefficients)
    if design.baseline and design.other_levels:
        order.remove(())
        order.insert(order.index(((design.other_levels[0], False),)), ())
    parts: list[str] = []
    for product in order:
        factors, value = list(starmap(written, product)), coefficients[product]
        if not factors and design.baseline:
            factors = [notation.symbol(design.baseline)]
        lead = notation.signed(value) if parts else notation.number(value)
        parts.append(lead + notation.times + notation.product(factors) if factors else lead)
    return f"{notation.name(response)} = {' '.join(parts)}"
