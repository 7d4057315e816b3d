"""The likeliest drift in some residuals, for a stack of fits of one size at once.

Each row less its link times the row before leaves a tridiagonal covariance at any spacing, so no
step builds an n×n array.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.solver.arrays import Floats

_INDEPENDENT_PART_COST = 1.0  # in log likelihood
_SHORTEST = math.log(0.25)  # memory, in steps
_ODDS = np.array([0.3, 1.5, 8])  # of the independent part, to the drifting one
_ZOOMS = 4
TIE = 1e-9  # in log likelihood. Among a few rows it can be flat, and rounding must not choose
_CELLS_AT_ONCE = 2**14  # in the columns of the fits


class Series(NamedTuple):
    """Of one fit, or with a leading axis."""

    columns: Floats  # (k + 1, m): terms that the fit has taken out, and then its residuals
    gaps: Floats  # (m - 1,), in steps
    sign: Floats  # of each link


class Likeliest(NamedTuple):
    gain: float  # in log likelihood, over independent noise
    rho: float  # over one step
    share: float
    variance: float


def most_likely(every: list[Series]) -> list[Likeliest]:
    alike: dict[tuple[int, ...], list[int]] = {}
    for at, series in enumerate(every):
        alike.setdefault(series.columns.shape, []).append(at)
    found: dict[int, Likeliest] = {}
    for shape, places in alike.items():
        step = _CELLS_AT_ONCE // math.prod(shape) + 1
        for some in (places[start : start + step] for start in range(0, len(places), step)):
            stack = Series(*map(np.array, zip(*(every[at] for at in some), strict=True)))
            found |= zip(some, map(Likeliest._make, _search(stack).tolist()), strict=True)
    return [found[at] for at in range(len(every))]


def _search(stack: Series) -> Floats:
    """By restricted likelihood, on a grid of the drift's memory and its share, then finer ones."""
    gaps, fits = stack.gaps, np.arange(len(stack.gaps))
    usual = np.sort(gaps)[:, [(gaps.shape[1] - 1) // 2, gaps.shape[1] // 2]].sum(axis=1) / 2
    length = np.minimum(gaps, (100 * usual + gaps.mean(axis=1))[:, None]).sum(axis=1)
    longest = np.log(np.maximum(length / 2, 1.0))[:, None]
    step, ratio = (longest - _SHORTEST) / 8, 2.2
    memories, odds = _SHORTEST + step * np.arange(9), np.tile(_ODDS, (len(fits), 1))
    independent = _likelihoods(stack, np.full((len(fits), 1), -np.inf), None)[0]
    for zoom in range(_ZOOMS + 1):
        judged = np.full((2, len(fits), 1 + len(_ODDS), memories.shape[1]), -np.inf)
        judged[:, :, 0] = _likelihoods(stack, memories, None)
        if len(mixed := np.flatnonzero(odds[:, 0])):
            # Beside an independent part, the shortest memories differ too little to earn its cost.
            some, first = Series(*(part[mixed] for part in stack)), 0 if zoom else 2
            shares = (1 / (1 + odds[mixed])).repeat(memories.shape[1] - first, axis=1)
            found = _likelihoods(some, np.tile(memories[mixed, first:], len(_ODDS)), shares)
            judged[:, mixed, 1:, first:] = found.reshape(2, len(mixed), len(_ODDS), -1)
            judged[0, :, 1:] -= _INDEPENDENT_PART_COST
        likelihoods, variances = judged.reshape(2, len(fits), -1)
        gains = np.fmax(likelihoods - independent, -np.inf)
        best = (gains >= gains.max(axis=1, keepdims=True) - TIE).argmax(axis=1)
        which_odds, which_memory = np.divmod(best, memories.shape[1])
        memory, odd = memories[fits, which_memory], odds[fits, which_odds - 1] * (which_odds > 0)
        step, ratio = step / 2, math.sqrt(ratio)
        memories = np.minimum(memory[:, None] + step * np.arange(-2, 3), longest)
        odds = odd[:, None] * ratio ** np.arange(-2, 3, 2)
    rho = stack.sign * np.exp(-np.exp(-memory))
    return np.array([gains[fits, best], rho, 1 / (1 + odd), variances[fits, best]]).T


def _likelihoods(stack: Series, memories: Floats, shares: Floats | None) -> Floats:
    """The restricted log likelihood and the variance, (2, fits, candidates).

    Without `shares`, all of the noise drifts.
    """
    columns = stack.columns.swapaxes(0, 1)[:, :, None]
    links = np.zeros((*memories.shape, columns.shape[-1]))  # to the row before
    np.exp(-np.exp(-memories)[..., None] * stack.gaps[:, None], out=links[..., 1:])
    if (stack.sign < 0).any():
        links[..., 1:] *= (stack.sign[:, None] ** stack.gaps)[:, None]
    before = np.concatenate([columns[..., :1], columns[..., :-1]], axis=-1)
    new = np.multiply(links, before, order="C")
    np.subtract(columns, new, out=new)
    if shares is None:
        pivots = 1 - links * links
        solved = new / pivots
    else:  # the candidates stand end to end in one system
        rest = 1 - shares[..., None]
        diagonal, beside = 1 + (2 * rest - 1) * links * links, -rest * links
        factors = lapack.dpttrf(diagonal.ravel(), beside.ravel()[1:], True, True)[:2]
        solved = lapack.dpttrs(*factors, new.reshape(len(new), -1).T)[0].T.reshape(new.shape)
        pivots = factors[0].reshape(links.shape)
    gram = new.transpose(1, 2, 0, 3) @ solved.transpose(1, 2, 3, 0)
    of_terms = np.linalg.slogdet(gram[..., :-1, :-1])[1]
    of_residuals, df = np.linalg.slogdet(gram)[1] - of_terms, new.shape[-1] - len(new) + 1
    deviance = np.log(pivots).sum(axis=-1) + of_terms + df * of_residuals
    return np.array([-deviance / 2, np.exp(of_residuals) / df])
