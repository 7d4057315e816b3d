"""Reading a column of dates and times, whose order of day and month the column settles."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Mask
from fitline.tables.columns import Instants
from fitline.tables.files.arrow import Array, distinct, matches, pa, pc, to_mask
from fitline.tables.files.cells.column import BadCellsError, Cells
from fitline.tables.files.cells.date_formats import fitting_formats, parse_with_format
from fitline.tables.files.cells.days import day_readings
from fitline.tables.files.cells.spelling import MOMENT

_ISO_START = "[0-9]{4}-[0-9]{2}-[0-9]{2}.*"
_EARLIEST, _LATEST = np.datetime64(datetime.min), np.datetime64(datetime.max)
_CELLS_TRIED = 200  # against a format, before it is suggested
_NO_TIME = np.datetime64("NaT", "us")


def read_times(cells: Cells, date_format: str | None) -> Instants:
    present = ~cells.missing
    if date_format is None:
        instants, zoned = _read_known_forms(cells.ascii_texts, present)
    else:
        instants, zoned = _read_with_format(cells, date_format)

    if (zoned & present).any() and (~zoned & present).any():
        first_has_offset = zoned[present][0]
        raise BadCellsError(
            present & (zoned != first_has_offset),
            f"has {'no' if first_has_offset else 'an'} offset from UTC, unlike the first time",
            "Give every time an offset, or none.",
        )
    if (outside := (instants < _EARLIEST) | (instants > _LATEST)).any():
        raise BadCellsError(outside, "is outside the years 1 to 9999", "Correct the cell.")
    return instants


def _read_with_format(cells: Cells, date_format: str) -> tuple[Instants, Mask]:
    texts, codes = distinct(cells.texts)
    moments = [parse_with_format(text, date_format) for text in texts]
    offsets = [moment and moment.utcoffset() for moment in moments]
    local = np.array([moment and moment.replace(tzinfo=None) for moment in moments], "M8[us]")
    instants = (local - np.array([offset or 0 for offset in offsets], "m8[us]"))[codes]
    zoned = np.array([offset is not None for offset in offsets], bool)[codes]

    # The format is not meant for dates that the file stores as dates, nor for a second column
    # that is in ISO 8601 throughout.
    iso = matches(cells.texts, _ISO_START)
    if not np.isnat(instants[~cells.stored]).all():
        iso &= cells.stored
    if (bad := np.isnat(instants) & ~cells.missing & ~iso).any():
        raise BadCellsError(bad, "does not fit `date_format`", "Correct the cell or the format.")
    if not iso.any():
        return instants, zoned
    iso_instants, iso_zoned = _read_known_forms(cells.texts, iso)
    return np.where(iso, iso_instants, instants), np.where(iso, iso_zoned, zoned)


def _read_known_forms(texts: Array, present: Mask) -> tuple[Instants, Mask]:
    """The instants of the rows in `present`, and which of them came with an offset."""
    texts = pc.if_else(present, texts, None)
    for zone in (None, "UTC"):  # Arrow reads a column of strict ISO 8601 many times faster
        try:
            instants = texts.cast(pa.timestamp("us", zone)).cast(pa.timestamp("us"))
        except pa.ArrowInvalid:
            continue
        return np.array(instants.to_numpy(), "M8[us]"), np.full(len(texts), zone is not None)

    parts = pc.extract_regex(texts, f"^{MOMENT}$")
    day, clock, zone = (
        pc.fill_null(pc.struct_field(parts, name), "") for name in ("day", "clock", "zone")
    )
    since_midnight = _durations(clock, _time_of_day) - _durations(zone, _offset)
    days = _read_days(texts, day, present, np.isnat(since_midnight))
    return np.where(present, days + since_midnight, _NO_TIME), to_mask(pc.not_equal(zone, ""))


def _read_days(moments: Array, day: Array, present: Mask, bad_clock: Mask) -> Instants:
    texts, codes = distinct(day)
    readings = np.array([day_readings(text) for text in texts], "M8[D]").reshape(-1, 2)
    day_first, month_first = readings[codes].T
    not_day_first, not_month_first = np.isnat(day_first) & present, np.isnat(month_first) & present
    if (bad := not_day_first & not_month_first | bad_clock).any():
        formats = fitting_formats(moments.filter(bad)[:_CELLS_TRIED].to_pylist())
        raise BadCellsError(
            bad,
            "is not a date that can be read safely",
            "Write it as 2024-01-31 or 2024-01-31T09:30+01:00, with a year of four digits, or "
            f"set `date_format`{' to ' * bool(formats)}{' or '.join(formats)}.",
        )
    if not_day_first.any() and not_month_first.any():
        raise BadCellsError(
            min(not_day_first, not_month_first, key=np.count_nonzero),
            "has its day and month in another order than other cells of the column",
            "Write every date the same way, best as 2024-01-31.",
        )
    if not_day_first.any() or not_month_first.any():
        return np.asarray(month_first if not_day_first.any() else day_first)
    if (differs := present & (day_first != month_first)).any():
        sign = re.sub("[0-9 ]", "", texts[codes[differs.argmax()]])[0]
        raise BadCellsError(
            differs,
            "has two readings, day first and month first, and no cell of the column settles which",
            f"Set `date_format`, such as %d{sign}%m{sign}%Y or %m{sign}%d{sign}%Y, followed by "
            "%H:%M or the like if there is a time of day.",
        )
    return np.asarray(day_first)


def _durations(texts: Array, parse: Callable[[str], timedelta | None]) -> NDArray[np.timedelta64]:
    different, codes = distinct(texts)
    parsed = [parse(text.lower()) if text else timedelta() for text in different]
    return np.asarray(pa.array(parsed, pa.duration("us")).to_numpy(zero_copy_only=False)[codes])


def _time_of_day(clock: str) -> timedelta | None:
    hours, minutes, seconds, fraction = [*re.findall("[0-9]+", clock), "0", "0"][:4]
    hour = int(hours)
    if clock.endswith("m"):
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if clock.endswith("pm") else 0)
    elapsed = timedelta(
        seconds=3600 * hour + 60 * int(minutes) + int(seconds),
        microseconds=int(fraction[:6].ljust(6, "0")),
    )
    return elapsed if int(minutes) < 60 and int(seconds) < 60 and elapsed <= timedelta(1) else None


def _offset(zone: str) -> timedelta | None:
    hours, minutes = map(int, [*re.findall("[0-9]{2}", zone), "0", "0"][:2])
    if hours > 23 or minutes > 59:
        return None
    return timedelta(hours=hours, minutes=minutes) * (-1 if "-" in zone else 1)
