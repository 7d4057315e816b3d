"""A quantity computed from columns: log(area), or I(price / area)."""

from collections.abc import Callable, Iterator
from functools import cached_property
from operator import add, mul, sub, truediv
from typing import Annotated, Any, Literal, cast

import numpy as np
from pydantic import Field

from fitline.design.expression import Expression
from fitline.design.factors.base import ExpressedInputs, Factor, Inputs, Label
from fitline.design.factors.duration import Duration
from fitline.design.factors.number import Number
from fitline.design.factors.time import Time
from fitline.design.syntax import Node, parse
from fitline.design.transforms import EXPRESSED, TRANSFORM_COST, TRANSFORMS
from fitline.solver.arrays import Floats
from fitline.solver.blocks import fill_blocks

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": add,
    "-": sub,
    "*": mul,
    "/": truediv,
    "^": pow,
}


class Computed(Factor):
    """Its name is its arithmetic."""

    can_be_shared = True

    type: Literal["computed"] = "computed"
    types: dict[str, str]  # of the columns that it reads

    @property
    def labels(self) -> list[Label]:
        return [Label(self.name, is_formula=True)]

    @property
    def sources(self) -> list[tuple[str, str]]:
        return [(leaf.value, self.types.get(leaf.value, "")) for leaf in columns_in(self.tree)]

    @cached_property
    def tree(self) -> Node:
        return parse(self.name, "sum")

    def compute(self, inputs: Inputs) -> Floats:
        def value(rows: slice, node: Node) -> Floats:
            if node.kind == "name":
                return inputs[node.value, self.types[node.value]][rows]
            if node.kind == "number":
                return np.array(float(node.value))
            result, *others = [value(rows, part) for part in node.parts]
            for operator, other in zip(node.operators, others, strict=True):
                result = _OPERATIONS[operator](result, other)
            if node.kind == "call":
                result = TRANSFORMS[node.value](result)
            # What is undefined stays so, though exp(log(0)) or 1 / (1 / 0) would be finite.
            if np.count_nonzero(is_finite := np.isfinite(result)) < is_finite.size:
                result = np.where(is_finite, result, np.nan)
            return -result if node.value == "-" else result

        column = next(iter(inputs.values()))
        if column.ndim > 1:  # a stack of groups
            return value(slice(None), self.tree)
        return fill_blocks(lambda rows: value(rows, self.tree), len(column), TRANSFORM_COST)

    def compute_expression(self, inputs: ExpressedInputs) -> Expression:
        def value(node: Node) -> Any:
            if node.kind == "name":
                return inputs[node.value, self.types[node.value]]
            if node.kind == "number":
                return float(node.value)
            result, *others = map(value, node.parts)
            for sign, other in zip(node.operators, others, strict=True):
                result = _OPERATIONS[sign](result, other)
            if node.kind == "call" and isinstance(result, Expression):
                return EXPRESSED[node.value](result)
            if node.kind == "call":
                return float(TRANSFORMS[node.value](result))
            return -result if node.value == "-" else result

        return cast(Expression, value(self.tree))


Quantity = Annotated[Number | Time | Duration | Computed, Field(discriminator="type")]


def columns_in(node: Node) -> Iterator[Node]:
    """The names in a piece of arithmetic. It refuses anything else."""
    if node.kind == "name":
        yield node
    elif node.kind in ("text", "dot") or ":" in node.operators:
        raise node.fault("Only columns, numbers and + - * / ^ can be computed with.")
    elif node.kind == "call" and node.value not in TRANSFORMS:
        raise node.fault(f"Inside arithmetic, the functions are {', '.join(TRANSFORMS)}.")
    elif node.kind == "call" and len(node.parts) != 1:
        raise node.fault(f"{node.value} takes one argument.")
    for part in node.parts:
        yield from columns_in(part)
