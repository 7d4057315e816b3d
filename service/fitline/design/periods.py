"""Lengths of time, written as in ISO 8601."""

import re

_NUMBER = r"(?:(\d+\.?\d*|\.\d+){})?"
_DURATION = re.compile("P{}{}{}{}(?:T{}{}{})?".format(*map(_NUMBER.format, "YMWDHMS")))
_YEAR = 365.2425
_DAYS_PER_UNIT = _YEAR, _YEAR / 12, 7, 1, 1 / 24, 1 / 1440, 1 / 86400


def days_in(duration: str) -> float:
    """0 for what is not a duration."""
    found = _DURATION.fullmatch(duration)
    amounts = found.groups("0") if found else ()
    return sum(float(amount) * unit for amount, unit in zip(amounts, _DAYS_PER_UNIT, strict=False))
