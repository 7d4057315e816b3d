"""A figure of one or more panels, each under its legend, with notes at the foot."""

import io
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fitline.plots.drawing import style
from fitline.plots.drawing.rulers import Ruler
from fitline.plots.views import EffectsView, ImageFormat, View
from fitline.solver.arrays import Floats
from fitline.text import plain, wrap

_PIXELS_PER_INCH = 96  # as CSS has it
_PNG_DENSITY = 2
_NARROWEST_PANEL = 300
_MARGIN_PIXELS = 90  # beside the axes, for ticks and a label
_LINE_PIXELS = 18


@dataclass
class Panel:
    axes: Axes
    width: float  # of the axes in pixels, roughly, as is `height`
    height: float
    title: str | None = None
    keys: list[tuple[Any, str]] = field(default_factory=list)  # the legend: artists and words

    def mark(self, x: Ruler, y: Ruler) -> None:
        x.mark(self.axes.xaxis, self.width, _characters(self.width))
        y.mark(self.axes.yaxis, self.height, _characters(self.height))

    def plot(self, part: str, x: Floats, y: Floats, **look: Any) -> Line2D:
        """`part` starts the ID of the SVG group, for whoever would restyle it."""
        figure_axes = self.axes.figure.axes
        gid = f"{part}-{figure_axes.index(self.axes)}-{len(self.axes.lines)}"
        return self.axes.plot(x, y, gid=gid, **look)[0]

    def plot_uprights(self, part: str, x: Floats, start: Floats, end: Floats, **look: Any) -> None:
        """A stroke from `start` to `end` at each x."""
        heights = np.column_stack([start, end, np.full(len(x), np.nan)])
        self.plot(part, x.repeat(3), heights.ravel(), **look)

    def add_legend(self) -> int:
        """Above the axes, where it hides no point. Returns its number of lines."""
        if not (self.keys or self.title):
            return 0
        title = wrap(plain(self.title, 120), _characters(self.width * 0.85)) if self.title else ""
        labels = [wrap(label, _characters(self.width - 40)) for _, label in self.keys]
        legend = self.axes.legend(
            [artist for artist, _ in self.keys],
            labels,
            title=title,
            title_fontproperties={"weight": "bold", "size": 11},
            alignment="left",
            loc="lower left",
            bbox_to_anchor=(0, 1 + 10 / self.height),
        )
        legend.set_gid(f"legend-{self.axes.figure.axes.index(self.axes)}")
        return sum(len(text.splitlines()) for text in (title, *labels))


class Sheet:
    def __init__(self, n_panels: int, width: int):
        most_columns = 2 if n_panels == 4 else 3
        columns = max(min(n_panels, most_columns, width // _NARROWEST_PANEL), 1)
        self._width, self._rows = width, math.ceil(n_panels / columns)
        across = width / columns - _MARGIN_PIXELS
        self._panel_height = max(across * (0.52 if columns == 1 else 0.9), 220)
        self._figure = _StyledFigure(layout="constrained")
        grid = self._figure.add_gridspec(self._rows, columns)
        self.panels = [
            Panel(
                self._figure.add_subplot(grid[divmod(index, columns)]), across, self._panel_height
            )
            for index in range(n_panels)
        ]
        self.notes: list[str] = []

    def finish(self) -> Figure:
        legend_lines = max(panel.add_legend() for panel in self.panels)
        notes = "\n".join(
            wrap(note, _characters(self._width)) for note in dict.fromkeys(self.notes)
        )
        if notes:
            self._figure.supxlabel(notes, x=10 / self._width, ha="left", size=8.5, c=style.MUTED)
        height = self._rows * (self._panel_height + 80 + legend_lines * _LINE_PIXELS)
        height += len(notes.splitlines()) * _LINE_PIXELS
        self._figure.set_size_inches(
            self._width / _PIXELS_PER_INCH, round(height) / _PIXELS_PER_INCH
        )
        return self._figure


@contextmanager
def _own_style() -> Iterator[None]:
    """Where no matplotlibrc on the machine has a say."""
    with matplotlib.rc_context(), np.errstate(all="ignore"):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(style.settings())
        yield


@contextmanager
def new_sheet(n_panels: int, width: int) -> Iterator[Sheet]:
    with _own_style():
        yield Sheet(n_panels, width)


class _StyledFigure(Figure):
    """Ticks and fonts are settled only when a figure is drawn, which its caller may do."""

    def draw(self, renderer: RendererBase) -> None:
        with _own_style():
            super().draw(renderer)


def render(figure: Figure, image_format: ImageFormat) -> bytes:
    image = io.BytesIO()
    unsigned = {"Date": None, "Creator": None} if image_format == "svg" else {"Software": None}
    with _own_style():
        dpi = _PIXELS_PER_INCH * _PNG_DENSITY
        figure.savefig(image, format=image_format, dpi=dpi, metadata=unsigned)
    return image.getvalue()


def named_caption(view: View | EffectsView) -> str:
    return f"{plain(view.name)}: {view.caption}" if view.name else view.caption


def sample_notes(views: Iterable[View]) -> list[str]:
    return [
        f"A sample of {len(view.sample.y):,} of the {view.n_used:,} rows is shown. It keeps the "
        "outliers, so they look commoner than they are."
        for view in views
        if view.is_sampled
    ][:1]


def _characters(pixels: float) -> int:
    return int(pixels / style.CHARACTER_PIXELS)
