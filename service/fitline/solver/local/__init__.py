"""Local regression with Gaussian or tricube weights, exact to a stated bound."""

from fitline.solver.local.assessment import Assessment, assess
from fitline.solver.local.bandwidth import Choice, Search, choose_bandwidth, search_passes
from fitline.solver.local.problem import (
    Family,
    Gaussian,
    Kernel,
    LocalProblem,
    Tricube,
    count_terms,
    work,
)
from fitline.solver.local.robust import robustness_weights
from fitline.solver.local.smoother import Estimates, Smoother

__all__ = [
    "Assessment",
    "Choice",
    "Estimates",
    "Family",
    "Gaussian",
    "Kernel",
    "LocalProblem",
    "Search",
    "Smoother",
    "Tricube",
    "assess",
    "choose_bandwidth",
    "count_terms",
    "robustness_weights",
    "search_passes",
    "work",
]
