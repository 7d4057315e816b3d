"""Which powers and products of a design's predictors its rows can carry."""

import numpy as np

from fitline.design.design import Design
from fitline.design.training import Training
from fitline.solver.linear.terms import Powers, count_terms

_GLIMPSE = 256


def design_of_degree(training: Training, degree: int, sparing: bool = False) -> Design:
    if training.design.formula_inputs:
        return training.design
    return training.design.of_degree(degree, highest_powers(training, degree, sparing))


def highest_powers(training: Training, degree: int, sparing: bool = False) -> Powers:
    """A column has no power that its distinct values cannot carry, unless it is the only one.

    If `sparing`, a level with too few rows for a curve of its own is kept out of all products.
    """
    design, highest, position = training.design, dict[int, int](), 0
    if degree == 1 or design.n_predictors == 1:
        return highest
    n_quantities = design.is_indicator.count(False)
    own_terms = count_terms([None] * n_quantities, degree - 1, intercept=True) if sparing else 0
    for factor, values in zip(design.factors, training.columns, strict=True):
        if factor.is_quantity and len(np.unique(values[:_GLIMPSE])) <= degree:
            distinct = np.unique(values)
            highest[position] = max(len(distinct) - (design.has_intercept or 0 in distinct), 1)
        elif sparing and not factor.is_quantity and factor.width:
            counts = np.bincount(values.astype(np.intp))
            is_small = counts <= own_terms
            is_small[counts.argmax()] |= is_small[0]  # which then lends the baseline its curve
            highest |= dict.fromkeys((position + np.flatnonzero(is_small[1:])).tolist(), 0)
        position += factor.width
    return highest
