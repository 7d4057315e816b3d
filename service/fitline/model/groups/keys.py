"""Which group is which: the levels of the `by` columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from fitline.design.factors.category import Category
from fitline.errors import InvalidInputError, excerpt, listing, shorten
from fitline.fields import expecting
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.columns import Categories
from fitline.tables.names import name_key

_Level = str | int | float
GroupName = Annotated[
    _Level | list[_Level] | dict[str, _Level],
    expecting("a group's key, or its level of each `by` column in order"),
    Field(description="Of a model with groups: a key, or its level of each `by` column."),
]


@dataclass(frozen=True)
class Keys:
    factors: tuple[Category, ...]
    positions: Indices  # (groups, factors): among each factor's levels, in rising order

    def __len__(self) -> int:
        return len(self.positions)

    def of(self, index: int) -> dict[str, str]:
        pairs = zip(self.factors, self.positions[index].tolist(), strict=True)
        return {factor.name: factor.levels[position] for factor, position in pairs}

    def in_words(self, index: int) -> str:
        return ", ".join(
            f"{shorten(name)} = {excerpt(level)}" for name, level in self.of(index).items()
        )

    def find(self, positions: Sequence[float | None]) -> int:
        """-1 if there is no such group."""
        return self.index.get(tuple(positions), -1)

    def of_plain_record(self, record: Mapping[str, object]) -> int:
        """-1 unless it has each level just as it is written."""
        return self.find([f.spelt_position(record.get(f.name)) for f in self.factors])

    def named(self, group: GroupName) -> int:
        names = [factor.name for factor in self.factors]
        levels = group if isinstance(group, list) else [group]
        if isinstance(group, Mapping):
            by_key = {name_key(name): level for name, level in group.items()}
            levels = [by_key[key] for key in map(name_key, names) if key in by_key]
        if len(levels) != len(names):
            raise InvalidInputError(f"group needs a level of each of {listing(names)}.", "/group")
        texts, first = list(map(str, levels)), np.zeros(1, np.intp)
        pairs = zip(self.factors, texts, strict=True)
        index = self.find([factor.values(Categories((text,), first))[0] for factor, text in pairs])
        if index < 0:
            raise InvalidInputError(
                f"There is no group {listing(texts)}. The first is {self.in_words(0)}.", "/group"
            )
        return index

    @cached_property
    def index(self) -> dict[tuple[float | None, ...], int]:
        return {tuple(positions): index for index, positions in enumerate(self.positions.tolist())}


class Runs(NamedTuple):
    """Rows in runs that share all their positions, in order of those, and else as sent."""

    rows: Indices
    starts: Indices
    sizes: Indices

    @classmethod
    def of(cls, positions: Sequence[Floats], rows: Indices) -> "Runs":
        """A position is -1 or more."""
        codes = [column[rows] + 1 for column in positions]
        # Narrow integers sort in linear time.
        keys = [code.astype(np.min_scalar_type(int(code.max(initial=0)))) for code in codes]
        order = np.lexsort(keys[::-1])
        changes = np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys])
        starts = np.flatnonzero(np.append(len(rows) > 0, changes))
        return cls(rows[order], starts, np.diff(starts, append=len(rows)))

    def among(self, is_kept: Mask) -> "Runs":
        """With only some of their rows, by a mask over `rows`."""
        sizes = np.add.reduceat(is_kept, self.starts, dtype=np.intp)
        return Runs(self.rows[is_kept], sizes.cumsum() - sizes, sizes)

    def run(self, index: int) -> Indices:
        return self.rows[self.starts[index] :][: self.sizes[index]]
