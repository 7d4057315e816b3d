"""Text with one row to a line, split by polars.

In a long file, columns that begin as plain decimals are parsed while they are split. They still
answer as text, which is split out again for the few rows that the cell reader looks at.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.caching import cached_property
from fitline.solver.ranges import all_finite
from fitline.tables.cells.series import SeriesTexts, side_by_side
from fitline.tables.cells.spelling import Mark
from fitline.tables.cells.texts import Texts
from fitline.tables.line_index import LineIndex, count_byte

_SHARE_BY_LINE = 0.01  # of the rows. Beyond it, splitting them all is quicker
_SAMPLED_ROWS = 250  # besides, which any file may need


class Decimals(NamedTuple):
    columns: Collection[int] = ()
    mark: Mark = "."


NO_DECIMALS = Decimals()


def split(
    text: bytes,
    delimiter: str,
    width: int,
    n_skipped: int = 0,
    decimals: Decimals = NO_DECIMALS,
    has_quotes: bool = True,
) -> pl.DataFrame:
    """It fails on a long row, fills a short one with nulls, and makes a bad decimal null."""
    schema = {str(at): pl.Float64 if at in decimals.columns else pl.String for at in range(width)}
    if not text:
        return pl.DataFrame(schema=schema)
    return pl.read_csv(
        text,
        has_header=False,
        separator=delimiter,
        quote_char='"' if has_quotes else None,
        skip_lines=n_skipped,
        schema=schema,
        ignore_errors=bool(decimals.columns),
        decimal_comma=decimals.mark == ",",
    )


class RegularRows:
    def __init__(
        self, index: LineIndex, lines: range, delimiter: str, width: int, decimals: Decimals
    ):
        self._index, self._lines, self._decimals = index, lines, decimals
        self._delimiter, self._width = delimiter, width
        self._looked_at: dict[tuple[int, ...], pl.DataFrame] = {}
        self.frame = self._split(decimals)

    @cached_property
    def as_text(self) -> pl.DataFrame:
        return self._split(NO_DECIMALS) if self._decimals.columns else self.frame

    def some(self, rows: Sequence[int] | Indices) -> pl.DataFrame:
        """As text."""
        most = len(self._lines) * _SHARE_BY_LINE + _SAMPLED_ROWS
        room, key = most - sum(map(len, self._looked_at)), tuple(rows) if len(rows) < most else None
        if key not in self._looked_at:
            if key is None or len(rows) > room or "as_text" in vars(self):
                return self.as_text[np.asarray(rows, np.intp)]
            # polars makes something of blank lines at the ends, or a start like a packed file's.
            frame = self._delimiter.join("0" * self._width).encode()
            text = b"\n".join([frame, *(self._index.line(self._lines[row]) for row in key), frame])
            self._looked_at[key] = split(text, self._delimiter, self._width)[1:-1]
        assert key is not None
        return self._looked_at[key]

    def columns(self) -> list[Texts]:
        columns: list[Texts] = [SeriesTexts(series) for series in self.frame]
        parsed, mark = sorted(self._decimals.columns), self._decimals.mark
        if not parsed:
            return columns
        if mark == "," and self._has_points_among(parsed, columns):
            return [SeriesTexts(series) for series in self.as_text]
        numbers = side_by_side([self.frame.to_series(at) for at in parsed])
        for at, values in zip(parsed, numbers.T, strict=True):
            columns[at] = _ParsedTexts(self, at, values, mark)
        self.frame = self.frame.clear()
        return columns

    def count(self, character: str) -> int:
        return count_byte(self._text, character.encode())

    def count_blank(self) -> int:
        """Of the lines after the first."""
        characters = np.frombuffer(self._text, np.uint8)
        starts = np.flatnonzero(characters[:-1] == ord("\n")) + 1
        return int(np.count_nonzero(np.isin(characters[starts], list(b"\r\n"))))

    @property
    def _text(self) -> memoryview:
        start, stop = map(self._index.start_of, (self._lines.start, self._lines.stop))
        return memoryview(self._index.text)[start:stop]

    def _has_points_among(self, parsed: list[int], columns: list[Texts]) -> bool:
        """Asked for decimal commas, polars takes a point too."""
        others = (texts for at, texts in enumerate(columns) if at not in parsed)
        return bool(n_points := self.count(".")) and n_points > sum(t.count(".") for t in others)

    def _split(self, decimals: Decimals) -> pl.DataFrame:
        frame = split(
            self._index.text,
            self._delimiter,
            self._width,
            self._lines.start - 1,
            decimals,
            self._index.has_quotes,
        )
        return frame.head(len(self._lines))


class _ParsedTexts(SeriesTexts):
    def __init__(self, rows: RegularRows, column: int, numbers: Floats, mark: Mark):
        self._rows, self._column, self._numbers, self._mark = rows, column, numbers, mark

    @cached_property
    def series(self) -> pl.Series:  # type: ignore[override]
        return self._rows.as_text.to_series(self._column)

    def __len__(self) -> int:
        return len(self._numbers)

    def take(self, rows: Indices) -> Texts:
        return SeriesTexts(self._rows.some(rows).to_series(self._column))

    def some(self, rows: Sequence[int]) -> list[str]:
        return [(t or "").strip() for t in self._rows.some(rows).to_series(self._column).to_list()]

    def empty(self) -> Mask:
        empty = np.isnan(self._numbers)
        if len(unread := np.flatnonzero(empty)):
            empty[unread] = self.take(unread).empty()
        return empty

    def floats(self, mark: Mark) -> Floats:
        if mark != self._mark:
            return super().floats(mark)
        if all_finite(self._numbers):
            return self._numbers
        numbers, unread = self._numbers.copy(), np.flatnonzero(np.isnan(self._numbers))
        numbers[unread] = self.take(unread).floats(mark)  # some may only have a margin
        return numbers
