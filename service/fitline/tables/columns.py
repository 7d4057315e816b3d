"""A column once its cells are understood: numbers, times, durations or categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.names import level_key

ColumnType = Literal["number", "time", "duration", "category"]
Instants = NDArray[np.datetime64]


@dataclass(frozen=True)
class Numbers:
    type: ClassVar[ColumnType] = "number"
    values: Floats  # finite, or NaN where missing

    def missing(self) -> Mask:
        return np.isnan(self.values)


@dataclass(frozen=True)
class Durations(Numbers):
    """In days."""

    type: ClassVar[ColumnType] = "duration"


@dataclass(frozen=True)
class Times:
    type: ClassVar[ColumnType] = "time"
    values: Instants  # datetime64[us] in UTC, or NaT where missing

    def missing(self) -> Mask:
        return np.isnat(self.values)


@dataclass(frozen=True)
class Categories:
    type: ClassVar[ColumnType] = "category"
    levels: tuple[str, ...]  # as first written, in order of appearance
    codes: Indices  # into levels, or -1 where missing
    cased: "Categories | None" = None  # the same with letter case kept, if that gives more levels

    @classmethod
    def of(cls, texts: Sequence[str], codes: Indices) -> Self:
        """Gather the spellings of each level. `codes` point into `texts`; blank text is missing."""
        merged, cased = (_gather(texts, codes, match_case) for match_case in (False, True))
        return cls(*merged, cls(*cased) if len(cased[0]) > len(merged[0]) else None)

    def missing(self) -> Mask:
        return self.codes < 0


def _gather(
    texts: Sequence[str], codes: Indices, match_case: bool
) -> tuple[tuple[str, ...], Indices]:
    levels: list[str] = []
    code_of_key = {"": -1}
    new_codes = []
    for text in texts:
        key = level_key(text, match_case)
        if key not in code_of_key:
            code_of_key[key] = len(levels)
            levels.append(text)
        new_codes.append(code_of_key[key])
    return tuple(levels), np.array(new_codes, np.intp)[codes]


Column = Numbers | Times | Categories


def iso_text(instant: np.datetime64 | int) -> str:
    """An instant, or microseconds from 1970, in ISO 8601."""
    return str(np.array(instant, "datetime64[us]")).removesuffix(".000000") + "Z"
