"""Reading a column of numbers, whose decimal mark and unit are settled by the column as a whole."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.solver.caching import cached_property
from fitline.solver.ranges import all_finite
from fitline.tables.cells.column import BadCellsError, Cells
from fitline.tables.cells.spelling import CURRENCY, NUMBER_WITH, QUANTITY, Mark, is_number

_NUMBER_WITH = {mark: re.compile(pattern) for mark, pattern in NUMBER_WITH.items()}
_UNIT = re.compile(f"{CURRENCY}|%")
_DOTTED_DATE = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}")
_BELOW_A_THOUSAND = "[+-]?(?:0|[1-9][0-9]{0,2})"
_NOT_A_NUMBER = (
    "is not a number",
    "Write a bare number, leave the cell empty, or list its text in `missing_values`.",
)


class DecimalMarks:
    """What the rest of a file says about a column such as 1,234 that reads both ways."""

    def __init__(
        self,
        given: Mark | None,
        columns: Callable[[], Iterable[Cells]] | None = None,
        delimiter: str | None = None,
    ):
        """Without `columns`, a program wrote the text, and its points are decimal points."""
        self.given = given
        self._columns = columns
        self._delimiter = delimiter

    def settle(self, sign: Mark, cells: Cells) -> Mark | None:
        """The decimal mark of a column whose only doubt is about `sign`, or None."""
        if self.given or self._columns is None:
            return self.given or ("." if sign == "." else None)
        # Only the same sign is evidence: 1.5 in one column does not make 1,234 a thousand.
        marks = {mark for mark, signs in self._evidence if sign in signs}
        # Outside a semicolon file, the other column's 1,2 may be a list.
        if (
            marks == {","} == {sign}
            and self._delimiter != ";"
            and looks_like_thousands(cells, sign)
        ):
            return None
        if marks:
            return marks.pop() if len(marks) == 1 else None
        if sign != "." or self.usual() != ".":
            return None
        if any(mark == "." for mark, _ in self._evidence):
            return "."
        samples = (text for other in self._columns() for text in other.written_sample[:1])
        is_european = any(map(_DOTTED_DATE.match, samples))
        return None if is_european or looks_like_thousands(cells, sign) else "."

    def usual(self) -> Mark:
        """The mark that the file's author most likely uses."""
        if self.given:
            return self.given
        if len(marks := {mark for mark, _ in self._evidence}) == 1:
            return marks.pop()
        return "," if self._delimiter == ";" else "."

    @cached_property
    def _evidence(self) -> list[tuple[Mark, set[str]]]:
        """For each column that has one reading, its decimal mark and the characters it uses."""
        shown = ((_mark_shown(cells), cells) for cells in (self._columns or list)())
        return [(mark, set("".join(cells.written_sample))) for mark, cells in shown if mark]


def _mark_shown(cells: Cells) -> Mark | None:
    texts = cells.written_sample
    if texts and _UNIT.search(texts[0]):
        texts = [_UNIT.sub("", text).strip() for text in texts]
    marks = [mark for mark, form in _NUMBER_WITH.items() if all(map(form.fullmatch, texts))]
    return marks[0] if len(marks) == 1 else None


def looks_like_thousands(cells: Cells, sign: Mark) -> bool:
    """As in 987, 2.050 or 951, 1.049: whole or typed numbers, and text with three decimals."""
    thousands = f"[+-]?[1-9][0-9]{{0,2}}[{sign}][0-9]{{3}}"
    either = f"{_BELOW_A_THOUSAND}|{thousands}"
    if not all(re.fullmatch(either, text) for text in cells.written_sample):
        return False
    rows = np.flatnonzero(~cells.missing)
    texts, stored = cells.ascii_texts.take(rows), cells.stored[rows]
    sure, grouped = texts.matches(_BELOW_A_THOUSAND) | stored, texts.matches(thousands) & ~stored
    if not (sure | grouped).all() or not sure.any() or not grouped.any():
        return False
    if texts.matches(".*0")[grouped].any():  # what pads 2.05 would have written 987.000
        return True
    sizes = np.abs(texts.floats(sign))
    # As thousands, would the two kinds of cell lie closer together?
    return bool(np.median(sizes[sure]) > 1000**0.5 * np.median(sizes[grouped]))


