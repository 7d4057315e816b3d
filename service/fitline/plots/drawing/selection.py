"""The leave-one-out error of each candidate, with the choice marked."""

import math

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter

from fitline.plots.drawing import style
from fitline.plots.drawing.rulers import Ruler, number_ruler
from fitline.plots.drawing.sheet import new_sheet
from fitline.plots.views import SelectionView
from fitline.solver.arrays import Floats
from fitline.text import amount, number

_ERROR = "Mean squared error"
_WIDE_RATIO = 8


def draw_selection(view: SelectionView, width: int) -> Figure:
    known = np.isfinite(view.loo_mse)
    candidates, errors = view.candidates[known], view.loo_mse[known]
    chosen = np.array([view.chosen], np.float64)
    with new_sheet(1, width) as sheet:
        log_x = view.parameter != "degree" and _is_wide(candidates)
        log_y = _is_wide(errors)
        if log_x:
            candidates, chosen = np.log10(candidates), np.log10(chosen)
        if log_y:
            errors = np.log10(errors)
        name = f"{view.parameter} ({view.unit})" if view.unit else view.parameter
        x, y = number_ruler(name, candidates, chosen), number_ruler(_ERROR, errors)

        [panel] = sheet.panels
        panel.title = view.name
        at, heights = x.place(candidates), y.place(errors)
        line = panel.plot("errors", at, heights, color=style.COLOURS[0], marker="o", markersize=4)
        height = np.interp(x.place(chosen), at, heights)
        look = {"marker": "o", "markersize": 12, "mfc": "none", "mew": 2, "linestyle": "none"}
        ring = panel.plot("chosen", x.place(chosen), height, color=style.COLOURS[1], **look)
        ring.set_clip_on(False)
        choice = f"Chosen: {view.parameter} = {amount(view.chosen, view.unit)}"
        panel.keys += [(line, "Error on rows left out"), (ring, choice)]
        panel.mark(x, y)
        if view.parameter == "degree":
            panel.axes.set_xticks(x.place(view.candidates))
            sheet.notes.append("The choice is the lowest degree whose error is close to the least.")
        if log_x:
            _mark_logarithms(panel.axes.xaxis, x, panel.width / 60)
        if log_y:
            _mark_logarithms(panel.axes.yaxis, y, panel.height / 30)
        if not known.all():
            sheet.notes.append("Candidates whose error is undefined are left out.")
        return sheet.finish()


def _is_wide(values: Floats) -> bool:
    return bool(0 < values.min() < values.max() / _WIDE_RATIO)


def _mark_logarithms(axis: Axis, ruler: Ruler, most_ticks: float) -> None:
    """matplotlib's own log scale labels with mathtext, and overflows on very large values."""
    decades = np.arange(math.floor(ruler.low), min(math.ceil(ruler.high), 308) + 1)
    for multiples in ([1, 2, 5], [1, 3], [1]):
        ticks = np.add.outer(decades, np.log10(multiples)).ravel()
        ticks = ticks[(ruler.low <= ticks) & (ticks <= ruler.high)]
        if len(ticks) <= most_ticks:
            break
    axis.set_major_locator(FixedLocator(ticks[:: math.ceil(len(ticks) / most_ticks)].tolist()))
    axis.set_major_formatter(FuncFormatter(lambda tick, _: number(np.power(10.0, tick), 1)))
    axis.set_label_text(f"{axis.get_label_text()}, log scale")
