"""The zones and the periods that a frame's column of times may declare."""

import numpy as np

from fitline.solver.arrays import Floats
from fitline.tables.cells.spelling import MONTH_NAMES

# Each of pandas' periods: its unit, its length in those, and how many before 1970 its count starts.
_PERIODS = {name: (name, 1, 0) for name in ("Y", "M", "D", "h", "s", "ms", "us")}
_PERIODS |= {"H": ("h", 1, 0), "min": ("m", 1, 0), "T": ("m", 1, 0), "S": ("s", 1, 0)}
for _early, _end in enumerate(reversed(MONTH_NAMES.upper().split())):
    _PERIODS |= {f"{name}-{_end[:3]}": ("M", 3 if name == "Q" else 12, _early) for name in "QYA"}
for _early, _end in enumerate(("SAT", "FRI", "THU", "WED", "TUE", "MON", "SUN"), 4):
    _PERIODS[f"W-{_end}"] = "D", 7, _early


def is_utc(zone: object) -> bool:
    return str(zone).removeprefix("Etc/") in ("UTC", "GMT", "+00:00", "tzutc()")


def period_starts(ordinals: Floats, frequency: str) -> np.ndarray | None:
    """When pandas' periods begin, if they count calendar units from 1970."""
    if frequency not in _PERIODS:
        return None
    unit, length, early = _PERIODS[frequency]
    return (ordinals * length - early).astype(f"M8[{unit}]").astype("M8[us]")
