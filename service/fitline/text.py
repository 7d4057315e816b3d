"""Users' names and numbers, made fit to draw or to print."""

import re
import unicodedata

# XML forbids most of these, and the rest would break or reverse a line.
_UNDRAWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_UNITS_OF_TIME = (1, "days"), (24, "hours"), (1440, "minutes"), (86_400, "seconds")


def plain(text: str, width: int = 60) -> str:
    """One line of at most `width` narrow characters."""
    line = " ".join(_UNDRAWABLE.sub(" ", text[: 8 * width]).split())
    return line if _width(line) <= width else _head(line, width - 1).rstrip() + "…"


def wrap(line: str, width: int) -> str:
    """Break at spaces where there are any. Unlike textwrap, this knows that 价 is wide."""
    lines = []
    while _width(line) > width:
        head = _head(line, width)
        head = line[: len(head) + 1].rpartition(" ")[0] or head
        lines.append(head)
        line = line[len(head) :].lstrip()
    return "\n".join([*lines, line])


def number(value: float, digits: int = 3) -> str:
    rounded = float(f"{value:.{digits}g}") + 0.0
    text = f"{rounded:.{max(digits, 6)}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−")


def amount(value: float, unit: str) -> str:
    """Days are given in the largest unit of which there are at least two."""
    if unit == "days":
        per_day, unit = next((u for u in _UNITS_OF_TIME if value * u[0] >= 2), _UNITS_OF_TIME[-1])
        value *= per_day
    return f"{number(value)} {unit}".rstrip()


def columns_of(text: str) -> int:
    """Its width in a terminal."""
    return sum(
        1 + _is_wide(character) for character in text if not unicodedata.combining(character)
    )


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def _width(text: str) -> float:
    return sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if _is_wide(character) or character in "MW@":
        return 2.0
    return 1.4 if character.isupper() or character in "mw%" else 1.0


def _head(text: str, width: int) -> str:
    used = 0.0
    for index, character in enumerate(text):
        used += _character_width(character)
        if used > width:
            return text[: max(index, 1)]
    return text
