"""R's algebra of terms: what `a * b - a` or `(a + b + c)^2` stands for."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_

from fitline.design.factors.derived import whole_number
from fitline.design.syntax import Node

_MOST_TERMS, _MOST_STEPS = 5000, 100_000
Terms = dict[int, None]  # in order. Each is a set of variables, as bits; 0 is the intercept


class Expansion:
    """The terms of a formula's right side, in R's order."""

    def __init__(self, right: Node, others: Callable[[], Iterable[Node]]):
        """`others` gives the columns that a dot stands for."""
        self.has_intercept = True
        self._others, self._bits, self._steps = others, dict[Node, int](), 0
        found = sorted(filter(None, self._sum([("+", right)], is_top=True)), key=int.bit_count)
        if not found:
            raise right.fault("No term is left. Name at least one column after the ~.")
        variables = list(self._bits)
        self.terms = [tuple(variables[index] for index in _members(term)) for term in found]

    def _sum(self, signed: Iterable[tuple[str, Node]], is_top: bool = False) -> Terms:
        terms: Terms = {}
        for sign, node in signed:
            if node.kind == "sign":
                sign, node = "+" if node.value == sign else "-", node.parts[0]
            if node.kind == "number" and float(node.value) in (0, 1) and is_top:
                self.has_intercept = (sign == "+") == bool(float(node.value))
            elif sign == "+":
                terms |= self._terms(node, is_top)
            else:
                for term in self._terms(node):
                    terms.pop(term, None)
            self._count(node, len(terms), 1)
        return terms

    def _terms(self, node: Node, is_top: bool = False) -> Terms:
        if node.kind in ("name", "call"):
            return {self._bits.setdefault(node, 1 << len(self._bits)): None}
        if node.kind == "dot":
            return self._sum(("+", column) for column in self._others())
        if node.kind != "chain":
            raise node.fault("This is no term. For arithmetic, write it inside I(…).")
        if node.operators[0] in "+-":
            return self._sum(zip(["+", *node.operators], node.parts, strict=True), is_top)
        terms = self._terms(node.parts[0])
        for operator, part in zip(node.operators, node.parts[1:], strict=True):
            if operator == "^":
                terms = self._power(node, terms, whole_number(part, 20))
            elif operator == "/":  # b within a
                terms |= self._cross(node, {reduce(or_, terms, 0): None}, self._terms(part))
            else:
                crossed = self._cross(node, terms, other := self._terms(part))
                terms = crossed if operator == ":" else terms | other | crossed
        return terms

    def _power(self, node: Node, base: Terms, power: int) -> Terms:
        if len(base) == 1 and power > 1:  # R would quietly drop the power
            name = node.parts[0].text
            raise node.fault(
                f"Here ^ crosses terms. For a power, write I({node.text}) or poly({name}, {power})."
            )
        terms = base
        for _ in range(power - 1):
            terms = terms | self._cross(node, terms, base)
        return terms

    def _cross(self, node: Node, left: Terms, right: Terms) -> Terms:
        self._count(node, 0, len(left) * len(right))
        terms = dict.fromkeys(one | other for one in left for other in right)
        self._count(node, len(terms), 0)
        return terms

    def _count(self, node: Node, n_terms: int, n_steps: int) -> None:
        self._steps += n_steps
        if n_terms > _MOST_TERMS or self._steps > _MOST_STEPS:
            raise node.fault(f"A formula expands to at most {_MOST_TERMS:,} terms. Ask for fewer.")


def _members(bits: int) -> Iterable[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1
