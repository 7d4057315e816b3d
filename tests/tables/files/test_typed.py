import io
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from fitline.errors import FitlineError, TooLargeError, UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.formats.declared_size import arrow_size, parquet_size
from tests.tables.files.samples import CONTENT, assert_mentions, content, parquet, read, refusal

COLUMNS = CONTENT | {"sold": [date.fromisoformat(day) for day in CONTENT["sold"]]}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"row_group_size": 1},
        {"use_dictionary": False, "column_encoding": {"town": "DELTA_BYTE_ARRAY"}},
    ],
)
def test_the_same_table(options):
    assert content(parquet(COLUMNS, **options)) == CONTENT


def test_types_and_gaps():
    moment = datetime(2024, 1, 31, 9, 30, tzinfo=UTC)
    columns = {
        "whole": pa.array([2**60 + 1, None]),
        "single": pa.array([0.5, float("nan")], pa.float32()),
        "exact": [Decimal("1.234"), None],
        "zoned": pa.array([moment, None], pa.timestamp("ns", "Europe/Zurich")),
        "level": pa.array(["EU", None]).dictionary_encode(),
        "large": pa.array(["a", None], pa.large_string()),
        "flag": [True, None],
        "text": ["1,5", None],
        "nothing": [None, None],
    }
    firsts = [2.0**60, 0.5, 1.234, "2024-01-31T09:30", "EU", "a", "true", 1.5, None]
    assert list(content(parquet(columns)).values()) == [[first, None] for first in firsts]


def test_nested_columns_matter_only_if_used():
    table = read(parquet({"tags": [["a"], ["b"]], "blob": [b"\xff", b""], "y": [1, 2]}))
    assert table.column(2, None).values.tolist() == [1, 2]
    for index in (0, 1):
        with pytest.raises(UnreadableTableError, match="a list, an object or bytes"):
            table.column(index, "category")


def test_the_row_numbers_of_pandas_are_not_a_column():
    file = io.BytesIO()
    pd.DataFrame({"x": [1, 2, 4], "y": [3, 4, 9]}, index=[7, 3, 4]).to_parquet(file)
    assert list(read(file.getvalue()).names) == ["x", "y"]


def test_refusals():
    assert_mentions(refusal(parquet({"y": [1.0, float("inf")]})), "row 2", "'inf'")
    assert_mentions(refusal(parquet({"y": pa.array([], pa.float64())})), "empty")
    assert_mentions(refusal(parquet(COLUMNS)[:-20]), "damaged")


def test_duplicate_and_dotted_names():
    assert_mentions(refusal(parquet(pa.table([[1], [2]], names=["a", "a"]))), "Duplicate")
    assert content(parquet({"a.b": [1], "a": [2]})) == {"a.b": [1], "a": [2]}


def test_a_damaged_byte_never_crashes_the_reader():
    data = parquet(COLUMNS, compression="none", store_schema=False)
    for position in range(4, len(data) - 8):
        with suppress(FitlineError):
            content(data[:position] + b"\x00" + data[position + 1 :])


def test_limits_hold_for_what_is_unpacked():
    with pytest.raises(TooLargeError, match="FITLINE_MAX_VALUES"):
        read(parquet({"y": [0] * 5000}), Limits(max_values=1000))
    with pytest.raises(TooLargeError, match="unpacked"):
        read(parquet({"note": ["a" * 1000] * 5000}), Limits(max_body_bytes=10**5))


def arrow(columns, kind="stream", **options):
    table, file = pa.table(columns), io.BytesIO()
    opener = pa.ipc.new_stream if kind == "stream" else pa.ipc.new_file
    with opener(file, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=2000)
    return file.getvalue()


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
@pytest.mark.parametrize("kind", ["stream", "file"])
def test_arrow_is_read_and_held_to_the_limits(kind, compression):
    data = arrow(COLUMNS, kind, compression=compression)
    assert (content(data), read(data).reading.format) == (CONTENT, "arrow")
    assert_mentions(refusal(data[:-40]), "damaged")
    zeros = arrow({"y": [0] * 5000, "z": [None] * 5000}, kind, compression=compression)
    assert arrow_size(zeros) == (10_000, 40_000)
    with pytest.raises(TooLargeError, match="FITLINE_MAX_BODY_BYTES"):
        read(zeros, Limits(max_body_bytes=39_999))


def test_arrow_as_polars_writes_it():
    frame = pl.DataFrame(pa.table(COLUMNS)).with_columns(pl.col("town").cast(pl.Categorical))
    for data in (frame.write_ipc(None, compression="zstd"), frame.write_ipc_stream(None)):
        assert content(data.getvalue()) == CONTENT
        assert read(data.getvalue()).column(1, None).levels == ("Zürich", "São Paulo")


def test_the_size_that_parquet_declares():
    data = parquet({"y": range(5000), "note": ["a" * 100] * 5000}, row_group_size=300)
    footer = pq.read_metadata(io.BytesIO(data))
    unpacked = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
    assert parquet_size(data) == (10_000, unpacked)


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_a_duration_is_in_days_whatever_its_tick(unit):
    column = read(parquet({"t": np.array([6, 36], "m8[h]").astype(f"m8[{unit}]")})).column(0, None)
    assert (column.type, column.values.tolist()) == ("duration", [0.25, 1.5])


