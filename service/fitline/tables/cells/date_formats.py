"""Reading with a `date_format`, and which to suggest: only one that reads the cells."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.spelling import ISO_START, MOMENT
from fitline.tables.columns import Instants

_ORDERS = ("dmy", "mdy", "ymd", "my")
_FIELD = re.compile("[0-9]+|[A-Za-z]+")
FIRST_YEAR = re.compile(r"(?<=%y)\(([0-9]{4})\)")  # %y(1950) is 1950 to 2049
_DOUBTFUL_FROM = 2050


def parse_with_format(text: str, date_format: str) -> datetime | None:
    try:
        if "%j" in date_format and _is_past_its_year(text, date_format):
            return None
        if not (first := FIRST_YEAR.search(date_format)):
            return datetime.strptime(text, date_format)
        moment = datetime.strptime(text, FIRST_YEAR.sub("", date_format))
        return moment.replace(year=int(first[1]) + (moment.year - int(first[1])) % 100)
    except (ValueError, re.error):  # the latter for a directive used twice
        return None


def _is_past_its_year(text: str, date_format: str) -> bool:
    """strptime takes day 366 of a common year for the next 1 January."""
    plain = FIRST_YEAR.sub("", date_format)
    moment = datetime.strptime(text, plain)
    return moment.month == moment.day == 1 and text.count("366") > f"{moment:{plain}}".count("366")


def refuse_open_century(times: Instants, cells: Cells, date_format: str) -> None:
    """%y alone is 1969 to 2068, which may cut a column's years in two."""
    if "%y" not in date_format or FIRST_YEAR.search(date_format):
        return
    written = ~np.isnat(times) & ~cells.stored & ~cells.texts.matches(ISO_START)
    each = times.astype("M8[Y]").astype(np.int64) + 1970
    if not len(years := np.unique(each[written])):
        return
    # With a century as a circle, the years begin after their widest gap.
    first = years[np.diff(years, prepend=years[-1] - 100).argmax()]
    if first != years[0] or years[-1] >= _DOUBTFUL_FROM:
        early, late = (date_format.replace("%y", f"%y({c + first % 100})") for c in (1900, 2000))
        raise BadCellsError(
            written & (each == years[-1]),
            "has a year of two digits, which could lie in either century",
            f"Set `date_format` to {early} or {late}. The year in brackets is the earliest.",
        )


def fitting_formats(texts: Sequence[str]) -> list[str]:
    """The formats, laid out like the first text, that read all the texts."""
    moment = MOMENT.fullmatch(texts[0])
    if moment is None:
        return []
    fields, signs = _FIELD.findall(moment["day"]), _FIELD.split(moment["day"])
    formats = [
        "".join(map(_directive, signs, fields, order)) + signs[-1] + _after_the_day(moment)
        for order in _ORDERS
        if len(order) == len(fields)
    ]
    return [form for form in formats if all(parse_with_format(text, form) for text in texts)]


def _directive(sign: str, field: str, part: str) -> str:
    if part == "m" and field.isalpha():
        part = "b" if len(field) == 3 else "B"
    return f"{sign}%{'Y' if part == 'y' and len(field) == 4 else part}"


def _after_the_day(moment: re.Match[str]) -> str:
    if not moment["clock"]:
        return ""
    text = moment.string[moment.end("day") : moment.start("zone") if moment["zone"] else None]
    text, has_half_day = re.subn("(?i)[ap]m", "%p", text)
    for directive in ("%I" if has_half_day else "%H", "%M", "%S", "%f"):
        text = re.sub("[0-9]+", directive, text, count=1)
    return text + ("%z" if moment["zone"] else "")
