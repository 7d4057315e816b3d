"""Reading a column of durations, in days."""

import numpy as np

from fitline.solver.arrays import Floats
from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.shapes import Block, read_by_shape
from fitline.tables.cells.spelling import DURATION

_DAY = 86_400
_LATE_TO_EARLY = 20 / 24


def read_durations(cells: Cells, date_format: str | None) -> Floats:
    if cells.values is not None and cells.values.dtype.kind == "m":
        return np.asarray(cells.values / np.timedelta64(1, "D"))
    seconds = np.full(len(cells), np.nan)
    in_doubt = np.zeros(len(cells), bool)

    def read(block: Block) -> None:
        is_short = not block.found["seconds"]
        in_minutes = is_short and bool(block.found["fraction"] or date_format == "%M:%S")
        in_doubt[block.rows] = is_short and not in_minutes and date_format != "%H:%M"
        seconds[block.rows] = _seconds(block, 60 if in_minutes else 3600)

    read_by_shape(cells.texts, DURATION, read)
    if np.isnan(seconds).any() and (bad := np.isnan(seconds) & ~cells.missing).any():
        raise BadCellsError(bad, "is not a duration", "Write it as 1:30:00, like the others.")
    if in_doubt.any():
        raise BadCellsError(
            in_doubt,
            "has two readings, hours and minutes or minutes and seconds",
            "Set `date_format` to %H:%M or %M:%S. To a time of day, add its date.",
        )
    return np.asarray(seconds / _DAY)


def refuse_midnight(days: Floats) -> None:
    """A clock that runs on past 23:59:59 is no duration: its next day would come first."""
    steps = np.diff(days, prepend=days[0])
    restarts = steps < -_LATE_TO_EARLY
    if restarts.any() and np.nanmax(days) < 1 and not (steps[~restarts] < 0).any():
        raise BadCellsError(
            restarts,
            "looks like a time of day that has passed midnight",
            "Add the dates, or count the hours on, as in 25:30:00.",
        )


def _seconds(block: Block, first_unit: int) -> Floats:
    """A part that is absent has an empty span, which reads as 0."""
    found = block.found
    days, first, second, third = (
        block.field(*found.span(part)).astype(np.float64)
        for part in ("days", "hours", "minutes", "seconds")
    )
    clock = first * first_unit + second * (first_unit // 60) + third
    clock += block.microseconds(*found.span("fraction")) / 1e6
    sign = -1 if found["sign"] else 1
    # Python writes an hour ago as "-1 day, 23:00:00".
    total = sign * days * _DAY + clock if found["days"] else sign * clock
    return np.where((second < 60) & (third < 60), total, np.nan)
