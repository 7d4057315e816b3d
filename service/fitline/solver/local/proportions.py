"""The proportions of a Gaussian kernel in several predictors, by a search along each in turn."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.solver.local.problem import Kernel
from fitline.solver.local.scoring import Scorer
from fitline.solver.local.trials import EQUAL

_SITES = 512  # scored, at most
_STEPS = 4.0, 4.0, 2.0, 2.0, math.sqrt(2)
_WIDEST, _NARROWEST = 64.0, 1e-4  # in spreads; at the widest, a column counts as in a linear fit
_CONVINCING = 0.7  # standard errors
EVALUATIONS_PER_COLUMN = 12


def proportion_passes(n_rows: int, n_groups: int) -> float:
    """The work of the search, in fits at every row."""
    return (n_groups > 1) * (n_groups + 1) * EVALUATIONS_PER_COLUMN * min(_SITES / n_rows, 1)


def choose_proportions(
    scorer: Scorer, kernel_of: Callable[[Floats], Kernel], groups: Sequence[int]
) -> Floats:
    """A multiple for each predictor; those of one group, such as a category's, share theirs."""
    multiples = np.ones(len(groups))
    if not len(sites := scorer.scored):
        return multiples
    if len(sites) > _SITES:
        sites = np.sort(np.random.default_rng(0).choice(sites, _SITES, replace=False))

    @cache
    def losses_at(*tried: float) -> Floats:
        return np.nan_to_num(scorer.losses(kernel_of(np.array(tried)), sites), nan=np.inf)

    def improves(tried: Floats, doubt: float) -> bool:
        gain = losses_at(*multiples) - losses_at(*tried)
        if np.isinf(losses_at(*multiples).sum()):
            return bool(tried.sum() > multiples.sum())
        # Where `neighbours` sets every width, only rounding tells one scale from another.
        rounding = EQUAL * losses_at(*multiples).mean()
        return bool(gain.mean() > doubt * gain.std() / math.sqrt(len(gain)) + rounding)

    def moved_by(columns: Mask, factor: float) -> bool:
        nonlocal multiples
        # Columns part ways only on evidence, since each is one more thing to overfit.
        start, doubt = multiples, 0.0 if columns.all() else _CONVINCING
        while improves(tried := (multiples * factor**columns).clip(_NARROWEST, _WIDEST), doubt):
            multiples = tried
        return multiples is not start

    each = [np.equal(groups, group) for group in dict.fromkeys(groups)]
    for step, columns in product(_STEPS, [np.ones(len(groups), bool), *each]):
        _ = moved_by(columns, step) or moved_by(columns, 1 / step)
    return multiples
