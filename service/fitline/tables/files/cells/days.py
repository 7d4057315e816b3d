"""The calendar part of a date: 2024/01/31, 31.01.2024, 31 Jan 2024."""

import re
from datetime import date

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}
_PARTS = re.compile("([0-9]+)(?:st|nd|rd|th)?|([a-z]+)")


def day_readings(text: str) -> tuple[date | None, date | None]:
    """The date read day first and read month first; the same twice if the order is plain.

    A year of two digits has no reading, since it could as well be the day.
    """
    parts = [digits or word for digits, word in _PARTS.findall(text.lower())]
    years = [part for part in parts if len(part) == 4 and part.isdigit()]
    if len(years) != 1:
        return None, None
    year = years[0]
    first, second = [*(part for part in parts if part != year), "1", "1"][:2]  # no day: the 1st
    day_first, month_first = _date(year, second, first), _date(year, first, second)
    if second in MONTHS:
        return day_first, day_first
    if first in MONTHS or parts[0] == year:
        return month_first, month_first
    return day_first, month_first


def _date(year: str, month: str, day: str) -> date | None:
    try:
        return date(int(year), MONTHS.get(month) or int(month), int(day))
    except ValueError:
        return None
