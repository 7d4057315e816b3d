"""The instants that the cells of one shape stand for, in microseconds from 1970."""

import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Mask
from fitline.tables.cells.shapes import Block, Whole
from fitline.tables.cells.spelling import MONTHS
from fitline.tables.columns import NO_TIME

_PARTS = re.compile("(0+)(?:st|nd|rd|th)?|([a-z]+)", re.I)
_PAIRS = re.compile("00?")
_FRACTION = re.compile("[.,](0+)")

Ticks = NDArray[np.int64]


def has_open_order(moment: re.Match[str]) -> bool:
    """Whether the date is two numbers and then a year, as in 01/02/2024."""
    return re.fullmatch("00?[-/. ]+00?[-/. ]+0000", moment["day"]) is not None


def instants(block: Block, month_first: bool) -> Ticks:
    moment = block.found
    days, is_valid = _days(block, moment, month_first)
    seconds = days * 86_400
    microseconds: Whole | int = 0
    if clock := moment["clock"]:
        fraction = _FRACTION.search(block.shape, *moment.span("clock"))
        stop = fraction.start() if fraction else moment.end("clock")
        hour, minute, second = _pairs(block, moment.start("clock"), stop)
        microseconds = block.microseconds(*fraction.span(1)) if fraction else 0
        if clock.lower().endswith("m"):
            is_valid &= (hour >= 1) & (hour <= 12)
            hour = hour % 12 + 12 * clock.lower().endswith("pm")
        elapsed = hour * 3600 + minute * 60 + second
        is_valid &= (minute < 60) & (second < 60) & (elapsed <= 86_400)
        seconds += elapsed
    if "0" in (moment["zone"] or ""):
        ahead, is_offset = offset_seconds(block, "zone")
        is_valid &= is_offset
        seconds -= ahead
    ticks = np.multiply(seconds, 1_000_000, out=seconds)
    ticks += microseconds
    ticks[~is_valid] = NO_TIME
    return ticks


def offset_seconds(block: Block, group: str) -> tuple[Whole, Mask]:
    hour, minute, _ = _pairs(block, *block.found.span(group))
    sign = -1 if "-" in block.found[group] else 1
    return (hour * 3600 + minute * 60) * sign, (hour < 24) & (minute < 60)


def _pairs(block: Block, start: int, stop: int) -> list[Whole]:
    """Hours, minutes and seconds, with or without colons."""
    spans = [found.span() for found in _PAIRS.finditer(block.shape, start, stop)]
    return [block.field(*span) for span in [*spans, (0, 0), (0, 0)][:3]]


def _days(block: Block, moment: re.Match[str], month_first: bool) -> tuple[Ticks, Mask]:
    """A year of two digits has no reading, since it could as well be the day."""
    text = moment["day"].lower()
    if text.strip("0"):
        spans = [found.span(found.lastindex or 0) for found in _PARTS.finditer(text)]
    else:
        spans = [(0, 4), (4, 6), (6, 8)][: len(text) // 2 - 1]
    if "w" in text:
        week = text.index("w") + 1
        weekday = block.field(len(text) - 1, len(text)) if len(text) > week + 2 else np.int32(1)
        return _week_days(block.field(0, 4), block.field(week, week + 2), weekday)
    years = [span for span in spans if text[slice(*span)] == "0000"]
    others = [span for span in spans if text[slice(*span)] not in ("0000", "q", "m")]
    words = [text[slice(*span)] for span in others]
    if len(years) != 1:
        return calendar_days(block.field(0, 0), 0, 0)
    fields = (MONTHS.get(word) or block.field(*at) for word, at in zip(words, others, strict=True))
    month, day, *_ = *fields, 1  # no day: the 1st
    if set(words[1:]) & set(MONTHS) or (has_open_order(moment) and not month_first):
        month, day = day, month
    year = block.field(*years[0])
    days, is_valid = calendar_days(year, 3 * month - 2 if "q" in text else month, day)
    if re.fullmatch("00?[-/.]0000", text):  # 1/1000 is a dilution
        is_valid &= (year >= 1900) & (year < 2100)
    return days, is_valid


def calendar_days(year: Whole, month: Whole | int, day: Whole | int) -> tuple[Ticks, Mask]:
    starts, lengths = _months()
    index = (year * 12 + month - 1).astype(np.intp)
    is_valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= lengths.take(index, mode="clip"))
    return starts.take(index, mode="clip") + (day - 1), np.asarray(is_valid)


def _week_days(year: Whole, week: Whole, weekday: Whole | np.int32) -> tuple[Ticks, Mask]:
    """A week of ISO 8601 belongs to the year of its Thursday, as 1 January 1970 was one."""
    new_year, _ = calendar_days(year, 1, 1)
    thursday = new_year + -new_year % 7 + 7 * (week - 1)
    is_valid = (week >= 1) & (thursday <= calendar_days(year, 12, 31)[0])
    return np.asarray(thursday + weekday - 4, np.int64), is_valid & (weekday >= 1) & (weekday <= 7)


@cache
def _months() -> tuple[Ticks, Whole]:
    """For each month of the years 0 to 9999, its first day and its length."""
    starts = (np.arange(120_001) - 1970 * 12).astype("M8[M]").astype("M8[D]").astype(np.int64)
    return starts[:-1], np.diff(starts).astype(np.int32)
