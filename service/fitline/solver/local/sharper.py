"""A second smoother with less bias, which shows how far the first may be from the true curve."""

from dataclasses import replace

import numpy as np

from fitline.solver.local.problem import Gaussian, Kernel, LocalProblem, Tricube
from fitline.solver.local.smoother import Smoother

_NARROWING = 0.55
_PARABOLA_NARROWING = {Gaussian: 0.65, Tricube: 0.85}  # enough to cover a sharp corner
_MOST_COLUMNS = 5  # in which a local parabola is affordable


def has_parabola(n_columns: int, degree: int, has_indicators: bool) -> bool:
    return degree < 2 and n_columns <= _MOST_COLUMNS and not has_indicators


def sharper_than(smoother: Smoother, has_indicators: bool) -> Smoother:
    """A local parabola at a narrower bandwidth, or else the same polynomial at about half."""
    problem, kernel = smoother.problem, smoother.kernel
    parabola = replace(problem, degree=2)
    is_carried = len(smoother.merged.live.y) > parabola.n_terms + 1
    if has_parabola(problem.x.shape[1], problem.degree, has_indicators) and is_carried:
        return Smoother(
            parabola,
            _scaled(kernel, _PARABOLA_NARROWING[type(kernel)], parabola),
            smoother.robustness,
        )
    return Smoother(problem, _scaled(kernel, _NARROWING, problem), smoother.robustness)


def share_covered(smoother: Smoother) -> float:
    """Of the sharper one's band. It is half where the kernel spans all the rows, as on a line."""
    kernel, extents = smoother.kernel, np.ptp(smoother.problem.x, axis=0)
    is_global = (kernel.k >= extents).all() if isinstance(kernel, Gaussian) else kernel.span > 0.9
    return 0.5 if is_global else 1.0


def bias_left(sharper: Smoother) -> float:
    """In the sharper one, as a multiple of its distance from the first.

    The bias of a local line grows as the square of the bandwidth. A parabola's is not counted.
    """
    return 0.0 if sharper.problem.degree == 2 else _NARROWING**2 / (1 - _NARROWING**2)


def _scaled(kernel: Kernel, factor: float, problem: LocalProblem) -> Kernel:
    if isinstance(kernel, Gaussian):
        # Where `neighbours` sets the width, a smaller k alone would give the same fit.
        neighbours = kernel.neighbours if problem.degree == 2 else round(kernel.neighbours * factor)
        return Gaussian(tuple(max(k * factor, 5e-324) for k in kernel.k), neighbours)
    least = (2 * problem.n_terms + 1) / len(problem.y)
    return Tricube(max(kernel.span * factor, least))
