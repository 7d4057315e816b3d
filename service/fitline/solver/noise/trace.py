"""Residuals in the order in which they were measured, whether or not they are all in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fitline.solver.arrays import Floats, Indices

Result = TypeVar("Result")
_STRETCH = 2**16  # rows, which stay in cache


class RowOrder(NamedTuple):
    """The order in which the rows were measured."""

    rows: Indices | None = None  # None for the order that they are in
    clock: Floats | None = None  # when, in that order; it runs back where a new series starts
    column: int | None = None  # the input that the clock is read from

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

    def map(self, work: Callable[[Stretch], Result]) -> Iterable[Result]:
        starts = range(0, self.n_rows, _STRETCH)
        return [work(self.between(start, start + _STRETCH)) for start in starts]

    def between(self, start: int, stop: int) -> Stretch:
        clock, gaps = self.order.clock, None
        if clock is not None:
            times = clock[start:stop]
            gaps = times - clock[max(start - 1, 0)]
            np.subtract(times[1:], times[:-1], out=gaps[1:])
        return Stretch(start, self.residuals[self.order.take(slice(start, stop))], gaps)

    def at(self, places: Indices) -> Stretch:
        clock = self.order.clock
        gaps = None if clock is None else clock[places] - clock[np.maximum(places - 1, 0)]
        return Stretch(int(places[0]), self.residuals[self.order.take(places)], gaps)
