"""From a model's values to positions on an axis.

matplotlib overflows near the ends of float64, and cannot tell 1e15 from 1e15 + 1. So such values
are shifted and scaled first, and the axis's label says how.
"""

import math
from dataclasses import dataclass
from datetime import UTC

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from fitline.solver.arrays import Floats
from fitline.tables.columns import MICROSECONDS_IN_DAY, iso_text
from fitline.text import number, plain

_PADDING = 0.04
_FAR = 1000  # ranges beyond the limits, past which a line leaves the plot as good as upright
_CALENDAR = -719_000, 2_932_000  # days from 1970 to within the years 1 and 9999
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Ruler:
    name: str
    remark: str  # on the shift and the scale
    low: float  # positions, as is `high`
    high: float
    offset: float = 0.0
    unit: float = 1.0
    is_calendar: bool = False

    def place(self, values: Floats | float) -> Floats:
        positions = (np.asarray(values, np.float64) - self.offset) / self.unit
        reach = _FAR * (self.high - self.low)
        return np.clip(positions, self.low - reach, self.high + reach)

    def mark(self, axis: Axis, pixels: float, characters: int) -> None:
        """Set the limits, ticks and label of an axis that is about `pixels` long."""
        is_level = axis is axis.axes.xaxis
        (axis.axes.set_xlim if is_level else axis.axes.set_ylim)(self.low, self.high)
        has_long_ticks = self.high - self.low < 0.1 or max(-self.low, self.high) >= 1e4
        room = (75 if has_long_ticks or self.is_calendar else 48) if is_level else 36
        count = int(np.clip(pixels / room, 3, 9))
        if self.is_calendar:
            locator = dates.AutoDateLocator(UTC, 3, count + 2)  # type: ignore[no-untyped-call]
            axis.set_major_locator(locator)
            formatter = dates.ConciseDateFormatter(locator, UTC)  # type: ignore[no-untyped-call]
            axis.set_major_formatter(formatter)
        else:
            axis.set_major_locator(MaxNLocator(count, min_n_ticks=3, steps=[1, 2, 5, 10]))
        axis.set_label_text(plain(self.name, max(characters - len(self.remark), 12)) + self.remark)


def extent(*arrays: Floats) -> tuple[float, float]:
    values = np.concatenate(arrays)
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)


def number_ruler(name: str, *arrays: Floats) -> Ruler:
    """One that holds every finite value."""
    low, high = extent(*arrays)
    size, offset, remark = max(-low, high), 0.0, ""
    if high - low <= 4 * math.ulp(size):  # constant, to rounding
        room = size / 10 or 1.0
        low, high = max(low - room, -np.finfo(float).max), min(high + room, np.finfo(float).max)
    elif high - low < 1e-5 * size:
        offset = round(low, -math.floor(math.log10(high - low)) - 1)
        remark = f" {'+' if offset < 0 else '−'} {repr(abs(offset)).removesuffix('.0')}"
    unit, scale_remark = _power_of_ten(max(offset - low, high - offset))
    low, high = (low - offset) / unit, (high - offset) / unit
    padding = _PADDING * (high - low)
    return Ruler(name, remark + scale_remark, low - padding, high + padding, offset, unit)


def time_ruler(name: str, origin: int, *arrays: Floats) -> Ruler:
    """For days from `origin`. It shows dates wherever matplotlib's calendar can."""
    low, high = extent(*arrays)
    start, padding = origin / MICROSECONDS_IN_DAY, _PADDING * (high - low)
    first, last = start + low - padding, start + high + padding
    is_brief = (high - low) * _SECONDS_PER_DAY < 5
    if not is_brief and _CALENDAR[0] < first and last < _CALENDAR[1]:
        remark = " (UTC)" if high - low < 7 else ""
        return Ruler(name, remark, first, last, -start, is_calendar=True)
    word, unit = ("seconds", 1 / _SECONDS_PER_DAY) if is_brief else ("days", 1.0)
    padding = padding or unit
    remark = f" ({word} from {iso_text(origin)})"
    return Ruler(name, remark, (low - padding) / unit, (high + padding) / unit, unit=unit)


def _power_of_ten(size: float) -> tuple[float, str]:
    """A unit in which values of this size have few digits, and the words for it."""
    if 1e-3 <= size < 1e7 or not size:
        return 1.0, ""
    exponent = max(3 * math.floor(math.log10(size) / 3), -321)
    return 10.0**exponent, f" (in units of {number(10.0**exponent)})"
