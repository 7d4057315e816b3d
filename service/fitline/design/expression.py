"""What a factor computes, as a tree that can be written in any language.

A number that is missing or undefined is null, and makes null whatever is computed from it.
"""

from dataclasses import dataclass
from typing import Literal

Operation = Literal[
    # Of a column's name.
    "number",
    "microseconds",  # and of an instant in whole seconds from 1970, to count them from
    "position",  # and of the position of each spelling; null for any other text
    # Of numbers.
    "+",
    "-",
    "*",
    "/",
    "equals",  # 1 or 0
]


@dataclass(frozen=True, eq=False)
class Expression:
    operation: Operation
    arguments: tuple["Expression | float | str | dict[str, int]", ...]

    def __add__(self, other: "Operand") -> "Expression":
        return self if other == 0 else call("+", self, other)

    def __sub__(self, other: "Operand") -> "Expression":
        return self if other == 0 else call("-", self, other)

    def __mul__(self, other: "Operand") -> "Expression":
        return self if other == 1 else call("*", self, other)

    def __truediv__(self, other: "Operand") -> "Expression":
        return self if other == 1 else call("/", self, other)

    def __radd__(self, other: float) -> "Expression":
        return self if other == 0 else call("+", other, self)

    def __rsub__(self, other: float) -> "Expression":
        return call("-", other, self)

    def __rmul__(self, other: float) -> "Expression":
        return self if other == 1 else call("*", other, self)

    def __rtruediv__(self, other: float) -> "Expression":
        return call("/", other, self)


Operand = Expression | float


def call(operation: Operation, *arguments: Operand | str | dict[str, int]) -> Expression:
    return Expression(operation, arguments)
