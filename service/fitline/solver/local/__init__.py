"""Local regression with Gaussian or tricube weights, exact to a stated bound."""

from fitline.solver.local.assessment import Assessment, assess
from fitline.solver.local.bandwidth import SEARCH_EVALUATIONS, Choice, Search, choose_bandwidth
from fitline.solver.local.problem import Gaussian, Kernel, LocalProblem, Tricube, count_terms, work
from fitline.solver.local.robust import robustness_weights
from fitline.solver.local.smoother import Estimates, Smoother

__all__ = [
    "SEARCH_EVALUATIONS",
    "Assessment",
    "Choice",
    "Estimates",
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
    "work",
]
