"""A column once its cells are understood: numbers, times or categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.names import level_key

ColumnType = Literal["number", "time", "category"]
Instants = NDArray[np.datetime64]


@dataclass(frozen=True)
class Numbers:
    type: ClassVar[ColumnType] = "number"
    values: Floats  # finite, or NaN where missing

    def missing(self) -> Mask:
        return np.isnan(self.values)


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

    @classmethod
    def of(cls, texts: Sequence[str | None]) -> Self:
        """Gather the spellings of each level. None and blank text are missing."""
        levels: list[str] = []
        code_of_key = {"": -1}
        code_of_text: dict[str | None, int] = {}
        for text in dict.fromkeys(texts):
            key = level_key(text or "")
            if text and key not in code_of_key:
                code_of_key[key] = len(levels)
                levels.append(text.strip())
            code_of_text[text] = code_of_key[key]
        codes = np.fromiter(map(code_of_text.__getitem__, texts), np.intp, len(texts))
        return cls(tuple(levels), codes)

    def missing(self) -> Mask:
        return self.codes < 0


Column = Numbers | Times | Categories


def iso_text(instant: np.datetime64 | int) -> str:
    """An instant, or microseconds from 1970, in ISO 8601."""
    return str(np.array(instant, "datetime64[us]")).removesuffix(".000000") + "Z"
