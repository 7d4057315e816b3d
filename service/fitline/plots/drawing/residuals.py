"""Residuals against fitted values, and against the normal distribution."""

import numpy as np
from matplotlib.figure import Figure

from fitline.plots.drawing import style
from fitline.plots.drawing.rulers import number_ruler
from fitline.plots.drawing.sheet import named_caption, new_sheet, sample_notes
from fitline.plots.views import ResidualView

_QUARTILE = 0.6744897501960817  # of the standard normal distribution
_ROUNDING = 1e-13  # of y


def draw_residuals(view: ResidualView, width: int) -> Figure:
    sample = view.sample
    known = np.isfinite(sample.residuals) & np.isfinite(sample.fitted)
    fitted, quantiles = sample.fitted[known], sample.quantiles[known]
    residuals = sample.residuals[known]
    look = style.dots(len(fitted), style.COLOURS[0])
    guide = {"color": style.INK, "linewidth": 1}
    with new_sheet(2, width) as sheet:
        spread, normal = sheet.panels
        name = "Weighted residual" if view.is_weighted else "Residual"
        name += f", on the {view.link} scale" if view.link else ""
        y = number_ruler(name, residuals, np.zeros(1))
        heights = y.place(residuals)

        x = number_ruler(f"Fitted {view.response}", fitted)
        spread.title = "Residuals against fitted values"
        spread.plot("points", x.place(fitted), heights, **look)
        zero = spread.plot("zero", np.array([x.low, x.high]), y.place(np.zeros(2)), **guide)
        spread.keys.append((zero, "A good fit leaves no pattern"))
        spread.mark(x, y)

        x = number_ruler("Normal quantile", quantiles, np.array([-1.0, 1.0]))
        normal.title = "Normal Q-Q"
        normal.plot("points", quantiles, heights, **look)
        # Through the quartiles, as R's qqline, so that outliers do not tilt it.
        lower, upper = np.interp([-_QUARTILE, _QUARTILE], quantiles, heights)
        ends = np.array([x.low, x.high])
        line = (lower + upper) / 2 + ends * (upper - lower) / (2 * _QUARTILE)
        normal.keys.append((normal.plot("normal", ends, line, **guide), "Normal errors lie here"))
        normal.mark(x, y)

        sheet.notes.append(named_caption(view))
        sheet.notes += sample_notes([view])
        if not known.all():
            sheet.notes.append("Rows with no fitted value are left out.")
        if np.abs(sample.y[known] - fitted).max() <= _ROUNDING * np.abs(sample.y).max():
            sheet.notes.append("The fit is exact: any residuals are rounding error.")
        return sheet.finish()
