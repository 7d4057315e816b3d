"""How numbers, dates and gaps are written. The patterns suit both `re` and Arrow's RE2."""

import re
from typing import Literal

from fitline.tables.files.cells.days import MONTHS

Mark = Literal[".", ","]
CellKind = Literal["empty", "gap", "number", "time", "text"]

# A dash is not here: accountants write it for zero.
MISSING = r"(?i:|na|n/a|n\.a\.|[+-]?nan|nat|null|none|<na>)"
UNSAVED_FORMULA = "#NO_RESULT"  # our text for a formula that was never calculated
SPREADSHEET_ERROR = (
    rf"{UNSAVED_FORMULA}|#(?:N/A|NV|DIV/0!|NAME\?|GETTING_DATA|###+"
    r"|(?:VALUE|REF|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR|WERT|BEZUG)!)"
)
NOT_PLAIN = "<not a plain value>"  # stands for a cell of Parquet that has no text

# Unicode normalisation would also turn 10² into 102.
TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u2013\u00a0\u2009\u202f\u3000\u2019", "--    '"
)


def _number_pattern(decimal: str, group: str) -> str:
    plain = f"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    wholes = [f"[1-9][0-9]{{0,2}}(?:[{separator}][0-9]{{3}})+" for separator in (group, " ", "'")]
    if group == ",":
        wholes.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # lakhs and crores
    return f"[+-]?(?:{plain}|(?:{'|'.join(wholes)})(?:[{decimal}][0-9]*)?)"


NUMBER_WITH: dict[Mark, str] = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}

_MONTH = f"(?:{'|'.join(MONTHS)})"
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
_BREAK = "[-/., ]+"
_DATE = "|".join(
    [
        "[0-9]{1,4}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{1,4}",
        f"[0-9]{{1,4}}(?:st|nd|rd|th)?{_BREAK}{_MONTH}{_BREAK}[0-9]{{1,4}}",
        f"{_MONTH}{_BREAK}(?:{_DAY}{_BREAK})?[0-9]{{2,4}}",
        "[0-9]{4}[-/](?:0[1-9]|1[0-2])",
        "[0-9]{4}年[0-9]{1,2}月(?:[0-9]{1,2}日)?",
    ]
)
_CLOCK = "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[ap]m)?"
_ZONE = "Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?"
MOMENT = f"(?i:(?P<day>{_DATE})(?:(?:T|,? +)(?P<clock>{_CLOCK}) ?(?P<zone>{_ZONE})?)?)"
# Also a duration, as a spreadsheet shows it and as Python prints it.
CLOCK_ALONE = f"(?i:-?(?:[0-9]+ days?,? )?[0-9]{{0,3}}{_CLOCK})"
# What stands in an observation for a value that was not measured: -, <LOD, n.d.
NO_READING = r"(?i:[-\u2013\u2014?]+|[<>≤≥].+|n\.?[dq]\.?|bdl|b[lq][lq]|l?lo[dq])"

_missing = re.compile(f"{MISSING}|{SPREADSHEET_ERROR}|(?i:[+-]?inf(?:inity)?)")
_number = re.compile("|".join(NUMBER_WITH.values()))
_time = re.compile(MOMENT)


def to_ascii(text: str) -> str:
    return text if text.isascii() else text.translate(TO_ASCII)


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return _number.fullmatch(to_ascii(text)) is not None


def kind_of(text: str) -> CellKind:
    """What a trimmed cell looks like. A gap stands where a value should be: n/a, #REF!, inf."""
    if not text:
        return "empty"
    if is_number(text):
        return "number"
    if _missing.fullmatch(text):
        return "gap"
    return "time" if _time.fullmatch(to_ascii(text)) else "text"
