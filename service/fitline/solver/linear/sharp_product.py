"""A Gram matrix of mostly indicators times another matrix, with 20 more bits than float64 gives."""

from collections.abc import Sequence

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide

ROUNDER = 1.5 * 2.0**32  # leaves 20 bits of what lies within ±1


class SharpProduct:
    """With the terms brought to one size, the leading bits of each side multiply exactly."""

    def __init__(self, gram: Wide, diagonal: slice):
        """`diagonal` is the block of one category with itself."""
        own = np.r_[diagonal]
        self._diagonal, self._others = diagonal, np.delete(np.arange(len(gram.hi)), own)
        self._sizes = np.ldexp(1.0, np.frexp(np.sqrt(gram.hi.diagonal()))[1])
        others, sizes = self._others, self._sizes

        def parts(square: Floats) -> list[Floats]:
            return [
                square[others] / np.outer(sizes[others], sizes),
                square[diagonal][:, others] / np.outer(sizes[own], sizes[others]),
                square[own, own] / sizes[own] ** 2,
            ]

        hi, lo = map(parts, gram)
        self._top = [(part + ROUNDER) - ROUNDER for part in hi]
        self._end = [(h - t) + end for h, t, end in zip(hi, self._top, lo, strict=True)]

    def __call__(self, factor: Floats) -> Floats:
        right = np.multiply(factor, self._sizes[:, None], order="C")
        rounder = np.ldexp(ROUNDER, np.frexp(np.abs(right).max(axis=0))[1])
        leading = (right + rounder) - rounder
        product = self._times(self._end, right)
        product += self._times(self._top, right - leading)
        product += self._times(self._top, leading)
        return np.multiply(product, self._sizes[:, None], out=product)

    def _times(self, parts: Sequence[Floats], right: Floats) -> Floats:
        (rows, beside, entries), diagonal, product = parts, self._diagonal, np.empty(right.shape)
        product[self._others] = rows @ right
        np.multiply(entries[:, None], right[diagonal], out=product[diagonal])
        product[diagonal] += beside @ right[self._others]
        return product
