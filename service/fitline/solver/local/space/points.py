"""Distances between points, and compact groups of them. Columns are on the first axis."""

from collections.abc import Callable, Iterator

import numpy as np

from fitline.solver.arrays import Floats, Indices


def squared_distances(x: Floats, query: Floats, units: Floats) -> Floats:
    """(d, s) or (d, m, s), and (d, m), give (m, s)."""
    total, steps = np.empty((2, query.shape[1], x.shape[-1]))
    for column, unit in enumerate(units.tolist()):
        part = np.subtract(x[column], query[column, :, None], out=steps if column else total)
        part /= unit
        part *= part
        if column:
            total += part
    return np.asarray(total)


def middle(points: Floats) -> Floats:
    """(d, 1)"""
    centre: Floats = points.min(axis=1, keepdims=True) / 2 + points.max(axis=1, keepdims=True) / 2
    return centre


def halves(
    points: Floats, units: Floats, is_compact: Callable[[Indices, float], bool]
) -> Iterator[Indices]:
    """Halve the points across their longest side, until each group, with that side, is compact."""
    pending = [np.arange(points.shape[1])] if points.size else []
    while pending:
        members = pending.pop()
        if len(members) > 1:
            extents = np.ptp(points.take(members, axis=1), axis=1) / units
            if not is_compact(members, float(extents.max())):
                members = members[points[extents.argmax(), members].argsort()]
                pending += [members[: len(members) // 2], members[len(members) // 2 :]]
                continue
        yield members
