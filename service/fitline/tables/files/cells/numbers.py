"""Reading a column of numbers, whose decimal mark is settled by the column as a whole."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.tables.files.arrow import matches, pa, pc
from fitline.tables.files.cells.column import BadCellsError, Cells
from fitline.tables.files.cells.spelling import NUMBER_WITH, Mark

_NUMBER_WITH = {mark: re.compile(pattern) for mark, pattern in NUMBER_WITH.items()}
_BELOW_A_THOUSAND = "[+-]?(?:0|[1-9][0-9]{0,2})"
_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"


class DecimalMarks:
    """What the rest of a file says about a column such as 1,234 that reads both ways."""

    def __init__(self, columns: Sequence[Cells], delimiter: str | None, given: Mark | None):
        self.given = given
        self._columns = columns
        self._delimiter = delimiter

    def settle(self, sign: Mark, cells: Cells) -> Mark | None:
        """The decimal mark of a column whose only doubt is about `sign`, or None."""
        if self.given:
            return self.given
        # Only the same sign is evidence: 1.5 in one column does not make 1,234 a thousand.
        marks = {mark for mark, signs in self._evidence if sign in signs}
        if marks:
            return marks.pop() if len(marks) == 1 else None
        if sign != "." or self.usual() != ".":
            return None
        is_shown = any(mark == "." for mark, _ in self._evidence)
        return "." if is_shown or not _looks_like_thousands(cells) else None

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
        evidence = []
        for cells in self._columns:
            texts = cells.sample(~cells.stored)
            marks = [mark for mark, form in _NUMBER_WITH.items() if all(map(form.fullmatch, texts))]
            if len(marks) == 1:
                evidence.append((marks[0], set("".join(texts))))
        return evidence


def _looks_like_thousands(cells: Cells) -> bool:
    """As in 987, 2.050: what pads 2.05 to three decimals would have written 987.000."""
    if cells.plain_numbers is not None:  # most columns are cleared without a pattern
        lengths = pc.min_max(pc.binary_length(cells.values)).as_py()
        if not lengths["min"] < len("1.000") <= lengths["max"]:
            return False
    either = f"{_BELOW_A_THOUSAND}|{_THOUSANDS}"
    if not all(re.fullmatch(either, text) for text in cells.sample(~cells.stored)):
        return False
    texts = cells.ascii_texts.filter(~cells.missing & ~cells.stored)
    small, grouped = matches(texts, _BELOW_A_THOUSAND), matches(texts, _THOUSANDS)
    return bool((small | grouped).all() and small.any() and matches(texts, ".*0")[grouped].any())


def read_numbers(cells: Cells, marks: DecimalMarks) -> Floats:
    if cells.plain_numbers is not None and _points_are_decimal(cells, marks):
        return cells.plain_numbers

    written = ~cells.missing & ~cells.stored
    fits = {mark: matches(cells.ascii_texts, form) for mark, form in NUMBER_WITH.items()}
    misfits = {
        ".": ~cells.missing & ~fits["."],
        ",": np.where(written, ~fits[","], ~cells.missing & ~fits["."]),
    }
    mark = marks.given or ("," if misfits[","].sum() < misfits["."].sum() else ".")
    if (bad := misfits["."] & misfits[","] | cells.stored & misfits["."]).any():
        raise BadCellsError(
            bad,
            "is not a number",
            "Write a bare number, without units or brackets, or leave the cell empty.",
        )
    if misfits[mark].any():
        raise BadCellsError(
            misfits[mark],
            f"is not a number with the decimal mark '{mark}', which "
            + ("`decimal` asks for" if marks.given else "other cells of the column use"),
            "Use one decimal mark throughout.",
        )
    if not misfits["."].any() and not misfits[","].any():
        mark = _choose_between_readings(cells, written, marks)

    numbers = _convert(cells, mark)
    if np.isinf(numbers).any():
        raise BadCellsError(np.isinf(numbers), "is too large a number", "Rescale the column.")
    return numbers


def _points_are_decimal(cells: Cells, marks: DecimalMarks) -> bool:
    """A quick yes for a column of plain numbers, without a look at each cell."""
    if cells.stored.all():
        return True
    first_settles = not cells.stored[0] and not _NUMBER_WITH[","].fullmatch(cells.text(0))
    return (first_settles and not marks.given) or marks.settle(".", cells) == "."


def _choose_between_readings(cells: Cells, written: Mask, marks: DecimalMarks) -> Mark:
    holders = {sign: written & matches(cells.ascii_texts, f".*[{sign}].*") for sign in NUMBER_WITH}
    verdicts = {marks.settle(sign, cells) for sign, rows in holders.items() if rows.any()} or {"."}
    if len(verdicts) == 1 and (mark := verdicts.pop()):
        return mark
    raise BadCellsError(
        holders["."] | holders[","],
        "has two readings, with a decimal mark or a thousands separator, and no cell of the "
        "column settles which",
        "Set `decimal` to '.' or ',', whichever is the file's decimal mark.",
    )


def _convert(cells: Cells, mark: Mark) -> Floats:
    texts = cells.ascii_texts
    for separator in (" ", "'", "," if mark == "." else "."):
        texts = pc.replace_substring(texts, separator, "")
    texts = pc.if_else(cells.stored, cells.ascii_texts, pc.replace_substring(texts, mark, "."))
    return np.array(pc.if_else(cells.missing, "nan", texts).cast(pa.float64()).to_numpy())