def test_a_date_beyond_every_calendar():
    data = parquet({"t": pa.array([0, None, 2**31 - 1], pa.date32())})
    assert_mentions(refusal(data), "row 3", "years 1 to 9999")


def test_int96_times_do_not_wrap_around():
    times = {"t": [datetime(1500, 1, 1), datetime(2500, 1, 1)]}
    data = parquet(times, use_deprecated_int96_timestamps=True, store_schema=False)
    assert content(data) == {"t": ["1500-01-01", "2500-01-01"]}


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index([4, 9], name="k"), [4, 9]),
        (pd.RangeIndex(5, 9, 2, name="k"), [5, 7]),
        (pd.period_range("2024-01", periods=2, freq="M", name="k"), ["2024-01-01", "2024-02-01"]),
        (pd.period_range("2024-04", periods=2, freq="Q", name="k"), ["2024-04-01", "2024-07-01"]),
    ],
)
def test_a_named_index_of_pandas_is_the_first_column(index, expected):
    frame = pd.DataFrame({"y": [1, 2]}, index)
    feather = io.BytesIO()
    pyarrow.feather.write_feather(frame.reset_index(), feather)
    for data in (frame.to_parquet(), feather.getvalue()):
        assert list(content(data).items()) == [("k", expected), ("y", [1, 2])]


@pytest.mark.parametrize("gaps", [[], [None], [float("nan")]])
def test_many_floats_read_a_few_columns_at_a_time_are_the_same_table(gaps, monkeypatch):
    columns = {f"c{at}": [at + row / 7 for row in range(50)] for at in range(7)}
    columns["c5"][: len(gaps)] = gaps
    whole = read(data := parquet(columns, row_group_size=16))
    monkeypatch.setattr("fitline.tables.files.formats.typed._CELLS_AT_ONCE", 160)
    in_steps = read(data)
    assert (in_steps.names, in_steps.n_rows) == (whole.names, 50)
    assert (in_steps.matrix is None) == bool(gaps)
    for at, expected in enumerate(columns.values()):
        np.testing.assert_array_equal(in_steps.column(at, None).values, np.array(expected, float))
        assert in_steps.given(at).texts.series.equals(whole.given(at).texts.series)


def from_pandas(frame, kind):
    file = io.BytesIO()
    if kind == "stream":
        with pa.ipc.new_stream(file, pa.table(frame).schema) as writer:
            writer.write(pa.table(frame))
    else:
        getattr(frame, f"to_{kind}")(file)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["parquet", "feather", "stream"])
def test_what_pandas_notes_and_an_offset_without_a_name(kind):
    times = pd.to_datetime(["2024-01-01T10:00+05:30"] * 2)
    frame = pd.DataFrame({"z": pd.Categorical([1, 2]), "t": times, "y": [1.0, 2]})
    table = content(from_pandas(frame.set_axis(pd.Index([7, 3], name="k")), kind))
    assert [*table.items()] == [
        ("k", [7, 3]),
        ("z", ["1", "2"]),
        ("t", ["2024-01-01T04:30"] * 2),
        ("y", [1, 2]),
    ]


@pytest.mark.parametrize("frequency", ["W", "W-MON", "W-SAT", "Q", "Q-MAR", "Q-JAN", "Y", "Y-JUN"])
def test_a_period_of_any_calendar_is_the_time_that_it_starts(frequency):
    periods = pd.period_range("1969-06", periods=40, freq=frequency)
    found = content(from_pandas(pd.DataFrame({"p": periods}), "parquet"))
    assert found["p"] == list(periods.start_time.strftime("%Y-%m-%d"))


def test_bins_are_levels_as_pandas_prints_them():
    bins = pd.cut([1, 2, 3], 2)
    assert content(from_pandas(pd.DataFrame({"b": bins}), "feather"))["b"] == [*map(str, bins)]


def test_a_gap_among_categories_in_arrow_is_named_and_the_remedies_work():
    frame = pd.DataFrame({"g": pd.Categorical(["u", None])})
    assert_mentions(refusal(from_pandas(frame, "feather")), "missing values", "Write Parquet")
    for data in (from_pandas(frame, "parquet"), from_pandas(frame.astype("string"), "feather")):
        assert content(data) == {"g": ["u", None]}


def test_a_nameless_index_of_years_is_a_column():
    frame = pd.DataFrame({"y": [1.0, 2, 4]}, index=[2001, 2003, 2004])
    assert [*content(frame.to_parquet()).values()] == [[2001, 2003, 2004], [1, 2, 4]]


@pytest.mark.parametrize("cell", ["a" * 1000, b"a" * 1000], ids=["text", "bytes"])
def test_a_cell_that_is_stored_once_counts_in_every_row(cell):
    with pytest.raises(TooLargeError, match="unpacked"):
        read(parquet({"long": [cell] * 1000}), Limits(max_body_bytes=100_000))
