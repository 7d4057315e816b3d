"""Which fitter serves which rows."""

from collections.abc import Callable
from functools import partial

from fitline.solver.local.line.fitter import LineFitter
from fitline.solver.local.line.tree import BlockTree
from fitline.solver.local.problem import Kernel
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Fitter
from fitline.solver.local.space.fitter import SpaceFitter


def fitters_for(merged: MergedRows) -> Callable[[Kernel], Fitter]:
    """A maker of fitters, which share whatever does not depend on the kernel."""
    problem = merged.problem
    if problem.x.shape[1] == 1 and problem.intercept:
        return partial(LineFitter, merged, BlockTree(merged.live, problem.degree))
    return partial(SpaceFitter, merged)
