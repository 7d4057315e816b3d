"""From a formula's variables to factors, which learn from the training rows."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from fitline.design.factors import FOR_FUNCTION, Factor
from fitline.design.factors.base import Inputs
from fitline.design.factors.category import Category
from fitline.design.factors.computed import Computed, columns_in
from fitline.design.factors.derived import Call, whole_number
from fitline.design.formula.binding import Formula
from fitline.design.syntax import Node
from fitline.errors import InvalidInputError, excerpt, listing
from fitline.solver.arrays import Floats
from fitline.solver.linear.terms import HIGHEST_DEGREE, Term
from fitline.solver.ranges import all_finite
from fitline.tables.table import Place

PlaceInColumn = Callable[[str, int], Place]  # from a column's name, and a row among those used


class Variable(NamedTuple):
    columns: list[Term]  # each is a product of predictors
    category: int | None = None  # the factor, if they are its indicators


def with_baselines(formula: Formula, inputs: list[Factor]) -> list[Factor]:
    """The columns, with the baselines that factor(x, "level") asks for."""
    asked: dict[str, Node] = {}
    for node in formula.variables:
        is_rebased = node.kind == "call" and node.value == "factor" and len(node.parts) == 2
        if is_rebased and asked.setdefault(node.parts[0].value, node.parts[1]) != node.parts[1]:
            raise node.fault("A column has one baseline throughout a formula.")

    def rebased(factor: Factor) -> Factor:
        if not (isinstance(factor, Category) and (level := asked.get(factor.name))):
            return factor
        if found := factor.with_baseline(level.value):
            return found
        raise level.fault(f"There is no such level. The levels are {listing(factor.levels)}.")

    return list(map(rebased, inputs))


def require_domain(text: str, values: Floats, place: Callable[[int], Place]) -> None:
    if not all_finite(values):
        is_finite = np.isfinite(values)
        pointer, words = place(int(is_finite.argmin()))
        raise InvalidInputError(
            f"{excerpt(text)} is undefined, or beyond float64, at {words}, and in "
            f"{np.count_nonzero(~is_finite):,} of the rows looked at. Leave those out, or use "
            "another transform: a log needs values above 0, and log1p takes 0.",
            pointer,
        )


class Variables:
    """It makes each factor once, however many variables use it."""

    def __init__(self, inputs: Sequence[Factor], values: Inputs, place: PlaceInColumn):
        self.factors: list[Factor] = []
        self._inputs, self._values, self._place = inputs, values, place
        self._computed: dict[str, Floats] = {}

    def values_of(self, factor: Factor) -> Floats:
        """In the training rows."""
        if not isinstance(factor, Computed):
            return factor.compute(self._values)
        if factor.name not in self._computed:
            self._computed[factor.name] = factor.compute(self._values)
        return self._computed[factor.name]

    def make(self, node: Node, multiplies: bool) -> Variable:
        """If it `multiplies`, I(x^2) is a product of x with itself, and so can be centred."""
        is_call = node.kind == "call"
        if is_call and node.value == "poly":
            (column,) = self._add(self._quantity(node.parts[0])).columns
            degree = whole_number(node.parts[1], HIGHEST_DEGREE)
            return Variable([column * power for power in range(1, degree + 1)])
        if is_call and node.value in FOR_FUNCTION:
            of = self._quantity(node.parts[0])
            return self._add(FOR_FUNCTION[node.value].called(Call(node, of, self.values_of(of))))
        if is_call and node.value == "factor":
            return self._add(self._column(node.parts[0], as_category=True))
        if not is_call:
            return self._add(self._column(node))
        parts = _multiplied(node) if multiplies else [node]
        columns = (self._add(self._quantity(part)).columns[0] for part in parts)
        return Variable([tuple(sorted(chain.from_iterable(columns)))])

    def _add(self, factor: Factor) -> Variable:
        known = [(other.name, type(other)) for other in self.factors]
        if (factor.name, type(factor)) not in known:
            self.factors.append(factor)
        index = [*known, (factor.name, type(factor))].index((factor.name, type(factor)))
        start = sum(other.width for other in self.factors[:index])
        columns: list[Term] = [(start + offset,) for offset in range(factor.width)]
        return Variable(columns, None if factor.is_quantity else index)

    def _column(self, node: Node, as_category: bool = False) -> Factor:
        found = [factor for factor in self._inputs if factor.name == node.value]
        return min(found, key=lambda factor: factor.is_quantity == as_category)

    def _quantity(self, node: Node) -> Factor:
        names = list(columns_in(node))
        for name in names:
            if not self._column(name).is_quantity:
                raise name.fault("This is a category, so nothing can be computed from it.")
        if node.kind == "name":
            return self._column(node)
        types = {name.value: str(self._column(name).reads) for name in names}
        factor = Computed(name=node.text if node.kind == "call" else f"I({node.text})", types=types)
        require_domain(
            node.text, self.values_of(factor), lambda row: self._place(names[0].value, row)
        )
        return factor


def _multiplied(node: Node) -> list[Node]:
    """The quantities whose product it is."""
    parts = [node]
    if node.kind == "call" and node.value == "I":
        parts = _multiplied(node.parts[0])
    elif set(node.operators) == {"*"}:
        parts = [factor for part in node.parts for factor in _multiplied(part)]
    elif node.operators == ("^",) and node.parts[1].kind == "number":
        power = float(node.parts[1].value)
        is_whole = power in range(1, HIGHEST_DEGREE + 1)
        parts = _multiplied(node.parts[0]) * int(power) if is_whole else parts
    is_product = len(parts) <= HIGHEST_DEGREE and all(any(columns_in(part)) for part in parts)
    return parts if is_product else [node]
