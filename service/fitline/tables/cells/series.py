"""A polars Series as cells."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.caching import cached_property
from fitline.solver.cores import in_parts
from fitline.tables.cells.coded import CodedTexts
from fitline.tables.cells.column import Cells
from fitline.tables.cells.frame_times import is_utc, period_starts
from fitline.tables.cells.spelling import NOT_PLAIN, Mark
from fitline.tables.cells.texts import ListTexts, Packed, Texts

_ROWS_WORTH_THREADS, _GLIMPSE = 100_000, 1000
_INTERVALS = {"left": "[{}, {})", "right": "({}, {}]", "both": "[{}, {}]", "neither": "({}, {})"}
# Or else polars crashes on an offset that has no name, such as +05:30.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


class SeriesTexts(Texts):
    def __init__(self, series: pl.Series):
        """A series of any type is written out only when its text is needed."""
        self.series = series

    @cached_property
    def trimmed(self) -> pl.Series:
        series = self.series
        if series.dtype == pl.Duration:
            series = _clock_texts(series)
        elif series.dtype.is_float():
            series = series.fill_nan(None)
        elif series.dtype in (pl.Date, pl.Datetime):  # polars cannot write a year that is too far
            is_near = np.abs(series.to_numpy().astype("M8[Y]").astype(np.float64)) < 1e5
            near = series.set(pl.Series(~is_near), None).cast(pl.String)
            near = near.str.replace(r"\.0+($|\+)", "${1}").str.replace("+00:00", "Z", literal=True)
            series = near.fill_null(series.to_physical().cast(pl.String))
        return _evaluate(series, pl.first().cast(pl.String).str.strip_chars().fill_null(""))

    def __len__(self) -> int:
        return len(self.series)

    def take(self, rows: Indices) -> Texts:
        return SeriesTexts(self.series.gather(rows))

    def _between(self, start: int, stop: int) -> Texts:
        return SeriesTexts(self.series[start:stop])

    def tolist(self) -> list[str]:
        return self.trimmed.to_list()

    def matches(self, pattern: str) -> Mask:
        if self._repeats_a_few:
            return self._coded.matches(pattern)
        return _evaluate(self.trimmed, pl.first().str.contains(f"^(?:{pattern})$")).to_numpy()

    def among(self, texts: Collection[str]) -> Mask:
        return self.trimmed.is_in(list(texts)).to_numpy()

    def some(self, rows: Sequence[int]) -> list[str]:
        if self.series.dtype != pl.String:
            return super().some(rows)
        return [(self.series.item(row) or "").strip() for row in rows]

    def empty(self) -> Mask:
        is_visible = (pl.first().min() > "!") & (pl.first().max() < "~")
        is_full = self.series.dtype == pl.String and not self.series.has_nulls()
        if is_full and _evaluate(self.series, is_visible).item():  # none starts with a space
            return np.zeros(len(self), bool)
        return super().empty()

    def floats(self, mark: Mark) -> Floats:
        def convert(texts: pl.Series) -> Floats:
            cell = pl.first()
            if mark == ",":
                cell = cell.str.replace(",", ".", literal=True)
                if self.count("."):
                    cell = pl.when(~pl.first().str.contains(".", literal=True)).then(cell)
            return _evaluate(texts, cell.cast(pl.Float64, strict=False)).to_numpy()

        if self.series.dtype == pl.String and not np.isnan(numbers := convert(self.series)).any():
            return numbers  # most columns need no trimming
        return convert(self.trimmed)

    def replace(self, changes: Mapping[str, str]) -> Texts:
        return SeriesTexts(self.trimmed.str.replace_many(dict(changes), leftmost=True))

    def blank(self, rows: Mask) -> Texts:
        return SeriesTexts(self.trimmed.set(pl.Series(rows), ""))

    def distinct(self) -> tuple[list[str], Indices]:
        return self._coded.distinct()

    @cached_property
    def _repeats_a_few(self) -> bool:
        if len(self) < _ROWS_WORTH_THREADS:
            return False
        return self.series.gather_every(len(self) // _GLIMPSE).n_unique() < _GLIMPSE / 10

    @cached_property
    def _coded(self) -> Texts:
        """Only the different texts are then trimmed."""
        is_text = self.series.dtype in (pl.String, pl.Categorical, pl.Enum)
        series = self.series if is_text else self.trimmed
        different = series.unique(maintain_order=True).drop_nulls().cast(pl.String)
        codes = (
            series.cast(pl.Enum(different)).to_physical().cast(pl.Int64).fill_null(len(different))
        )
        return CodedTexts(ListTexts([*different.to_list(), ""]), codes.to_numpy())

    def _pack(self) -> Packed:
        texts = self.series if self.series.dtype == pl.String else self.trimmed
        joined = texts.str.join("").cast(pl.Binary).item()
        return Packed(joined, texts.str.len_bytes().fill_null(0).to_numpy())


def series_cells(series: pl.Series) -> Cells:
    """Typed values keep their type. Only a series of text is read as text."""
    return replace(_typed_cells(series), source=series)


def _extension_cells(stored: pl.Series, kind: pl.Extension) -> Cells:
    if kind.ext_name() == "pandas.period":
        frequency = json.loads(kind.ext_metadata() or "{}").get("freq", "")
        starts = period_starts(stored.cast(pl.Float64).to_numpy(), frequency)
        return _typed_cells(stored.cast(pl.Binary) if starts is None else pl.Series(starts))
    if kind.ext_name() == "pandas.interval":  # as pandas prints them
        form = _INTERVALS[json.loads(kind.ext_metadata() or "{}")["closed"]]
        ends = map(pl.first().struct.field, ("left", "right"))
        labels = _evaluate(stored, pl.format(form, *ends))
        return Cells(SeriesTexts(labels), is_category=True)
    return _typed_cells(stored)


def _typed_cells(series: pl.Series) -> Cells:
    kind = series.dtype
    if isinstance(kind, pl.Extension):
        return _extension_cells(series.ext.storage(), kind)
    if kind in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return Cells(SeriesTexts(series), is_category=kind in (pl.Categorical, pl.Enum))
    if kind == pl.Time:
        series = series.cast(pl.Duration("ns"))
    if isinstance(kind, pl.Datetime) and kind.time_zone:  # in UTC, whatever the zone is called
        utc = series.to_physical().cast(pl.Datetime(kind.time_unit, "UTC"))
        local_times = None if is_utc(kind.time_zone) else partial(_local_times, series)
        return Cells(SeriesTexts(utc), utc.to_numpy(), local_times=local_times)
    if kind == pl.Boolean:
        return Cells(SeriesTexts(series), series.cast(pl.Float64).to_numpy(), are_flags=True)
    if kind.is_numeric() or kind.is_temporal():
        is_foreign = kind in (pl.Decimal, pl.Int128, pl.UInt128)  # to NumPy
        return Cells(SeriesTexts(series), (series.cast(float) if is_foreign else series).to_numpy())
    return Cells(SeriesTexts(pl.repeat(NOT_PLAIN, len(series), eager=True)))


def _local_times(series: pl.Series) -> np.ndarray:
    zone = getattr(series.dtype, "time_zone", "")
    if not zone.startswith(("+", "-")):
        return series.dt.replace_time_zone(None).to_numpy()
    ahead = datetime.strptime(zone, "%z").utcoffset()
    return np.asarray(series.to_numpy() + np.timedelta64(ahead))


def side_by_side(columns: Sequence[pl.Series], room: Floats | None = None) -> Floats:
    """Columns of floats, (n, k). polars' own `to_numpy` takes five times as long."""
    numbers = np.empty((len(columns), len(columns[0]))) if room is None else room

    def copy(some: slice) -> None:
        for series, out in zip(columns[some], numbers[some], strict=True):
            np.concatenate([chunk.to_numpy() for chunk in series.get_chunks()], out=out)

    in_parts(copy, *numbers.shape)
    return numbers.T


def _evaluate(series: pl.Series, expression: pl.Expr) -> pl.Series:
    """The streaming engine shares one long column among the cores."""
    frame = series.to_frame()
    if len(series) < _ROWS_WORTH_THREADS:
        return frame.select(expression).to_series()
    return frame.lazy().select(expression).collect(engine="streaming").to_series()


def _clock_texts(durations: pl.Series) -> pl.Series:
    """As hh:mm:ss, which fitline and spreadsheets both read."""
    ticks = pl.first().dt.total_microseconds()
    clock = (ticks.abs() % 3_600_000_000 * 1000).cast(pl.Time).dt.to_string("%M:%S%.f")
    sign = pl.when(ticks < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    hours = (ticks.abs() // 3_600_000_000).cast(pl.String).str.zfill(2)
    return _evaluate(durations, pl.format("{}{}:{}", sign, hours, clock))
