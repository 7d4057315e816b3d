"""Which fitter serves which rows."""

from collections.abc import Callable
from functools import partial

from fitline.solver.local.line.fitter import LineFitter
from fitline.solver.local.line.tree import BlockTree
from fitline.solver.local.problem import Kernel
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Fitter
from fitline.solver.local.space.fitter import SpaceFitter

FitterMaker = Callable[[Kernel], Fitter]


def fitters_for(merged: MergedRows) -> FitterMaker:
    """A maker of fitters, which share whatever does not depend on the kernel."""
    problem = merged.problem
    if problem.is_line:
        return partial(LineFitter, merged, BlockTree(merged.live, problem.degree))
    return partial(SpaceFitter, merged)
