"""What a Python caller passes gives the table that the same data give in JSON."""

import pickle
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fitline
from fitline.errors import InvalidInputError
from fitline.tables import python
from fitline.tables.cells.options import CellOptions
from fitline.tables.python import python_table

COLUMNS = {"a": [1.0, 2.0, 3.0], "b": [4, 5, 6]}
ROWS = [[1, 4], [2, 5], [3, 6]]


def values(table, expected=None):
    return [table.column(i, expected).values.tolist() for i in range(len(table.names))]


@pytest.mark.parametrize(
    ("value", "names", "shape"),
    [
        ([1, 2, 3], ["x"], "flat"),
        (range(1, 4), ["x"], "flat"),
        ({"a": 1, "b": 2, "c": 3}.values(), ["x"], "flat"),
        (np.array([b"1", b"2", b"3"]), ["x"], "flat"),
        (("1", 2, np.float32(3)), ["x"], "flat"),
        (np.arange(1, 4, dtype=np.uint8), ["x"], "flat"),
        (pd.Series([1, 2, 3]), ["x"], "flat"),
        (pd.Series([1, 2, 3], name="a", dtype="Int64"), ["a"], "columns"),
        (pa.array([1, 2, 3]), ["x"], "flat"),
        (ROWS, ["x1", "x2"], "rows"),
        ([tuple(row) for row in ROWS], ["x1", "x2"], "rows"),
        (np.array(ROWS, object), ["x1", "x2"], "rows"),
        ([{"a": a, "b": np.int64(b)} for a, b in ROWS], ["a", "b"], "records"),
        (COLUMNS, ["a", "b"], "columns"),
        (pd.DataFrame(COLUMNS), ["a", "b"], "columns"),
        (pa.table(COLUMNS), ["a", "b"], "columns"),
        (pl.DataFrame(COLUMNS), ["a", "b"], "columns"),
        (pl.Series([1, 2, 3]), ["x"], "flat"),
        (np.rec.fromarrays(list(COLUMNS.values()), names="a,b"), ["a", "b"], "columns"),
    ],
)
def test_every_container_gives_the_same_numbers(value, names, shape):
    table = pickle.loads(pickle.dumps(python_table(value, "x")))
    assert (list(table.names), table.shape, table.n_rows) == (names, shape, 3)
    assert values(table) == list(COLUMNS.values())[: len(names)]


def test_a_matrix_is_not_copied():
    matrix = np.random.default_rng(0).normal(size=(5, 3))
    assert np.shares_memory(python_table(matrix, "x").matrix, matrix)


@pytest.mark.parametrize(
    "value",
    [
        [1, None, 3],
        [1, float("nan"), 3],
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        pd.Series([1, None, 3], dtype="Int64"),
        pa.array([1, None, 3]),
        pd.Series(pd.to_datetime(["2024-01-01", None, "2024-01-03"], utc=True)),
    ],
)
def test_missing_cells(value):
    assert python_table(value, "x").column(0, None).missing().tolist() == [False, True, False]


@pytest.mark.parametrize(
    "value",
    [
        [date(2024, 1, 31)],
        [datetime(2024, 1, 31)],
        np.array(["2024-01-31"], "datetime64[D]"),
        pd.Series([pd.Timestamp("2024-01-31T01:00+01:00")]),
        pa.array([date(2024, 1, 31)]),
    ],
)
def test_dates_are_times(value):
    assert values(python_table(value, "x")) == [[datetime(2024, 1, 31)]]


def test_text_is_a_category_when_asked():
    frame = pd.DataFrame({"town": ["east", None, "west"]})
    column = python_table(frame, "x").column(0, "category")
    assert (column.levels, column.codes.tolist()) == (("east", "west"), [0, -1, 1])


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (np.array([[1, 2], [3, np.inf]]), r"x\[1\]\[1\].* is not finite"),
        ({"a": np.array([1, -np.inf])}, r"x\.a\[1\].* is not finite"),
        ([[1, 2], [3]], "ragged"),
        ({"a": [1, 2], "b": [1]}, "equal length"),
        (np.zeros((2, 2, 2)), "shape"),
        ([], "x "),
    ],
)
def test_refusals_name_the_place(value, words):
    with pytest.raises(InvalidInputError, match=words):
        values(python_table(value, "x"))


def test_frames_keep_their_types():
    frame = pd.DataFrame(
        {
            "took": pd.to_timedelta([6, 36], unit="h"),
            "flag": [True, False],
            "lot": pd.Categorical(["10", "2"]),
            "code": [-9999, 1],
        }
    )
    for value in (frame, pl.from_pandas(frame), pl.from_pandas(frame).lazy(), pa.table(frame)):
        took, flag, lot, code = (python_table(value, "x").column(i, None) for i in range(4))
        assert (took.type, took.values.tolist()) == ("duration", [0.25, 1.5])
        assert (flag.values.tolist(), code.values.tolist()) == ([1, 0], [-9999, 1])
        assert lot.levels == ("10", "2")


