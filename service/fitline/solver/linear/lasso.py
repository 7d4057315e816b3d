"""The lasso, exactly: its path is straight between the alphas at which a term enters or leaves.

The path needs only the sums of products (Osborne et al., 2000; Efron et al., 2004), so the folds
of a cross-validation cost one pass over the rows between them.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from fitline.errors import InvalidInputError
from fitline.solver.arrays import Floats
from fitline.solver.linear.penalised import Margins, Moments, Penalised, Standardised

FOLDS = 5
_PER_DECADE = 33
_DEPENDENT = 1e-11  # the share of a term that the active ones must leave unexplained
_STEPS_PER_TERM = 20


def lasso(terms: Standardised, alpha: float | None, is_sorted: bool) -> tuple[Margins, Penalised]:
    """With None, the alpha of least error over five folds. It is in the problem's units."""
    n_rows = terms.problem.n_rows
    rows = [
        range(*ends) for ends in pairwise(np.linspace(0, n_rows, FOLDS + 1).astype(int).tolist())
    ]
    if is_sorted:  # runs of such rows are no fair test
        rows = [range(fold, n_rows, FOLDS) for fold in range(FOLDS)]
    folds = [terms.moments(part) for part in (rows if alpha is None else [range(n_rows)])]
    whole = Moments(np.sum([fold.sums for fold in folds], axis=0))
    units = np.outer(*[terms.scales(whole.margins)] * 2)
    products, candidates, errors = whole.about(whole.means) * units, None, None
    if alpha is None:
        decades = 3 if n_rows < 2 * terms.problem.n_terms else 6
        largest = float(np.abs(products[-1, :-1]).max()) or 1.0
        candidates = largest * np.logspace(-decades, 0, decades * _PER_DECADE + 1)
        errors = np.zeros(len(candidates))
        for fold in folds:
            rest = Moments(whole.sums - fold.sums)
            slopes = _path(rest.about(rest.means) * units, candidates)
            mixes = np.column_stack([-slopes, np.ones(len(slopes))])
            used = np.flatnonzero(mixes.any(axis=0))
            left_out = fold.only(used).about(rest.means[used]) * units[np.ix_(used, used)]
            squares = np.einsum("ij,ij->i", mixes[:, used] @ left_out, mixes[:, used])
            errors += np.maximum(squares, 0) * fold.sums[0, 0] / whole.sums[0, 0]
        alpha = float(candidates[::-1][errors[::-1].argmin()])
    slopes = _settled(products, _path(products, np.array([alpha]))[0], alpha)
    df_model = 1.0 + np.count_nonzero(slopes)
    return whole.margins, Penalised(slopes, alpha, df_model, candidates, errors)


def _path(products: Floats, alphas: Floats) -> Floats:
    """The slopes at each of the rising alphas, from the mean products of the terms and y."""
    gram, pulls, size = products[:-1, :-1], products[-1, :-1].copy(), len(products) - 1
    found, slopes = np.zeros((len(alphas), size)), np.zeros(size)
    alpha, active, left = float(np.abs(pulls).max()), _ActiveSet(gram), -1
    entering = int(np.abs(pulls).argmax())
    for _ in range(_STEPS_PER_TERM * (size + 1)):
        if alpha <= alphas[0]:
            return found
        if entering >= 0:
            active.add(entering, float(np.sign(pulls[entering])))
        direction, drift = active.direction()
        # How far alpha can fall before each other term pulls as hard, or an active one crosses 0.
        rising, falling = (alpha - pulls) / (1 - drift), (alpha + pulls) / (1 + drift)
        rising[drift > 1 - 1e-12], falling[drift < 1e-12 - 1] = np.inf, np.inf
        if left >= 0:  # it has just left on that side
            (rising if pulls[left] > 0 else falling)[left] = np.inf
        enters = np.where(active.is_closed, np.inf, np.maximum(np.minimum(rising, falling), 0))
        leaves = np.where(active.signs * direction < 0, np.abs(slopes / direction), np.inf)
        entering, left = int(enters.argmin()), int(leaves.argmin())
        step = min(enters[entering], leaves[left], alpha)
        passed = slice(alphas.searchsorted(alpha - step), alphas.searchsorted(alpha))
        found[passed] = slopes + np.outer(alpha - alphas[passed], direction)
        slopes += step * direction
        pulls -= step * drift
        alpha -= step
        if leaves[left] <= step:
            slopes[left], entering = 0.0, -1
            active.remove(left)
        else:
            left = -1
    raise InvalidInputError("The lasso does not settle on these data. Use ridge.", "/penalty")


class _ActiveSet:
    """The terms in use, with the inverse of their Gram matrix."""

    def __init__(self, gram: Floats):
        self._gram, self._terms, self._inverse = gram, np.empty(0, np.intp), np.empty((0, 0))
        self.signs = np.zeros(len(gram))
        self.is_closed = np.zeros(len(gram), bool)  # active, or spanned by the active

    def add(self, term: int, sign: float) -> None:
        shared, size = self._gram[term, self._terms], len(self._terms)
        overlap = self._inverse @ shared
        own = self._gram[term, term] - overlap @ shared
        self.is_closed[term] = True
        if own > _DEPENDENT * max(overlap @ overlap, 1):
            edge = np.append(-overlap, 1)
            inverse = np.outer(edge, edge / own)
            inverse[:size, :size] += self._inverse
            self._inverse, self._terms = inverse, np.append(self._terms, term)
            self.signs[term] = sign

    def remove(self, term: int) -> None:
        kept = self._terms != term
        edge, own = self._inverse[~kept][0][kept], self._inverse[~kept][0][~kept]
        self._inverse = self._inverse[kept][:, kept] - np.outer(edge, edge / own)
        self._terms, self.signs[term] = self._terms[kept], 0
        self.is_closed = self.signs != 0

    def direction(self) -> tuple[Floats, Floats]:
        """In which the slopes move as alpha falls, and each term's product with that."""
        direction = np.zeros(len(self._gram))
        direction[self._terms] = own = self._inverse @ self.signs[self._terms]
        is_sparse = 3 * len(own) < len(direction)
        return direction, own @ self._gram[self._terms] if is_sparse else self._gram @ direction


def _settled(products: Floats, slopes: Floats, alpha: float) -> Floats:
    """Solved afresh for the terms in use, free of the rounding that the path has gathered."""
    if len(used := np.flatnonzero(slopes)):
        target = products[-1, used] - alpha * np.sign(slopes[used])
        _, solved, failed = lapack.dposv(products[used][:, used], target)
        if not failed and (solved * slopes[used] > 0).all():
            slopes[used] = solved
    return slopes
