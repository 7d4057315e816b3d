"""Which fitter serves a sample."""

from collections.abc import Callable
from functools import partial

from fitline.solver.local.problem import Kernel
from fitline.solver.local.sites import Sample
from fitline.solver.local.solve import Fitter
from fitline.solver.local.space.fitter import SpaceFitter


def fitters_for(sample: Sample) -> Callable[[Kernel], Fitter]:
    """A maker of fitters, which share whatever does not depend on the kernel."""
    return partial(SpaceFitter, sample)
