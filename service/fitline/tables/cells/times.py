"""Reading a column of dates and times, whose order of day and month the column settles."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np

from fitline.solver.arrays import Mask
from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.date_formats import fitting_formats, parse_with_format
from fitline.tables.cells.format_shapes import read_shapes_of_format
from fitline.tables.cells.moments import has_open_order, instants
from fitline.tables.cells.number_dates import are_dates
from fitline.tables.cells.shapes import Block, read_by_shape
from fitline.tables.cells.spelling import ISO_START, MOMENT, is_number
from fitline.tables.cells.texts import ListTexts
from fitline.tables.columns import NO_TIME, Instants

_PLAIN_ISO = re.compile("2[0-9]{3}-[0-9]{2}-[0-9]{2}(?:T[0-9]{2}:[0-9]{2}(?::[0-9]{2})?Z?)?")
_OPEN_ORDER = "[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}.*"
_EARLIEST, _LATEST = np.datetime64(datetime.min), np.datetime64(datetime.max)
_CELLS_TRIED = 200  # against a format, before it is suggested


def read_times(cells: Cells, date_format: str | None) -> Instants:
    """The column is known to hold times, so a number such as 20240131 is a date."""
    values = cells.values
    if values is not None and values.dtype.kind == "M":
        days = values.astype("M8[D]") if values.dtype != "M8[us]" else None  # lest they overflow
        _refuse_other_years(values if days is None else days)
        return values.astype("M8[us]", copy=False)
    if len(cells) == 1 and not date_format and _PLAIN_ISO.fullmatch(text := cells.text(0)):
        with suppress(ValueError):  # for one row, the rest costs more than its prediction
            return np.array([text.removesuffix("Z")], "M8[us]")
    if values is not None:
        cells = Cells(ListTexts([text.removesuffix(".0") for text in cells.texts.tolist()]))
    if date_format is None:
        times, zoned = _read_known_forms(cells)
    else:
        times, zoned = _read_with_format(cells, date_format)

    if zoned.any() and (bare := ~zoned & ~np.isnat(times)).any():
        first_has_offset = zoned.argmax() < bare.argmax()
        raise BadCellsError(
            bare if first_has_offset else zoned,
            f"has {'no' if first_has_offset else 'an'} offset from UTC, unlike the first time",
            "Give every time an offset, or none.",
        )
    _refuse_other_years(times)
    if cells.stored_rows is not None:
        _refuse_half_converted(times, cells)
    return times


def _refuse_half_converted(times: Instants, cells: Cells) -> None:
    """A spreadsheet that expects the other order swaps what it can, and leaves the rest as text."""
    is_written = ~np.isnat(times) & ~cells.stored
    if not is_written.any() or not cells.texts.matches(_OPEN_ORDER)[is_written].all():
        return
    months, is_stored = times.astype("M8[M]"), ~np.isnat(times) & cells.stored
    days = (times.astype("M8[D]") - months).astype(np.int64) + 1
    could_swap = is_stored & (days != months.astype(np.int64) % 12 + 1)
    if could_swap.any() and days[is_stored].max() <= 12 < days[is_written].min():
        raise BadCellsError(
            could_swap,
            "may have its day and month swapped: it is a true date, while those with a day above "
            "12 are text",
            "Import the column into the spreadsheet again, with the right order of day and month. "
            "If these dates are right, make true dates of the others too.",
        )


def _refuse_other_years(times: Instants) -> None:
    earliest, latest = (
        np.array(t).astype(times.dtype).view(np.int64) for t in (_EARLIEST, _LATEST)
    )
    ticks = times.view(np.int64)
    if (ticks.min() < earliest or ticks.max() > latest) and (
        outside := ((ticks < earliest) | (ticks > latest)) & (ticks != NO_TIME)
    ).any():
        raise BadCellsError(outside, "is outside the years 1 to 9999", "Correct the cell.")


def _read_with_format(cells: Cells, date_format: str) -> tuple[Instants, Mask]:
    times = read_shapes_of_format(cells.texts, date_format)
    zoned = ~np.isnat(times) & ("%z" in date_format)
    if not len(left := np.flatnonzero(np.isnat(times))) and not cells.stored.any():
        return times, zoned
    texts, codes = cells.texts.take(left).distinct()
    moments = [parse_with_format(text, date_format) for text in texts]
    offsets = [moment and moment.utcoffset() for moment in moments]
    local = np.array([moment and moment.replace(tzinfo=None) for moment in moments], "M8[us]")
    times[left] = (local - np.array([offset or 0 for offset in offsets], "m8[us]"))[codes]
    zoned[left] = np.array([offset is not None for offset in offsets], bool)[codes]

    # The format is not meant for dates that the file stores as dates, nor for a second column
    # that is in ISO 8601 throughout.
    iso = cells.texts.matches(ISO_START)
    if not np.isnat(times[~cells.stored]).all():
        iso = iso & cells.stored
    if (bad := np.isnat(times) & ~cells.missing & ~iso).any():
        raise BadCellsError(bad, "does not fit `date_format`", "Correct the cell or the format.")
    if not iso.any():
        return times, zoned
    iso_times, iso_zoned = _read_known_forms(cells.blank(~iso))
    return np.where(iso, iso_times, times), np.where(iso, iso_zoned, zoned)


def _read_known_forms(cells: Cells) -> tuple[Instants, Mask]:
    """The instants, and which of them came with an offset."""
    day_first, zoned, open_blocks = _read_day_first(cells)
    signs = set("".join(block.found["day"] for block in open_blocks)) - set("0 ")
    not_day_first = cells.present_among(np.isnat(day_first))
    if signs <= {"."} and not not_day_first.any():  # nobody writes 01.02.2024 for January
        return day_first, zoned

    month_first = day_first.copy()
    for block in open_blocks:
        month_first.view(np.int64)[block.rows] = instants(block, month_first=True)
    not_month_first = np.isnat(month_first) & (not_day_first | ~np.isnat(day_first))
    if (bad := not_day_first & not_month_first).any():
        formats = fitting_formats(cells.texts.take(np.flatnonzero(bad)[:_CELLS_TRIED]).tolist())
        raise BadCellsError(
            bad,
            "is not a date that can be read safely, in a column of times",
            "Write it as 2024-01-31 or 2024-01-31T09:30+01:00, with a year of four digits, or "
            f"set `date_format`{' to ' * bool(formats)}{' or '.join(formats)}.",
        )
    if not_day_first.any() and not_month_first.any():
        raise BadCellsError(
            min(not_day_first, not_month_first, key=np.count_nonzero),
            "has its day and month in another order than other cells of the column",
            "Write every date the same way, best as 2024-01-31.",
        )
    differs = day_first.view(np.int64) != month_first.view(np.int64)
    if differs.any() and not not_day_first.any() and not not_month_first.any():
        formats = fitting_formats([cells.text(int(differs.argmax()))])
        raise BadCellsError(
            differs,
            "has two readings, day first and month first, and no cell of the column settles which",
            f"Set `date_format` to {' or '.join(formats) or 'their format, such as %d/%m/%Y'}.",
        )
    return (month_first if not_day_first.any() else day_first), zoned


def _read_day_first(cells: Cells) -> tuple[Instants, Mask, list[Block]]:
    """Also gives the dates whose order is open."""
    ticks = np.full(len(cells), NO_TIME)
    zoned = np.zeros(len(cells), bool)
    open_blocks = []

    def read(block: Block) -> None:
        # A longer number could be seconds since 1970, so its whole column must look like dates.
        is_short = len(block.shape) <= len("YYYYMMDD")
        if is_short or not is_number(block.shape) or are_dates(cells.written_sample, compact=True):
            moment = block.found
            ticks[block.rows] = instants(block, month_first=False)
            if moment["zone"]:
                zoned[block.rows] = True
            if has_open_order(moment):
                open_blocks.append(block)

    read_by_shape(cells.texts, MOMENT, read)
    return ticks.view("M8[us]"), zoned, open_blocks
