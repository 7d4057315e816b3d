"""A column once its cells are understood: numbers, times, durations or categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.names import level_key

ColumnType = Literal["number", "time", "duration", "category"]
# A clock is a time as it is written, whatever its offset. A flag is true, false or a number.
Expected = ColumnType | Literal["clock", "flag"]
Instants = NDArray[np.datetime64]
MICROSECONDS_IN_DAY = 86_400e6
NO_TIME = np.iinfo(np.int64).min  # the ticks of NaT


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
class Flags(Numbers):
    """They came typed as true and false."""


@dataclass(frozen=True)
class Times:
    type: ClassVar[ColumnType] = "time"
    values: Instants  # datetime64[us] in UTC, or NaT where missing

    def missing(self) -> Mask:
        return np.asarray(self.values.view(np.int64) == NO_TIME)


@dataclass(frozen=True)
class Clocks(Times):
    """Times that came with offsets, as they were written and not in UTC."""

    is_local: Mask | None = None  # by row. Rows with none among them are in UTC after all


@dataclass(frozen=True)
class Categories:
    type: ClassVar[ColumnType] = "category"
    levels: tuple[str, ...]  # as first written, in order of appearance
    codes: Indices  # into levels, or -1 where missing
    written: "Categories | None" = None  # a level for each spelling, if any has several

    @classmethod
    def of(cls, texts: Sequence[str], codes: Indices, match_case: bool = False) -> "Categories":
        """Gather the spellings of each level. `codes` point into `texts`; blank text is missing."""
        keys = [level_key(text, match_case) for text in texts]
        merged = _gather(texts, keys, codes)
        if len(merged.levels) == len(keys) - keys.count(""):
            return merged
        spellings = [key and text for key, text in zip(keys, texts, strict=True)]
        return replace(merged, written=_gather(texts, spellings, codes))

    def with_case(self) -> "Categories":
        """The same, but with AA apart from aa."""
        written = self.written or self
        return self.of([*written.levels, ""], written.codes, match_case=True)

    def missing(self) -> Mask:
        return self.codes < 0


def _gather(texts: Sequence[str], keys: list[str], codes: Indices) -> Categories:
    if len({"", *keys}) > len(keys):  # each is a level of its own
        return Categories(tuple(texts), codes)
    levels: list[str] = []
    code_of_key = {"": -1}
    for text, key in zip(texts, keys, strict=True):
        if key not in code_of_key:
            code_of_key[key] = len(levels)
            levels.append(text)
    return Categories(tuple(levels), np.array([code_of_key[key] for key in keys], np.intp)[codes])


Column = Numbers | Times | Categories


def iso_text(instant: np.datetime64 | int) -> str:
    """An instant, or microseconds from 1970, in ISO 8601."""
    return str(np.array(instant, "datetime64[us]")).removesuffix(".000000") + "Z"
