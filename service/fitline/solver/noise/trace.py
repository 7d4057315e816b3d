"""Residuals in the order in which they were measured, whether or not they are all in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.caching import cached_property

Result = TypeVar("Result")


class RowOrder(NamedTuple):
    """The order in which the rows were measured."""

    rows: Indices | None = None  # None for the order that they are in
    clock: Floats | None = None  # when, in that order; it runs back where a new series starts
    column: int | None = None  # the input that the clock is read from

    def of(self, values: Floats) -> Floats:
        return values if self.rows is None else values[self.rows]

    def take(self, positions: Indices | slice) -> Indices | slice:
        return positions if self.rows is None else self.rows[positions]


class Stretch(NamedTuple):
    start: int  # the place of the first, in the order
    residuals: Floats
    gaps: Floats | None  # the time from the row before each, if there is a clock


class Trace(Protocol):
    @property
    def order(self) -> RowOrder: ...

    @property
    def n_rows(self) -> int: ...

    def map(self, work: Callable[[Stretch], Result]) -> Iterable[Result]:
        """Over stretches that follow one another."""

    def at(self, places: Indices) -> Stretch: ...


@dataclass(frozen=True)
class HeldTrace:
    residuals: Floats  # by row
    order: RowOrder

    @property
    def n_rows(self) -> int:
        return len(self.residuals)

    @cached_property
    def whole(self) -> Stretch:
        clock, gaps = self.order.clock, None
        if clock is not None:
            gaps = np.zeros(len(clock))
            np.subtract(clock[1:], clock[:-1], out=gaps[1:])
        return Stretch(0, self.order.of(self.residuals), gaps)

    def map(self, work: Callable[[Stretch], Result]) -> Iterable[Result]:
        return [work(self.whole)]

    def at(self, places: Indices) -> Stretch:
        _, residuals, gaps = self.whole
        return Stretch(int(places[0]), residuals[places], None if gaps is None else gaps[places])
