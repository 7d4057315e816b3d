"""Models among their points: as curves, or as predicted against actual."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fitline.plots.comparison import best_name, first_conflict, have_same_rows, on_one_clock
from fitline.plots.drawing import style
from fitline.plots.drawing.curves import curve_notes, curve_rulers, draw_trace
from fitline.plots.drawing.rulers import Ruler, number_ruler
from fitline.plots.drawing.sheet import Panel, named_caption, new_sheet, sample_notes
from fitline.plots.views import Arrangement, FitView, LevelsView
from fitline.text import number

Numbered = Sequence[tuple[int, FitView]]  # a model's number picks its colour


def draw_fits(views: Sequence[FitView], layout: Arrangement, width: int, note: str = "") -> Figure:
    share_axes = first_conflict(views) is None
    views = on_one_clock(views) if share_axes else views
    numbered = list(enumerate(views))
    groups = [numbered] if layout == "overlay" else [[pair] for pair in numbered]
    with new_sheet(len(groups), width) as sheet:
        for panel, group in zip(sheet.panels, groups, strict=True):
            first = group[0][1]
            scaled_for = views if share_axes else [first]
            panel.title = first.name if len(group) == 1 else None
            if first.trace:
                x, y = curve_rulers(scaled_for)
                _draw_curves(panel, group, x, y)
            else:
                x, y = _agreement_rulers(scaled_for)
                _draw_agreement(panel, group, x, y)
            panel.mark(x, y)
        sheet.notes += [note] * bool(note)
        sheet.notes += [*sample_notes(views), *curve_notes(views), *_unanswered_notes(views)]
        return sheet.finish()


def draw_levels(view: LevelsView, width: int) -> Figure:
    with new_sheet(1, width) as sheet:
        [panel], (x, y) = sheet.panels, curve_rulers(view.curves)
        panel.title = view.name
        _draw_curves(panel, list(enumerate(view.curves)), x, y)
        panel.mark(x, y)
        sheet.notes += [view.caption, *sample_notes([view]), *curve_notes(view.curves)]
        return sheet.finish()


def _draw_curves(panel: Panel, group: Numbered, x: Ruler, y: Ruler) -> None:
    first, is_alone = group[0][1], len(group) == 1
    share_rows = all(have_same_rows(first, view) for _, view in group[1:])
    for index, view in group[:1] if share_rows else group:
        own = () if share_rows else (style.COLOURS[index], style.MARKERS[index])
        look = style.dots(len(view.sample.y), *own)
        panel.plot("points", x.place(view.sample.x), y.place(view.sample.y), **look)
    for index, view in group:
        assert view.trace
        dashes = () if is_alone else style.DASHES[index]
        key = draw_trace(panel, view.trace, x, y, style.COLOURS[index], dashes)
        panel.keys.append((key, _label(view, is_alone)))
    _draw_held_out(panel, group, x, y)


def _draw_held_out(panel: Panel, group: Numbered, x: Ruler, y: Ruler) -> None:
    """Each true value hangs from its predictions by a thread."""
    tested = [(style.COLOURS[index], view.held_out) for index, view in group if view.held_out]
    if not tested:
        return
    at, actual = x.place(tested[0][1].x), y.place(tested[0][1].y)
    look = {"linestyle": "none", "markersize": 6.5 if len(at) <= 100 else 3.5, "zorder": 4}
    ring: dict[str, Any] = {**look, "marker": "o", "markerfacecolor": "white"}
    for colour, held_out in tested:
        predicted = y.place(held_out.predicted)
        panel.plot_uprights("misses", at, actual, predicted, color=style.MUTED, linewidth=0.7)
        panel.plot("predictions", at, predicted, color=colour, **ring)
    if np.isfinite(actual).any():
        tests = panel.plot("tests", at, actual, marker="X", color=style.INK, mew=0, **look)
        panel.keys.append((tests, "Test rows"))
    key = Line2D([], [], color=tested[0][0] if len(tested) == 1 else style.MUTED, **ring)
    panel.keys.append((key, "Predictions"))


def _agreement_rulers(views: Sequence[FitView]) -> tuple[Ruler, Ruler]:
    values = [heights for view in views for heights in view.point_heights]
    response = best_name([view.response for view in views])
    actual, predicted = f"Actual {response}", f"Predicted {response}"
    return number_ruler(actual, *values), number_ruler(predicted, *values)


def _draw_agreement(panel: Panel, group: Numbered, x: Ruler, y: Ruler) -> None:
    tests = None
    for index, view in group:
        colour, marker = style.COLOURS[index], style.MARKERS[index]
        look = style.dots(len(view.sample.y), colour, marker)
        points = panel.plot("points", x.place(view.sample.y), y.place(view.sample.fitted), **look)
        panel.keys.append((points, _label(view, len(group) == 1)))
        if view.held_out:
            at = x.place(view.held_out.y), y.place(view.held_out.predicted)
            look = {"marker": "X", "markersize": 8, "mec": style.INK, "mew": 0.8, "zorder": 4}
            fill = colour if len(group) > 1 else "white"
            tests = panel.plot("tests", *at, linestyle="none", color=fill, **look)
    if tests:
        panel.keys.append((tests, "Test rows"))
    ends = np.array([x.low, x.high])
    diagonal = panel.plot("diagonal", ends, ends, color=style.MUTED, linewidth=1)
    panel.keys.append((diagonal, "Perfect prediction"))


def _label(view: FitView, is_titled: bool) -> str:
    label = view.caption if is_titled else named_caption(view)
    if view.held_out and view.held_out.rmse is not None and math.isfinite(view.held_out.rmse):
        label += f"; test RMSE {number(view.held_out.rmse)}"
    return label


def _unanswered_notes(views: Sequence[FitView]) -> list[str]:
    notes = []
    for view in views:
        if view.trace is None and not np.isfinite(view.sample.fitted).all():
            notes.append("Rows with no fitted value are left out.")
        if view.held_out and not np.isfinite(view.held_out.predicted).all():
            notes.append("Some test rows have no prediction.")
    return notes
