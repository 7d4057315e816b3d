"""What the two kernels share in one predictor: their interface, and exact distances."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.rounding import Exact, exact_sum
from fitline.solver.local.solve import Gram, Sums, Wanted

_POWER_OF_PAIR = {size: np.add.outer(np.arange(size), np.arange(size)) for size in (1, 2, 3)}


class Windows(Protocol):
    """The sites first:stop that matter to each query, and the kernel on them.

    `queries` picks among the windows, and broadcasts against the other arguments.
    """

    @property
    def first(self) -> Indices: ...

    @property
    def stop(self) -> Indices: ...

    def weigh(self, queries: Indices, base: Floats, offset: Floats | None) -> Floats:
        """The kernel at base + offset, up to a factor for each query."""

    def is_smooth(self, queries: Indices, low: Floats, high: Floats) -> Mask:
        """Whether a polynomial of degree 15 matches the kernel to rounding from low to high."""


class LineKernel(Protocol):
    """Queries are in ascending order."""

    @property
    def nbytes(self) -> int: ...

    def is_thin(self, query: Floats) -> Mask:
        """Whether even the nearest row is far from the query, by this kernel's measure."""

    def quick_sums(self, query: Floats, wanted: Wanted) -> Iterator[tuple[Indices | slice, Sums]]:
        """Sums with an absolute error, for the queries that save time by sharing work."""

    def direct_sums(self, query: Floats, wanted: Wanted) -> Iterator[tuple[Indices, Sums]]:
        """The same, one query at a time, for those on which few points bear."""

    def windows(self, query: Floats, nearest: Indices) -> Windows:
        """`nearest`, (degree + 1, m), holds each query's nearest sites, the farthest last."""


class NearestRows:
    """Finds the run of `count` sorted rows that is nearest a query."""

    def __init__(self, rows: Floats, count: int):
        self.rows, self.count = rows, min(count, len(rows))
        # The run moves on when the query passes halfway from its first row to the next one outside.
        # Rounding down makes the comparison with twice the query exact.
        turns = exact_sum(rows[: len(rows) - self.count], rows[self.count :])
        below = np.nextafter(turns.rounded, -np.inf, where=turns.error < 0, out=turns.rounded)
        self._turns: Floats = below

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self._turns.nbytes

    def starts(self, query: Floats) -> Indices:
        return self._turns.searchsorted(2 * query)

    def farthest(self, query: Floats) -> Floats:
        starts = self.starts(query)
        left, right = self.rows[starts], self.rows[starts + self.count - 1]
        return np.where(mirror(left, query).to(right) > 0, right, left)

    def distances(self, query: Floats) -> Floats:
        """To the farthest of them, to rounding."""
        starts = self.starts(query)
        return np.maximum(query - self.rows[starts], self.rows[starts + self.count - 1] - query)


def mirror(x: Floats, query: Floats) -> Exact:
    """The place as far from the query as x is, on its other side."""
    return exact_sum(2 * query, -x)


def nearest_sites(x: Floats, query: Floats, count: int, leave_out: bool) -> Indices:
    """The `count` sites nearest each query, (count, m), in order of distance."""
    right = x.searchsorted(query)
    left = right - 1
    right += leave_out
    nearest = np.empty((count, len(query)), np.intp)
    for rank in range(count):
        on_left, on_right = x.take(left, mode="clip"), x.take(right, mode="clip")
        goes_right = (left < 0) | ((right < len(x)) & (mirror(on_left, query).to(on_right) < 0))
        nearest[rank] = np.where(goes_right, right, left)
        right += goes_right
        left -= ~goes_right
    return nearest


def power_gram(power_sums: Floats, noise: Floats) -> Gram:
    """The Gram matrix of 1, u, u², ... from the weighted sums of the powers of u."""
    return Gram(power_sums.take(_POWER_OF_PAIR[len(noise)], axis=0), noise)


def centred_sums(
    totals: Floats,
    noise: Floats,
    y_noise: Floats,
    squared_noise: Floats | None,
    slope_unit: Floats | float | None,
) -> Sums:
    """From the sums of powers of the step from each query: plain, times y, and for the variance."""
    n_terms, n_powers = len(noise), 2 * len(noise) - 1
    at = np.zeros(noise.shape)
    at[0] = 1
    return Sums(
        gram=power_gram(totals, noise),
        moments=totals[n_powers : n_powers + n_terms],
        y_noise=y_noise,
        at=at,
        gradient=None if slope_unit is None else power_gradient(at, slope_unit),
        squared=None if squared_noise is None else power_gram(totals[-n_powers:], squared_noise),
    )


def powers(points: Floats, count: int, factor: Floats | float = 1.0) -> Floats:
    """1, u, u², ... times the factor, along a new first axis."""
    values = np.empty((count, *points.shape))
    values[0] = factor
    for power in range(1, count):
        np.multiply(values[power - 1], points, out=values[power])
    return values


def power_gradient(at: Floats, unit: Floats | float) -> Floats:
    """The derivatives, (1, t, m), of the powers `at` of u = x / unit."""
    gradient = np.zeros((1, *at.shape))
    gradient[0, 1:] = at[:-1] * np.arange(1, len(at))[:, None] / unit
    return gradient
