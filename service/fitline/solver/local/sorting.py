"""The rows in order of x, found once for every fit that is made to them."""

from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices


class Sorting(NamedTuple):
    x: Floats  # (n, d) as given
    order: Indices
    distinct: Floats  # (s, d) ascending: the x of each site
    rows_at_site: Indices
    site_of_row: Indices

    @classmethod
    def of(cls, x: Floats) -> "Sorting":
        order = np.arange(len(x)) if (x[1:, 0] >= x[:-1, 0]).all() else np.argsort(x[:, 0])
        ordered = x.take(order, axis=0)
        if x.shape[1] > 1 and (ordered[1:, 0] == ordered[:-1, 0]).any():
            order = np.lexsort(x.T[::-1])
            ordered = x.take(order, axis=0)
        starts = np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)))
        counts, site_of_row = np.diff(starts, append=len(x)), np.empty(len(x), np.intp)
        if len(starts) == len(x):
            site_of_row[order] = starts
            return cls(x, order, ordered, counts, site_of_row)
        site_of_row[order] = np.arange(len(starts)).repeat(counts)
        return cls(x, order, ordered[starts], counts, site_of_row)

    @property
    def has_ties(self) -> bool:
        return len(self.distinct) < len(self.x)
