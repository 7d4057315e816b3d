"""Colours, fonts and sizes."""

from functools import cache
from typing import Any

from matplotlib import font_manager

INK = "#1c2430"
MUTED = "#566170"
POINTS = "#6f7b8a"
# Okabe and Ito's colours for colour-blind readers. Dashes and markers repeat the distinction.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
DASHES = (), (5, 1.5), (6, 1.5, 1.5, 1.5), (2.5, 1.2), (9, 2), (5, 1.2, 1, 1.2, 1, 1.2)
MARKERS = "o", "s", "^", "D", "v", "P"

CHARACTER_PIXELS = 6.6  # a generous mean width, for wrapping

_LATIN_FONTS = "Arial", "Liberation Sans"  # of equal widths, so an SVG fits with either
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
    "PingFang SC",
    "Hiragino Sans",
    "Apple SD Gothic Neo",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
)


@cache
def settings() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    fonts = [name for name in (*_LATIN_FONTS, "DejaVu Sans", *_CJK_FONTS) if name in installed]
    return {
        "text.parse_math": False,  # $a_1$ is a name
        "svg.fonttype": "none",  # text stays text, in the reader's fonts
        "svg.hashsalt": "fitline",  # the same model gives the same bytes
        "font.family": [*fonts, "sans-serif"],
        "font.sans-serif": ["Arial", "Helvetica", "DejaVu Sans"],
        "font.size": 10,
        "text.color": INK,
        "axes.labelcolor": INK,
        "axes.labelpad": 6,
        "axes.edgecolor": "#aab2bd",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-99, 99),
        "grid.color": "#eceff3",
        "xtick.color": "#aab2bd",
        "ytick.color": "#aab2bd",
        "xtick.labelcolor": MUTED,
        "ytick.labelcolor": MUTED,
        "xtick.labelsize": 9,
        "ytick.labelsize": 9,
        "legend.frameon": False,
        "legend.fontsize": 9.5,
        "legend.borderpad": 0,
        "legend.borderaxespad": 0,
        "legend.labelspacing": 0.4,
        "legend.handlelength": 2.4,
        "figure.constrained_layout.w_pad": 0.1,
        "figure.constrained_layout.h_pad": 0.12,
        "agg.path.chunksize": 2000,  # a very rough curve overflows the renderer in one piece
    }


def dots(count: int, colour: str = POINTS, marker: str = "o") -> dict[str, Any]:
    """Arguments of `plot` for a scatter: the more points, the smaller and fainter."""
    size, alpha = (5.5, 0.9) if count <= 60 else (4, 0.65) if count <= 800 else (2.4, 0.4)
    return {
        "linestyle": "none",
        "marker": marker,
        "markersize": size,
        "markeredgewidth": 0,
        "color": colour,
        "alpha": alpha,
    }
