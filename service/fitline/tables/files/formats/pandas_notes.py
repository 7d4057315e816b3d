"""What pandas notes in a Parquet or Arrow file, and polars does not read."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import polars as pl


class PandasNotes(NamedTuple):
    levels: list[Any]  # of its index: each the name of a column, or a range
    categories: frozenset[str]  # of numbers or dates, they would pass for plain ones

    @classmethod
    def among(cls, metadata: Mapping[str, str]) -> Self:
        notes = json.loads(metadata.get("pandas", "{}"))
        coded = (c for c in notes.get("columns", ()) if c.get("pandas_type") == "categorical")
        names = frozenset(column.get("field_name", column["name"]) for column in coded)
        return cls(list(notes.get("index_columns", ())), names)

    @property
    def are_plain(self) -> bool:
        has_index = any(isinstance(level, str) or level["name"] for level in self.levels)
        return not (has_index or self.categories)

    def with_index_first(self, frame: pl.DataFrame, rows: range | None = None) -> pl.DataFrame:
        """pandas stores its index last, where it would be taken for y, or only describes it."""
        first = [_index_column(level, frame, rows) for level in self.levels]
        named = [series for series in first if series is not None]
        taken = {series.name for series in named}
        return pl.DataFrame([*named, *(series for series in frame if series.name not in taken)])


def _index_column(level: Any, frame: pl.DataFrame, rows: range | None) -> pl.Series | None:
    if isinstance(level, str):
        return frame[level] if level in frame.columns else None
    numbers = range(level["start"], level["stop"], level["step"])
    numbers = numbers[rows.start : rows.stop] if rows else numbers
    is_usable = level["name"] and level["name"] not in frame.columns and len(numbers) == len(frame)
    return pl.Series(str(level["name"]), numbers) if is_usable else None
