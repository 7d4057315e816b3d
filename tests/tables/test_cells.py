"""One reader serves JSON and files, so the same cells mean the same in both."""

import pickle
from datetime import date, datetime, time

import numpy as np
import pytest

from fitline.errors import FitlineError, InvalidInputError
from fitline.tables.cells.options import CellOptions
from fitline.tables.json_table import json_table
from fitline.tables.names import LevelIndex
from tests.tables.files.samples import parquet, read, values, with_column, xlsx

WORDS = ["1", "-2.5", "1,5", "1e3", "1 000", "$3", "4%", "", "NaN", "n/a", ".", "abc", "inf", " 7 "]
WORDS += ["2024-01-31", "31.01.2024", "1/2/2024", "2024-01-31T10:00Z", "1:30:00", "−1", "#REF!"]


def outcome(table, index):
    try:
        return values(table, index)
    except FitlineError as error:
        return error.detail.split(", '", 1)[-1].removeprefix("v', '")


@pytest.mark.parametrize("seed", range(10))
def test_text_means_the_same_in_json_and_in_a_file(seed):
    rng = np.random.default_rng(seed)
    for _ in range(30):
        cells = rng.choice(rng.choice(WORDS, 2), 3).tolist()
        assert outcome(json_table(cells, "x"), 0) == outcome(read(parquet({"v": cells})), 0)


@pytest.mark.parametrize(
    "text",
    ["2024-01-01T12.5", "2024-01-01 12.30", "2024-01-01+01:00", "2024-01-01T12:00+01:75"],
)
def test_near_misses_of_iso_8601_are_refused(text):
    with pytest.raises(InvalidInputError, match=r"x\[0\].* not a date"):
        json_table([text], "x").column(0, "time")


@pytest.mark.parametrize(
    "text", ["20240131T120000", "2024-01-31T12", "2024-01-31t1200", "2024-W05-3T12:00:00.0000001"]
)
def test_other_forms_of_iso_8601(text):
    assert values(json_table([text], "x"), 0) == ["2024-01-31T12:00"]


def test_every_day_and_week_agrees_with_the_standard_library():
    days = [date.fromordinal(n) for n in range(1, date.max.toordinal(), 97)]
    for texts in (
        [day.isoformat() for day in days],
        [f"{day.day}.{day.month}.{day.year:04}" for day in days],
        ["{:04}-W{:02}-{}".format(*day.isocalendar()) for day in days],
    ):
        read_days = json_table(texts, "x").column(0, None).values
        np.testing.assert_array_equal(read_days, np.array(days, "M8[us]"))


def test_options_reach_json():
    table = json_table({"a": [1, -99.99], "b": ["1.234", "n.d."], "c": [20240131, None]}, "x")
    options = CellOptions(missing_values=[-99.99, "n.d."], decimal=",", date_format="%Y%m%d")
    table = pickle.loads(pickle.dumps(table.using(options)))
    assert [values(table, i) for i in range(3)] == [[1, None], [1234, None], ["2024-01-31", None]]
    assert values(json_table([[1], [-9]], "x").using(CellOptions(missing_values=-9)), 0) == [
        1,
        None,
    ]


def test_a_level_is_found_however_its_number_is_written():
    levels = read(with_column(["1.0", "2.50", "01", "1"])).column(1, "category").levels
    assert levels == ("1.0", "2.50", "01")
    asked = json_table([1.0, 2.5, "01", 3], "x").column(0, "category")
    assert [LevelIndex(levels).position(asked.levels[code]) for code in asked.codes] == [
        0,
        1,
        2,
        -1,
    ]
    single = read(parquet({"v": np.array([0.1], np.float32)}))
    assert single.column(0, "category").levels == ("0.1",)
    assert LevelIndex(["0.5", "0.10000000149011612"]).position("0.1") == 1


def test_stored_dates_and_times_are_levels_as_people_write_them():
    columns = {"d": [date(2024, 1, 31)], "t": [datetime(2024, 1, 31, 9, 30)], "c": [time(9)]}
    for data in (parquet(columns), xlsx(data=[[*columns], *zip(*columns.values(), strict=True)])):
        levels = [read(data).column(index, "category").levels[0] for index in range(3)]
        assert levels == ["2024-01-31", "2024-01-31 09:30:00", "09:00:00"]


def test_letter_case_is_kept_beside_the_merged_levels():
    column = json_table(["AA", "Aa", "aa", "b", "A A"], "x").column(0, "category")
    assert (column.levels, column.codes.tolist()) == (("AA", "b"), [0, 0, 0, 1, 0])
    assert column.with_case().codes.tolist() == [0, 1, 2, 3, 0]


def test_keys_that_differ_in_case_are_two_columns_only_if_a_record_has_both():
    assert json_table([{"T": 1}, {"t": 2}], "x").names == ["T"]
    table = json_table([{"T": 1, "t": 2}, {"t": 3}], "x")
    assert [values(table, table.find(name, "/x")) for name in "Tt"] == [[1, None], [2, 3]]


def test_one_value_is_a_list_of_one():
    assert values(json_table(5, "x"), 0) == [5]
    table = json_table({"a": 5, "b": "east"}, "x")
    assert [values(table, 0), values(table, 1)] == [[5], ["east"]]
