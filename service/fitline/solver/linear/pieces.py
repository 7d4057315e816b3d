"""Rows that are too many to hold, as the solver sees them: piece by piece, or a few at a time."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from fitline.solver.arrays import Floats, Indices
from fitline.solver.linear.coded import Predictors

Result = TypeVar("Result")


class Piece(Protocol):
    @property
    def coded(self) -> Predictors: ...

    @property
    def columns(self) -> list[Floats]:
        """The values of each input."""

    @property
    def y(self) -> Floats: ...

    @property
    def weights(self) -> Floats | None: ...

    @property
    def start(self) -> int:
        """The place of its first row among all."""

    @property
    def gaps(self) -> Floats | None:
        """The time from the row before each, if the rows have a clock."""


class Pieces(Protocol):
    @property
    def n_rows(self) -> int: ...

    @property
    def typical(self) -> Indices:
        """Among the rows that are held, those that are spread evenly over all."""

    def map(self, work: Callable[[Piece], Result]) -> Iterator[Result]:
        """One pass, with the results in order. `work` may be pickled, and run anywhere."""

    def take(self, rows: Indices) -> Piece: ...
