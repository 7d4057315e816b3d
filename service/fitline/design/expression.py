"""What a factor computes, as a tree that can be written in any language.

A number that is missing or undefined is null, and makes null whatever is computed from it.
"""

from dataclasses import dataclass
from typing import Literal

Operation = Literal[
    # Of a column's name.
    "number",
    "microseconds",  # and of an instant in whole seconds from 1970, to count them from
    "clock",  # the same, ignoring any offset
    "days",  # of a duration
    "position",  # and of the position of each spelling; null for any other text
    # Of numbers.
    "+",
    "-",
    "*",
    "/",  # by a constant
    "divide",
    "power",
    "log",
    "exp",
    "sqrt",
    "abs",
    "sin",
    "cos",
    "floor",
    "equals",  # 1 or 0
    "above",  # 1 or 0
    "pick",  # from a table of numbers; null if it has no such entry
]


@dataclass(frozen=True, eq=False)
class Expression:
    operation: Operation
    arguments: tuple["Argument", ...]

    def __add__(self, other: "Operand") -> "Expression":
        return self if other == 0 else call("+", self, other)

    def __sub__(self, other: "Operand") -> "Expression":
        return self if other == 0 else call("-", self, other)

    def __mul__(self, other: "Operand") -> "Expression":
        return self if other == 1 else call("*", self, other)

    def __truediv__(self, other: "Operand") -> "Expression":
        operation: Operation = "divide" if isinstance(other, Expression) else "/"
        return self if other == 1 else call(operation, self, other)

    def __floordiv__(self, other: float) -> "Expression":
        return call("floor", self / other)

    def __mod__(self, other: float) -> "Expression":
        """Of whole numbers."""
        return self - self // other * other

    def __pow__(self, other: "Operand") -> "Expression":
        return call("power", self, other)

    def __neg__(self) -> "Expression":
        return -1.0 * self

    def __radd__(self, other: float) -> "Expression":
        return self if other == 0 else call("+", other, self)

    def __rsub__(self, other: float) -> "Expression":
        return call("-", other, self)

    def __rmul__(self, other: float) -> "Expression":
        return self if other == 1 else call("*", other, self)

    def __rtruediv__(self, other: float) -> "Expression":
        return call("divide", other, self)

    def __rpow__(self, other: float) -> "Expression":
        return call("power", other, self)


Operand = Expression | float
Argument = Operand | str | dict[str, int] | dict[int, float]


def call(operation: Operation, *arguments: Argument) -> Expression:
    return Expression(operation, arguments)
