import io
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from fitline.errors import FitlineError, TooLargeError, UnreadableTableError
from fitline.limits import Limits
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
        with pytest.raises(UnreadableTableError, match="lists, structures or bytes"):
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
