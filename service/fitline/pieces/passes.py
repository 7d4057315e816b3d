"""The later passes, in which each portion is read as rows of the design that is now known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from fitline.design.formula.variables import require_domain
from fitline.design.training import Training, TrainingPiece
from fitline.design.transforms import TRANSFORMS
from fitline.design.weights import weights_by_rule
from fitline.errors import UnreadableTableError
from fitline.pieces.digest import Digest
from fitline.pieces.outline import Outline
from fitline.pieces.portions import Portion
from fitline.pieces.runners import Runner
from fitline.solver.arrays import Floats, Indices
from fitline.solver.linear.coded import numbers_of
from fitline.solver.linear.pieces import Result
from fitline.solver.noise.trace import RowOrder
from fitline.tables.roles import Series
from fitline.tables.table import Place


class _Job(NamedTuple):
    portion: Portion
    rows: range  # the places of its rows, among all those used
    first_number: int  # among all those given
    last_time: float  # on the clock, of the row before it
    wanted: Indices | None = None  # the rows to send back


@dataclass(frozen=True)
class _Reader:
    outline: Outline
    blank: Training  # with no rows
    clock: int | None

    def run(
        self, work: Callable[[TrainingPiece], Result], job: _Job
    ) -> tuple[Result, Floats | None]:
        with np.errstate(all="ignore"):  # as in a fit, whose own setting reaches no other thread
            with job.portion.named_in_errors():
                piece = self._read(job)
            return work(piece), None if job.wanted is None else _packed(piece, job.wanted)

    def unpacked(self, rows: Floats, start: int) -> TrainingPiece:
        """From what `_packed` wrote."""
        numbers, y, weights, gaps, *columns = rows
        return self._piece(
            columns,
            y,
            None if self.blank.weights is None else weights,
            start,
            numbers.astype(np.intp),
            None if self.clock is None else gaps,
        )

    def _read(self, job: _Job) -> TrainingPiece:
        _, roles, observed = self.outline.read(job.portion)
        design, rows = self.blank.design, observed.rows
        used = np.arange(len(observed.used))[rows]
        if len(used) != len(job.rows):
            raise UnreadableTableError("The file changed during the fit. Fit again.")
        values, y = observed.values(design.inputs, rows), observed.y[rows]
        weights = None if observed.weights is None else observed.weights[rows]
        if isinstance(roles.weights, str):
            weights = weights_by_rule(roles.weights, roles.x, design, observed.x, observed.used)
        gaps = None
        if self.clock is not None:
            times = values[self.clock] if isinstance(values, list) else values[:, self.clock]
            gaps = np.abs(np.diff(times, prepend=job.last_time))
        y = TRANSFORMS[design.link](y) if design.link else y
        piece = self._piece(values, y, weights, job.rows.start, used + job.first_number, gaps)
        if design.formula_inputs:
            _require_domains(piece, {series.name: series for series in roles.x}, used)
        return piece

    def _piece(
        self,
        values: list[Floats] | Floats,
        y: Floats,
        weights: Floats | None,
        start: int,
        numbers: Indices,
        gaps: Floats | None,
    ) -> TrainingPiece:
        shared = {field.name: getattr(self.blank, field.name) for field in fields(Training)}
        own: dict[str, Any] = {"values": values, "y": np.ascontiguousarray(y), "weights": weights}
        return TrainingPiece(**shared | own, start=start, numbers=numbers, gaps=gaps)


class Passes:
    """All the rows of a fit. Those that are `wanted` come back with the next pass, and are held."""

    def __init__(
        self,
        runner: Runner,
        outline: Outline,
        digests: Sequence[Digest],
        digested: Training,
        orders: list[RowOrder],
        wanted: Indices,
    ):
        self.n_rows, self.orders = sum(digest.n_used for digest in digests), orders
        self.typical = np.flatnonzero(np.concatenate([digest.is_typical for digest in digests]))
        clock, nothing = orders[0].column if orders else None, np.empty(0)
        weights = None if digested.weights is None else nothing
        blank = replace(
            digested, values=[], y=nothing, weights=weights, used=nothing > 0, notices=[]
        )
        self._runner, self._reader = runner, _Reader(outline, blank, clock)
        self._jobs = list(_jobs(digests, digested.columns[clock or 0]))
        self._wanted = np.unique(wanted)
        self._places, self._held = np.empty(0, np.intp), np.empty((4 + len(digested.columns), 0))

    def map(self, work: Callable[[TrainingPiece], Result]) -> Iterator[Result]:
        wanted, jobs, gathered = self._wanted, [], [self._held]
        for job in self._jobs:
            first, last = wanted.searchsorted([job.rows.start, job.rows.stop])
            own = wanted[first:last] - job.rows.start
            jobs.append(job._replace(wanted=own) if len(own) else job)
        for result, rows in self._runner.map(partial(self._reader.run, work), jobs):
            gathered += [] if rows is None else [rows]
            yield result
        order = (places := np.append(self._places, wanted)).argsort()
        self._places, self._held, self._wanted = (
            places[order],
            np.hstack(gathered)[:, order],
            wanted[:0],
        )

    def take(self, rows: Indices) -> TrainingPiece:
        if not (is_held := np.isin(rows, self._places)).all():
            self._wanted = np.union1d(self._wanted, rows[~is_held])
            list(self.map(_nothing))
        held = self._held.take(self._places.searchsorted(rows), axis=1)
        return self._reader.unpacked(held, int(rows[0]))


def _jobs(digests: Sequence[Digest], times: Floats) -> Iterator[_Job]:
    sizes = [(digest.n_used, digest.n_given, len(digest.lines)) for digest in digests]
    before = zip(
        *(accumulate(counts, initial=0) for counts in zip(*sizes, strict=True)), strict=True
    )
    for digest, (used, given, kept) in zip(digests, before, strict=False):
        if digest.n_used:
            rows = range(used, used + digest.n_used)
            yield _Job(digest.portion, rows, given, float(times[max(kept - 1, 0)]))


def _packed(piece: TrainingPiece, rows: Indices) -> Floats:
    every = [piece.numbers, piece.y, piece.weights, piece.gaps, *piece.columns]
    return np.array([np.zeros(len(rows)) if values is None else values[rows] for values in every])


def _nothing(piece: TrainingPiece) -> None:
    """For a pass that only gathers rows."""


def _require_domains(piece: Training, by_name: dict[str, Series], used: Indices) -> None:
    """A digest has the extremes of each column, but not of what is computed from several."""

    def place(name: str, row: int) -> Place:
        return by_name[name].place(int(used[row]))

    x, design = piece.coded, piece.design
    if not np.isfinite(numbers_of(x)[0].sum()):
        for factor, values in zip(design.factors, piece.factor_values, strict=True):
            require_domain(factor.name, values, partial(place, factor.sources[0][0]))
