"""How numbers, dates and gaps are written. The patterns suit both `re` and polars."""

import re
from typing import Literal

Mark = Literal[".", ","]
CellKind = Literal["empty", "gap", "number", "time", "duration", "text"]
VALUE_KINDS: tuple[Literal["number", "time", "duration"], ...] = ("number", "time", "duration")

# A dash is not here: accountants write it for zero.
MISSING = r"(?i:|na|n/a|n\.a\.|[+-]?nan|nat|null|none|<na>|undefined|missing|\\n|\.+|\?+|\*+|:)"
UNSAVED_FORMULA = "#NO_RESULT"  # our text for a formula that was never calculated
SPREADSHEET_ERROR = rf"{UNSAVED_FORMULA}|#(?:N/A|NV|GETTING_DATA|###+|[A-ZÀ-Ý][A-ZÀ-Ý/0_]+[!?])"
NOT_PLAIN = "<a list, an object or bytes>"  # stands for a cell that has no text
JSON_NAN = "<NaN>"  # which JSON does not have, so it is no way to say "missing"
NOT_FINITE = f"{JSON_NAN}|(?i:[+-]?inf(?:inity)?)"

# Unicode normalisation would also turn 10² into 102.
TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u2013\u00a0\u2009\u202f\u3000\u2019", "--    '"
)


def _plain_pattern(decimal: str) -> str:
    return f"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


def _number_pattern(decimal: str, group: str) -> str:
    plain = _plain_pattern(decimal)
    wholes = [f"[1-9][0-9]{{0,2}}(?:[{separator}][0-9]{{3}})+" for separator in (group, " ", "'")]
    if group == ",":
        wholes.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # lakhs and crores
    return f"[+-]?(?:{plain}|(?:{'|'.join(wholes)})(?:[{decimal}][0-9]*)?)"


NUMBER_WITH: dict[Mark, str] = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
PLAIN_WITH: dict[Mark, str] = {mark: f"[+-]?{_plain_pattern(mark)}" for mark in NUMBER_WITH}
CURRENCY = (
    r"[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪₫฿₴₦元円]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|kr\.?|S?Fr\.|zł|Kč"
)

MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    spelling: number
    for number, name in enumerate(MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}
_MONTH = f"(?:{'|'.join(MONTHS)})"
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
_BREAK = "[-/., ]+"
_DATE = "|".join(
    [
        "[0-9]{1,4}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{1,4}",
        f"[0-9]{{1,4}}(?:st|nd|rd|th)?{_BREAK}{_MONTH}{_BREAK}[0-9]{{1,4}}",
        f"{_MONTH}{_BREAK}(?:{_DAY}{_BREAK})?[0-9]{{2,4}}",
        f"[0-9]{{4}}(?:(?:[-/]|-?M)(?:0[0-9]|1[0-2])| {_MONTH})",
        "(?:(?:0[0-9]|1[0-2])[-/.]|[0-9][/.])(?:00|19|20)[0-9]{2}",
        "[0-9]{4}[-/ ]?Q[0-4]|Q[0-4][-/ ][0-9]{4}",
        "[0-9]{4}-?W[0-9]{2}(?:-?[0-9])?",
        "[0-9]{8}|[0-9]{6}",
        "[0-9]{4}年[0-9]{1,2}月(?:[0-9]{1,2}日)?",
    ]
)
_CLOCK = "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[ap]m)?"
_BARE_CLOCK = "[0-9]{6}(?:[.,][0-9]+)?|[0-9]{4}|[0-9]{2}"
_JOINT = "T|,? +(?=[0-9]+:)|(?<=^[0-9]{8})(?=[0-9]+$)"
_ZONE = "Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?"
MOMENT = re.compile(
    f"(?P<day>{_DATE})(?:(?:{_JOINT})(?P<clock>{_CLOCK}|{_BARE_CLOCK}) ?(?P<zone>{_ZONE})?)?",
    re.I | re.A,
)
ISO_START = "[0-9]{4}-[0-9]{2}-[0-9]{2}.*"
# As a spreadsheet shows it, and as Python and pandas print it.
DURATION = re.compile(
    r"(?P<sign>-?)(?:(?P<days>[0-9]{1,6}) days?,? \+?)?(?P<hours>[0-9]{1,7}):(?P<minutes>[0-9]{2})"
    r"(?::(?P<seconds>[0-9]{2}))?(?:[.,](?P<fraction>[0-9]+))?"
)
# What stands in an observation for a value that was not measured: -, <LOD, n.d.
_NO_READING = r"(?i:[-\u2013\u2014]+|[<>≤≥][^<>]+|n\.?[dq]\.?|bdl|b[lq][lq]|l?lo[dq])"
is_no_reading = re.compile(_NO_READING).fullmatch

_DIGITS = f"(?:{'|'.join(NUMBER_WITH.values())})"
_AMOUNT = f"[+-]?(?:{CURRENCY}) ?{_DIGITS}|{_DIGITS} ?(?:{CURRENCY})"
_DEBT = rf"\((?:{_AMOUNT})\)|(?:{CURRENCY}) ?\({_DIGITS}\)|\({_DIGITS}\) ?(?:{CURRENCY})"
QUANTITY = f"{_DIGITS}(?: ?%)?|{_AMOUNT}|{_DEBT}"

_gap = re.compile(f"{MISSING}|{SPREADSHEET_ERROR}|{NOT_FINITE}")
_is_plain = re.compile(PLAIN_WITH["."]).fullmatch
_are_plain = re.compile(f"{PLAIN_WITH['.']}(?:\n{PLAIN_WITH['.']})*+").fullmatch
_quantity = re.compile(QUANTITY)


def to_ascii(text: str) -> str:
    return text if text.isascii() else text.translate(TO_ASCII)


def are_plain(texts: list[str]) -> bool:
    """Whether all are numbers as a program writes them. It is quicker than asking of each."""
    joined = "\n".join(texts)
    return _are_plain(joined) is not None and joined.count("\n") == len(texts) - 1


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark, an amount or a percentage."""
    return _quantity.fullmatch(to_ascii(text)) is not None


def kind_of(text: str) -> CellKind:
    """What a trimmed cell looks like. A gap stands where a value should be: n/a, #REF!, inf."""
    if not text:
        return "empty"
    if ":" not in text and (_is_plain(text) or is_number(text)):
        return "number"
    if _gap.fullmatch(text):
        return "gap"
    if MOMENT.fullmatch(to_ascii(text)):
        return "time"
    return "duration" if DURATION.fullmatch(to_ascii(text)) else "text"
