"""Columns of few values, such as a level's, where the kernel barely reaches from one to the next.

The sums then say next to nothing of the terms in such a column, and their bound would fail. But
those terms are 0 at the query and at every site that counts, so the fit is the same without them.
"""

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.solve import Gram, Sums
from fitline.solver.local.space.monomials import Monomials

# Of the weight, at the sites with another value. The first costs the bound nothing. The second is
# for queries that have failed it with those terms in.
FAINT, NEARLY_FAINT = 1e-20, 3e-12
_GLIMPSE, _MOST_VALUES = 256, 64


class Discrete:
    """Of sites x (s, d)."""

    def __init__(self, x: Floats):
        glimpse = x[:: len(x) // _GLIMPSE + 1]
        few = (at for at, own in enumerate(glimpse.T) if len(np.unique(own)) <= _MOST_VALUES)
        values = {column: np.unique(x[:, column]) for column in few}
        self._values = {at: own for at, own in values.items() if 1 < len(own) <= len(x) / 2}
        self.gaps, self.is_pair = np.zeros(x.shape[1]), np.zeros(x.shape[1], bool)  # 0 for others
        for column, own in self._values.items():
            self.gaps[column], self.is_pair[column] = np.diff(own).min(), len(own) == 2

    def hold(self, query: Floats) -> Mask:
        """Which columns are such, with each of the queries (d, m) at one of their values."""
        held = np.zeros(len(query), bool)
        for column, own in self._values.items():
            held[column] = (
                own.take(own.searchsorted(query[column]), mode="clip") == query[column]
            ).all()
        return held


def alike_in(values: Floats) -> list[Indices]:
    """The queries, in groups that agree in all of these (k, m) columns."""
    order = np.lexsort(values)
    return np.split(order, np.flatnonzero(np.diff(values[:, order]).any(axis=0)) + 1)


def without_idle_terms(
    sums: Sums, basis: Monomials, steps: Floats, is_pair: Mask, largest: Floats, faint: float
) -> Sums:
    """`steps` (d,) is the least distance from a value that all the queries share to another, or 0.

    Sites with another value count as noise if they are faint, by `largest`, which bounds the terms
    and y. The powers of a column that `is_pair` of values follow from the column itself.
    """
    columns = np.flatnonzero(steps)
    matrix = sums.gram.matrix  # after the constant come the columns themselves
    beyond = matrix[columns + 1, columns + 1] / steps[columns, None] ** 2
    is_faint = beyond < faint * matrix[0, 0]
    powers = basis.exponents()
    is_dropped = powers[columns].T @ is_faint > 0
    is_dropped[(powers[is_pair] > 1).any(axis=0)] = True
    added = np.square(largest)[:, None] * (beyond * is_faint).sum(axis=0)
    if is_pair[columns].all():  # the sums then tell what the faint sites add to these terms
        shared = np.abs(matrix[columns + 1][:, columns + 1]) * is_faint / steps[columns, None]
        added[columns + 1] = shared.sum(axis=1) * steps[columns, None]

    def apart(gram: Gram) -> Gram:
        kept = np.where(
            is_dropped | is_dropped[:, None], np.eye(len(basis))[..., None], gram.matrix
        )
        return Gram(kept, np.where(is_dropped, 0, np.sqrt(gram.noise**2 + added[:-1])))

    return sums._replace(
        gram=apart(sums.gram),
        moments=np.where(is_dropped, 0, sums.moments),
        at=np.where(is_dropped, 0, sums.at),
        y_noise=np.sqrt(sums.y_noise**2 + added[-1]),
        squared=sums.squared and apart(sums.squared),
    )
