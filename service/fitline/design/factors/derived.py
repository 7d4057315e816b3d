"""What the factors share that a formula's function makes of one quantity."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

from fitline.design.expression import Expression
from fitline.design.factors.base import ExpressedInputs, Factor, Inputs
from fitline.design.factors.computed import Quantity
from fitline.design.syntax import Node
from fitline.solver.arrays import Floats


class Call(NamedTuple):
    """A function in a formula, with the training values of its first argument."""

    node: Node
    of: Factor
    values: Floats

    def whole(self, position: int, most: int, default: int | None = None) -> int:
        if default and len(self.node.parts) == position:
            return default
        return whole_number(self.node.parts[position], most)


def whole_number(node: Node, most: int) -> int:
    if node.kind != "number" or float(node.value) not in range(1, most + 1):
        raise node.fault(f"This should be a whole number from 1 to {most}.")
    return int(float(node.value))


class Derived(Factor):
    usage: ClassVar[dict[str, str]]  # an example of each function that makes one
    n_arguments: ClassVar[tuple[int, ...]]

    of: Quantity

    @classmethod
    def called(cls, call: Call) -> Self:
        raise NotImplementedError

    @property
    def sources(self) -> list[tuple[str, str]]:
        return self.of.sources

    def moved(self, inputs: Mapping[tuple[str, str], Factor]) -> Factor:
        return self.model_copy(update={"of": self.of.moved(inputs)})

    def compute(self, inputs: Inputs) -> Floats:
        return self.of.compute(inputs)

    def compute_expression(self, inputs: ExpressedInputs) -> Expression:
        return self.of.compute_expression(inputs)
