"""What each column does to the prediction, with the others held at typical values."""

import numpy as np
from matplotlib.figure import Figure

from fitline.plots.drawing import style
from fitline.plots.drawing.curves import curve_rulers, draw_trace
from fitline.plots.drawing.rulers import Ruler, number_ruler
from fitline.plots.drawing.sheet import Panel, named_caption, new_sheet
from fitline.plots.views import EffectsView, FitView, LevelEffect
from fitline.text import plain


def draw_effects(view: EffectsView, width: int) -> Figure:
    curves = [effect.trace if isinstance(effect, FitView) else effect for effect in view.panels]
    y = number_ruler(
        view.response, *(edge for c in curves if c for edge in (c.y, c.lower, c.upper))
    )
    with new_sheet(len(view.panels), width) as sheet:
        sheet.notes.append(named_caption(view))
        band = f" Shading and bars: {100 * view.level:.10g}% confidence." if view.level else ""
        sheet.notes.append(
            f"The other columns are at their means, or their commonest levels.{band}"
        )
        for panel, effect in zip(sheet.panels, view.panels, strict=True):
            if isinstance(effect, LevelEffect):
                _draw_levels(panel, effect, y)
                if effect.n_levels > len(effect.levels):
                    sheet.notes.append(
                        f"{plain(effect.name)} has {effect.n_levels:,} levels. The first are shown."
                    )
            elif effect.trace:
                x = curve_rulers([effect])[0]
                draw_trace(panel, effect.trace, x, y, style.COLOURS[0], ())
                panel.mark(x, y)
        if view.n_columns > len(view.panels):
            sheet.notes.append(
                f"These are the first {len(view.panels)} of {view.n_columns:,} columns."
            )
        return sheet.finish()


def _draw_levels(panel: Panel, effect: LevelEffect, y: Ruler) -> None:
    at, colour = np.arange(float(len(effect.levels))), style.COLOURS[0]
    lower, upper = y.place(effect.lower), y.place(effect.upper)
    panel.plot_uprights("bars", at, lower, upper, color=colour, linewidth=1.5)
    panel.plot(
        "levels", at, y.place(effect.y), color=colour, linestyle="none", marker="o", markersize=5
    )
    panel.mark(Ruler(effect.name, "", -0.6, len(at) - 0.4), y)
    names = [plain(level, 16) for level in effect.levels]
    is_crowded = (max(map(len, names)) + 1) * len(names) * style.CHARACTER_PIXELS > panel.width
    panel.axes.set_xticks(at, names, rotation=90 * is_crowded, size=9 if len(at) <= 15 else 6)
