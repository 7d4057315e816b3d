"""The products of a design's rows with the rows before them, without its indicator columns.

The rows go in short runs. Within a run each two rows meet, and add to the cell of their levels.
Between runs the decay has a factor for each side, so a run counts as one dense row.
"""

import math
from typing import Any

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.linear.levels import Levels
from fitline.solver.noise.drift import carry

_LONGEST_RUN = 128


def earlier_products(
    levels: Levels, rows: slice | Indices, ratios: Floats, links: Floats, before: Floats
) -> tuple[Floats, Floats]:
    """Each row, times its ratio, by the decayed sum of those before it; and that sum at the end.

    `before` is that sum at the start. Some products are transposed, so add the result's transpose.
    """
    terms, values = levels.entries(rows)
    size, n_dense = len(before), len(levels.dense)
    # The length at which the pairs within runs cost as much as the dense rows.
    length = math.sqrt(size * (6 + size / 45)) / len(levels.levels)
    length = min(max(round(length), 2), _LONGEST_RUN)
    terms, values = _in_runs(terms, length, 0), _in_runs(values * ratios, length, 0)
    links = _in_runs(links, length, 1)

    products, after = _between_runs(terms, values, links, before)
    numbers, marked, marks = values[:n_dense], terms[n_dense:], values[n_dense:]
    earlier, later = np.zeros((2, *numbers.shape))
    for at in range(1, length):
        earlier[:, at] = (earlier[:, at - 1] + numbers[:, at - 1]) * links[at]
        later[:, -at - 1] = (later[:, -at] + numbers[:, -at]) * links[-at]
    among_numbers = numbers.reshape(n_dense, -1) @ earlier.reshape(n_dense, -1).T
    products[np.ix_(levels.dense, levels.dense)] += among_numbers
    for term, around in zip(levels.dense, earlier + later, strict=True):
        products[term] += np.bincount(marked.ravel(), (marks * around).ravel(), size)

    decayed, starts = marks, marked * size
    for lag in range(1, length):
        decayed = decayed[:, :-1] * links[lag:]
        cells = starts[:, None, lag:] + marked[:, :-lag]
        np.add.at(products.reshape(-1), cells.ravel(), (marks[:, None, lag:] * decayed).ravel())
    return products, after


def _between_runs(
    terms: Indices, values: Floats, links: Floats, before: Floats
) -> tuple[Floats, Floats]:
    size, n_runs = len(before), links.shape[1]
    from_start, to_end = links.cumprod(axis=0), np.ones(links.shape)
    to_end[:-1] = links[:0:-1].cumprod(axis=0)[::-1]
    cells = (terms * n_runs + np.arange(n_runs)).ravel()
    pulls, pushes = (
        np.bincount(cells, (values * decay).ravel(), size * n_runs).reshape(size, n_runs)
        for decay in (from_start, to_end)
    )
    sums = carry(np.asarray(pushes, np.float64), from_start[-1], before)
    return pulls @ np.column_stack([before, sums[:, :-1]]).T, sums[:, -1]


def _in_runs(values: Any, length: int, filler: int) -> Any:
    """From (…, m) to (…, length, runs)."""
    padding = np.full((*values.shape[:-1], -values.shape[-1] % length), filler, values.dtype)
    return np.append(values, padding, axis=-1).reshape(*values.shape[:-1], -1, length).mT.copy()
