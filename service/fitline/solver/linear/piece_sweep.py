"""The sweep of a fit in pieces, which keeps no residuals.

Reading the files is most of a pass. So this one also sums what the statistics and the test for
drift need, in the hope that the refinement will change the residuals too little to count.
"""

from functools import partial, reduce
from typing import NamedTuple

from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.row_sums import RowSums
from fitline.solver.linear.summing import sum_sweep, sweeper
from fitline.solver.linear.sweeps import Asked, Sweep
from fitline.solver.noise.clues import Clues, Gatherer, glimpsed_rows
from fitline.solver.noise.trace import Stretch


class Gathered(NamedTuple):
    sums: RowSums
    clues: Clues

    def then(self, other: "Gathered") -> "Gathered":
        return Gathered(self.sums.then(other.sums), self.clues.then(other.clues))


def sweep_pieces(
    problem: LinearProblem, r_inverse: Floats, start: Wide, asked: Asked
) -> tuple[Sweep, Gathered | None]:
    assert problem.pieces
    gather = None
    if asked.leverage and not (asked.gram or asked.split):  # under those, it changes them more
        some = problem.on(problem.pieces.take(glimpsed_rows(problem.n_rows)))
        gather = Gatherer.of(some.errors.whiten(some.residuals(start)), problem.n_rows)
    work = partial(_sweep, r_inverse, start, asked._replace(leverage=bool(gather)), gather)
    return reduce(_joined, problem.map(work))


def _sweep(
    r_inverse: Floats, start: Wide, asked: Asked, gather: Gatherer | None, some: LinearProblem
) -> tuple[Sweep, Gathered | None]:
    found, gathered = sum_sweep(sweeper(some), r_inverse, start, asked), None
    if gather and some.piece and found.residuals is not None and found.leverage is not None:
        gathered = Gathered(
            RowSums.in_blocks(found.residuals, found.leverage, some.errors, some.piece.start),
            gather.clues(Stretch(some.piece.start, some.errors.whiten(found.residuals), None)),
        )
    return found._replace(residuals=None, leverage=None), gathered


def _joined(
    first: tuple[Sweep, Gathered | None], second: tuple[Sweep, Gathered | None]
) -> tuple[Sweep, Gathered | None]:
    return first[0].plus(second[0]), first[1] and second[1] and first[1].then(second[1])