def read_numbers(cells: Cells, marks: DecimalMarks) -> Floats:
    if cells.values is not None and cells.values.dtype.kind in "iuf":
        numbers = np.asarray(cells.values, np.float64)
    elif (plain := _read_plain(cells, marks)) is not None:
        return plain
    else:
        unit = _unit(cells)
        bare = _without_unit(cells, unit) if unit else cells
        plain = _read_plain(bare, marks) if unit else None
        numbers = _read_grouped(bare, marks) if plain is None else plain
        numbers = numbers / (100 if unit == "%" else 1)
    if not all_finite(numbers) and np.count_nonzero(np.isinf(numbers)):
        raise BadCellsError(
            np.isinf(numbers), "is too large a number, and so not finite", "Rescale the column."
        )
    return numbers


def read_flags(cells: Cells) -> Floats | None:
    """None unless each cell is true, false or missing."""
    if cells.values is not None:
        return None
    is_true, is_false = map(cells.texts.matches, ("(?i:true)", "(?i:false)"))
    if cells.present_among(~(is_true | is_false)).any():
        return None
    return np.where(is_true | is_false, is_true, np.nan)


def _read_plain(cells: Cells, marks: DecimalMarks) -> Floats | None:
    """The commonest column by far needs no pattern: bare numbers, and perhaps some gaps."""
    if cells.values is not None or (cells.sample and _UNIT.search(cells.sample[0])):
        return None
    mark = marks.given or _mark_shown(cells)
    if not (mark := mark or (marks.settle(".", cells) if cells.texts.count(".") else ".")):
        return None
    if all_finite(numbers := cells.texts.floats(mark)):
        return numbers
    return None if cells.present_among(~np.isfinite(numbers)).any() else numbers


def _unit(cells: Cells) -> str:
    """The currency or the % of most cells, or nothing."""
    found = (_UNIT.search(text) for text in cells.sample if is_number(text))
    units = Counter(unit[0] if unit else "" for unit in found)
    return max(units, key=units.__getitem__, default="")


def _without_unit(cells: Cells, unit: str) -> Cells:
    texts = cells.ascii_texts
    if (bad := cells.present_among(~texts.matches(QUANTITY))).any():
        raise BadCellsError(bad, *_NOT_A_NUMBER)
    has_unit = texts.matches(f"[-+()0-9.,' eE]*{re.escape(unit)}[-+()0-9.,' eE]*")
    if (bad := cells.present_among(~has_unit)).any() and (bad := bad & ~texts.among(["0"])).any():
        raise BadCellsError(
            bad, f"is not in {unit}, as other cells are", "Write the whole column in one unit."
        )
    # Accountants put brackets around a negative amount.
    changes = {f"{unit} ": "", f" {unit}": "", unit: "", "(": "-", ")": ""}
    return replace(cells, texts=texts.replace(changes))


def _read_grouped(cells: Cells, marks: DecimalMarks) -> Floats:
    texts, present = cells.ascii_texts, ~cells.missing
    fits = {mark: texts.matches(form) for mark, form in NUMBER_WITH.items()}
    misfits = {
        ".": present & ~fits["."],
        ",": present & ~np.where(cells.stored, fits["."], fits[","]),
    }
    if (bad := misfits["."] & misfits[","]).any():
        raise BadCellsError(bad, *_NOT_A_NUMBER)
    mark = marks.given or ("," if misfits[","].sum() < misfits["."].sum() else ".")
    if misfits[mark].any():
        raise BadCellsError(
            misfits[mark],
            f"is not a number with the decimal mark '{mark}', which "
            + ("`decimal` asks for" if marks.given else "other cells of the column use"),
            "Use one decimal mark throughout.",
        )
    if not misfits["."].any() and not misfits[","].any():
        mark = _choose_between_readings(cells, present & ~cells.stored, marks)
    numbers = texts.replace({" ": "", "'": "", ".": "", ",": ""} | {mark: "."}).floats(".")
    if cells.stored.any():
        numbers = np.where(cells.stored, texts.floats("."), numbers)
    return np.where(present, numbers, np.nan)


def _choose_between_readings(cells: Cells, written: Mask, marks: DecimalMarks) -> Mark:
    holders = {sign: written & cells.ascii_texts.matches(f".*[{sign}].*") for sign in NUMBER_WITH}
    verdicts = {marks.settle(sign, cells) for sign, rows in holders.items() if rows.any()} or {"."}
    if len(verdicts) == 1 and (mark := verdicts.pop()):
        return mark
    raise BadCellsError(
        holders["."] | holders[","],
        "has two readings, with a decimal mark or a thousands separator, and no cell of the "
        "column settles which",
        "Set `decimal` to '.' or ',', whichever is the decimal mark.",
    )
