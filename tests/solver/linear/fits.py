from functools import partial
from types import SimpleNamespace

import numpy as np

from fitline.solver.linear.covariance import Correlated, Independent
from fitline.solver.linear.inference import infer
from fitline.solver.linear.least_squares import least_squares
from fitline.solver.linear.raw_terms import RawTerms
from fitline.solver.linear.standard_errors import Case, assess_uncertainties
from fitline.solver.linear.terms import polynomial_terms


def columns(x):
    return np.asarray(x, float).reshape(len(x), -1)


def solve(x, y, degree=1, intercept=True, weights=None, covariance=None):
    terms = polynomial_terms([None] * columns(x).shape[1], degree, intercept)
    noise = Independent(weights) if covariance is None else Correlated(covariance)
    return least_squares(columns(x), np.asarray(y, float), terms, noise, with_leverage=True)


def raw_powers(curve, covariance_root):
    raw = RawTerms(curve.basis)
    return SimpleNamespace(
        estimates=raw.estimates(curve), std_errors=raw.std_errors(curve, covariance_root)
    )


def estimate_of(solution, standard_errors="classical"):
    covariance_root, statistics = infer(
        solution,
        assess(solution, standard_errors),
    )
    curve = solution.curve(solution.coefficients)
    return SimpleNamespace(curve=curve, covariance_root=covariance_root, statistics=statistics)


def report(*problem, **options):
    """The estimate, and its terms in the user's units."""
    estimate = estimate_of(solve(*problem, **options))
    return estimate, raw_powers(estimate.curve, estimate.covariance_root)


def assess(solution, kind, orders=()):
    directions = partial(RawTerms(solution.problem.basis).directions, solution.factor.r_inverse)
    return assess_uncertainties([Case(solution, orders, directions)], kind)[0]
