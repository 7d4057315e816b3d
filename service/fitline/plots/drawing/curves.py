"""A traced curve with its band: the room that it needs, its strokes, and what they mean."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist

from fitline.plots.comparison import best_name
from fitline.plots.drawing.rulers import Ruler, extent, number_ruler, time_ruler
from fitline.plots.drawing.sheet import Panel
from fitline.plots.views import FitView, Trace
from fitline.solver.arrays import Floats, Mask

_HEADROOM = 0.3  # of the points' range: a wild curve may not squash them by taking more


def curve_rulers(views: Sequence[FitView]) -> tuple[Ruler, Ruler]:
    traces = [view.trace for view in views if view.trace]
    name, origin = best_name([view.predictor for view in views]), views[0].origin
    across = [trace.x for trace in traces]
    x = number_ruler(name, *across) if origin is None else time_ruler(name, origin, *across)
    return x, number_ruler(best_name([view.response for view in views]), _heights(views))


def draw_trace(
    panel: Panel, trace: Trace, x: Ruler, y: Ruler, colour: str, dashes: Sequence[float]
) -> tuple[Artist, ...]:
    """Returns the artists that stand for it in a legend."""
    at, height = x.place(trace.x), y.place(trace.y)
    key: list[Artist] = []
    if _has_band(trace):
        edges = y.place(trace.lower), y.place(trace.upper)
        gid = f"band-{colour[1:]}"
        key.append(panel.axes.fill_between(at, *edges, fc=colour, alpha=0.16, lw=0, gid=gid))
    firm = np.where(trace.unsupported, np.nan, height)
    width = 2.0 if len(at) < 2500 else 0.9
    look = {"color": colour, "zorder": 3}
    key.append(panel.plot("curve", at, firm, linewidth=width, dashes=dashes, **look))
    if trace.unsupported.any():
        loose = np.where(trace.unsupported | _has_neighbour(trace.unsupported), height, np.nan)
        panel.plot("unsupported", at, loose, linewidth=1.3, linestyle=":", **look)
    known = ~np.isnan(height)
    if (alone := known & ~_has_neighbour(known)).any():  # a line needs two points
        panel.plot("lone", at[alone], height[alone], linestyle="none", marker=".", **look)
    return tuple(key)


def curve_notes(views: Sequence[FitView]) -> list[str]:
    traced = [(view, view.trace) for view in views if view.trace]
    notes = []
    if levels := sorted({view.level for view, trace in traced if _has_band(trace)}):
        percents = " or ".join(f"{100 * level:.10g}%" for level in levels)
        notes.append(f"Shaded: the {percents} confidence band of the curve.")
    for view, trace in traced:
        if (trace.unsupported & ~np.isnan(trace.y)).any():
            notes.append("Dotted: outside the training range, or where too few rows support it.")
        if np.isnan(trace.y).any():
            notes.append("The curve is left out where the model has no answer.")
        if not trace.is_resolved:
            notes.append("The curve has finer detail than this plot can show.")
        low, high = extent(_heights([view]))
        if ((trace.y < low) | (trace.y > high)).any():
            notes.append("The curve strays far from the points, and may leave the plot.")
    return notes


def _heights(views: Sequence[FitView]) -> Floats:
    """The values of y that must be in sight."""
    points: list[Floats] = []
    curves: list[Floats] = []
    for view in views:
        points += view.point_heights
        if trace := view.trace:
            curves += [trace.y, trace.lower, trace.upper]
            points += [] if len(view.sample.y) else [trace.y]
    low, high = extent(*points)
    room = _HEADROOM * high - _HEADROOM * low + 1e-9 * abs(high) * (low == high)
    return np.concatenate([[low, high], np.clip(np.concatenate(curves), low - room, high + room)])


def _has_band(trace: Trace) -> bool:
    return bool((trace.upper > trace.lower).any())


def _has_neighbour(marked: Mask) -> Mask:
    padded = np.pad(marked, 1)
    return padded[:-2] | padded[2:]