def test_periods_are_the_times_that_they_start():
    months = pd.Series(pd.period_range("2024-01", periods=2, freq="M"))
    assert values(python_table(months, "x")) == [[datetime(2024, 1, 1), datetime(2024, 2, 1)]]


def test_lists_and_arrays_need_no_table_library():
    script = """
import sys, numpy
import fitline
from fitline.tables import python
from fitline.tables.python import python_table
table = python_table({"t": ["2024-01-31"], "g": numpy.array(["a"]), "v": ["1.5"]}, "x")
table.column(0, None), table.column(1, "category"), table.column(2, None)
assert not {"polars", "pandas", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize(
    ("few", "kind"),
    [
        (["east", " East", "west ", "", "NA"], "str"),
        (["b", "a", "c"], "category"),
        ([7, 2, 30], "category"),
        ([date(2024, 2, 1), date(2023, 1, 9)], "category"),
        (["$1,200.50", "$3", "n/a"], "string"),
        (["1.5", "-2", "x"], "str"),
        (["13/01/2024", "01/02/2024"], "str"),
        ([True, False], "boolean"),
        ([3, -9], "Int64"),
        ([0.1, 2.5], "double[pyarrow]"),
        ([datetime(2024, 1, 31, 9, 30), datetime(1600, 1, 1)], "timestamp[us][pyarrow]"),
    ],
    ids=str,
)
def test_a_long_pandas_column_reads_as_its_objects_do(few, kind, has_gaps):
    def outcome(column, expected):
        table = python_table({"c": column}, "x").using(CellOptions(missing_values=["a"]))
        try:
            found = table.column(0, expected)
        except InvalidInputError as error:
            return error.detail
        if expected == "category":
            return [found.levels[code] if code >= 0 else None for code in found.codes]
        return found.values.tobytes()

    rng = np.random.default_rng(0)
    objects = rng.choice(np.array(few + [None] * has_gaps, object), 10_001).tolist()
    readings = ["category", "time"] if "2024" in str(few) else ["category", "number"]
    for expected in readings[: 1 if kind == "boolean" else 2]:
        assert outcome(pd.Series(objects, dtype=kind), expected) == outcome(objects, expected)


@pytest.mark.parametrize(
    "kind", ["date32", "date64", "timestamp[s]", "timestamp[us, tz=Asia/Tokyo]"]
)
def test_arrow_times_in_pandas_may_have_gaps(kind):
    days = pa.array([date(2024, 1, 31), None]).cast(pa.timestamp("s"))
    column = pd.Series(days, dtype="timestamp[s][pyarrow]").astype(f"{kind}[pyarrow]")
    assert values(python_table(column, "x")) == [[datetime(2024, 1, 31), None]]


def test_what_pandas_makes_of_bins_gaps_and_flags():
    bins = python_table(pd.cut(pd.Series([5, 40, 99]), [0, 30, 60]), "x").column(0, None)
    assert (bins.levels, bins.codes.tolist()) == (("(0, 30]", "(30, 60]"), [0, 1, -1])
    for column in ([1, pd.NA, 0], pd.Series([True, None, False])):
        assert np.array_equal(values(python_table(column, "x")), [[1, np.nan, 0]], equal_nan=True)


def test_a_format_that_would_misread_the_time_is_refused():
    for date_format in ("%m/%d/%Y %H:%M %p", "%m/%d/%Y %I:%M"):
        with pytest.raises(ValueError, match="%I with %p"):
            CellOptions(date_format=date_format)
    by_day = CellOptions(date_format="%Y-%j")
    assert values(python_table(["2024-366", "2025-001"], "x").using(by_day)) == [
        [datetime(2024, 12, 31), datetime(2025, 1, 1)]
    ]
    with pytest.raises(InvalidInputError, match="2023-366"):
        values(python_table(["2023-365", "2023-366"], "x").using(by_day), "time")


def test_a_dictionary_of_arrow_in_pandas_is_categories():
    levels = pd.arrays.ArrowExtensionArray(pa.array(["u", None, "v"]).dictionary_encode())
    column = python_table(pd.DataFrame({"g": levels}), "x").column(0, None)
    assert (column.levels, column.codes.tolist()) == (("u", "v"), [0, -1, 1])


def test_a_column_of_a_frame_is_converted_only_if_it_is_used(monkeypatch):
    converted, convert = [], python._pandas_cells
    monkeypatch.setattr(python, "_pandas_cells", lambda s: converted.append(s.name) or convert(s))
    frame = pd.DataFrame({"id": list("abcd"), "x": [1, 2, 3, 4], "y": [3, 5, 7, 9]})
    assert fitline.fit(data=frame, formula="y ~ x").equation == "y = 1 + 2*x"
    assert sorted(converted) == ["x", "y"]
