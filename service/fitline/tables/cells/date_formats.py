"""Which `date_format` to suggest: only one that reads the cells."""

import re
from collections.abc import Sequence
from datetime import datetime

from fitline.tables.cells.spelling import MOMENT

_ORDERS = ("dmy", "mdy", "ymd", "my")
_FIELD = re.compile("[0-9]+|[A-Za-z]+")


def parse_with_format(text: str, date_format: str) -> datetime | None:
    try:
        return datetime.strptime(text, date_format)
    except (ValueError, re.error):  # the latter for a directive used twice
        return None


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
