"""The usual parts of a `date_format`, read by shape. strptime takes 8 µs for each cell.

What is read here is what strptime would read. Any cell that is not is left to strptime.
"""

import re

import numpy as np

from fitline.tables.cells.date_formats import FIRST_YEAR
from fitline.tables.cells.moments import calendar_days, offset_seconds
from fitline.tables.cells.shapes import Block, Whole, read_by_shape
from fitline.tables.cells.spelling import MONTH_NAMES, MONTHS
from fitline.tables.cells.texts import Texts
from fitline.tables.columns import NO_TIME, Instants

_SHAPES = dict.fromkeys("dmHIMS", "00?") | {"Y": "0000", "y": "00", "f": "0{1,6}", "p": "[ap]m"}
_SHAPES |= {"j": "000", "z": "(?-i:Z)|[+-]00:{0,1}00"}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
for _letter, _names in (("b", MONTH_NAMES.split()), ("a", _WEEKDAYS.split())):
    _SHAPES[_letter] = "|".join(name[:3] for name in _names)
    _SHAPES[_letter.upper()] = "|".join(_names)
_RIVALS = "Yy", "mb", "mB", "bB", "HI", "Hp", "jm", "jb", "jB", "jd"
_FIRST_OF_TWO_DIGITS = 1969


def read_shapes_of_format(texts: Texts, date_format: str) -> Instants:
    """NaT where it cannot tell."""
    ticks = np.full(len(texts), NO_TIME)
    first_year = (
        int(found[1]) if (found := FIRST_YEAR.search(date_format)) else _FIRST_OF_TWO_DIGITS
    )

    def read(block: Block) -> None:
        parts = block.found.groupdict()

        def field(name: str, default: int) -> Whole:
            return (
                block.field(*block.found.span(name))
                if name in parts
                else block.field(0, 0) + default
            )

        year = field("Y", 0) if "Y" in parts else first_year + (field("y", 0) - first_year) % 100
        name = parts.get("b") or parts.get("B")
        month = MONTHS[name.lower()] if name else field("m", 1)
        days, is_valid = calendar_days(year, month, field("d", 1))
        if "j" in parts:
            days += (of_year := field("j", 0)) - 1
            is_valid &= (of_year >= 1) & (days <= calendar_days(year, 12, 31)[0])
        hour, minute, second = field("H", 0), field("M", 0), field("S", 0)
        if "I" in parts:
            is_valid &= ((hour := field("I", 0)) >= 1) & (hour <= 12)
            hour = hour % 12 + 12 * (parts.get("p", "").lower() == "pm")
        is_valid &= (year >= 1) & (year <= 9999) & (hour < 24) & (minute < 60) & (second < 60)
        fraction = block.microseconds(*block.found.span("f")) if "f" in parts else 0
        seconds = days * 86_400 + (hour * 3600 + minute * 60 + second)
        if "z" in parts:
            ahead, is_offset = offset_seconds(block, "z")
            seconds, is_valid = seconds - ahead, is_valid & is_offset
        ticks[block.rows] = np.where(is_valid, seconds * 1_000_000 + fraction, NO_TIME)

    if pattern := _pattern(FIRST_YEAR.sub("", date_format)):
        read_by_shape(texts, pattern, read)
    return ticks.view("M8[us]")


def _pattern(date_format: str) -> re.Pattern[str] | None:
    pieces = re.split("%(.)", date_format)
    names, signs = pieces[1::2], pieces[::2]
    is_known = set(names) <= _SHAPES.keys() and not any(set(r) <= set(names) for r in _RIVALS)
    is_known &= len(set(names)) == len(names) and not re.search("%z(?! |$)", date_format)
    if not is_known or not date_format.isascii() or re.search("[0-9]", date_format):
        return None
    # Between numbers that touch, only their full widths say where one ends.
    is_run_on = "" in signs[1:-1]
    shapes = [_SHAPES[name].replace("?", "") if is_run_on else _SHAPES[name] for name in names]
    groups = [f"(?P<{name}>{shape})" for name, shape in zip(names, shapes, strict=True)]
    between = (" +".join(map(re.escape, re.split(" +", sign))) for sign in signs)
    return re.compile("".join(map(str.__add__, between, [*groups, ""])), re.I | re.A)
