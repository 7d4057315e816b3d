"""Names of terms, and a model's equation: to be evaluated, or to be read in a legend."""

from bisect import insort
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, starmap
from typing import NamedTuple

from fitline.design.design import Design
from fitline.design.factors import Label
from fitline.design.transforms import LINKS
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
        name = label.name if label.is_formula else self.name(label.name)
        return name + ("" if label.level is None else f"[{self.name(label.level)}]")

    def product(self, factors: Sequence[str]) -> str:
        if len(factors) == 1:
            return factors[0]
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
    return [_BARE.product(factors) or "intercept" for factors in _symbols(design, _BARE)]


def report_order(design: Design) -> list[int]:
    """The solver has the intercept first, even where it stands for a level."""
    order = list(range(len(design.terms)))
    if merged := [(levels[0],) for term, levels in design.merges if levels and not term]:
        order.insert(design.terms.index(merged[0]) - 1, order.pop(0))
    return order


def write_equation(
    response: str, design: Design, coefficients: Sequence[float], notation: Notation
) -> str:
    symbols = _symbols(design, notation)
    return _written(
        response, design, [(symbols[i], coefficients[i]) for i in report_order(design)], notation
    )


def write_centred_equation(
    response: str, design: Design, coefficients: Mapping[Product, float], centre: Sequence[float]
) -> str:
    symbols = list(map(EXACT.symbol, design.labels))

    def written(column: int, is_centred: bool) -> str:
        shift = is_centred and centre[column]
        return f"({symbols[column]} {EXACT.signed(-shift)})" if shift else symbols[column]

    terms = [(list(starmap(written, product)), value) for product, value in coefficients.items()]
    return _written(response, design, terms, EXACT)


def _symbols(design: Design, notation: Notation) -> list[list[str]]:
    """For each term, those of its predictors, and of any baseline that it stands for."""
    symbols = list(map(notation.symbol, design.labels))
    found = {term: [(column, symbols[column]) for column in term] for term in design.terms}
    for term, at in design.absorbed:
        if baseline := design.factors[at].baseline:
            insort(found[term], (design.spans[at].start, notation.symbol(baseline)))
    return [[symbol for _, symbol in parts] for parts in found.values()]


def _written(
    response: str, design: Design, terms: list[tuple[list[str], float]], notation: Notation
) -> str:
    parts: list[str] = []
    for factors, value in terms:
        lead = notation.signed(value) if parts else notation.number(value)
        parts.append(lead + notation.times + notation.product(factors) if factors else lead)
    right = LINKS[design.link].written.format(" ".join(parts)) if design.link else " ".join(parts)
    return f"{notation.name(response)} = {right}"
