from datetime import UTC, datetime, time, timedelta, timezone

import numpy as np
import pytest

import fitline
from fitline.errors import UnreadableTableError
from tests.tables.files.samples import assert_mentions, content, read, refusal, with_column, xlsx


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/01/31", "2024/2/1"],
        ["31.01.2024", "1.2.2024"],
        ["31/01/2024", "01/02/2024"],
        ["01/31/2024", "02/01/2024"],
        ["31 Jan 2024", "01-FEB-2024"],
        ["January 31st, 2024", "Feb 2024"],
        ["2024年1月31日", "2024-02"],
        ["2024-01-31", "1 February 2024"],
    ],
)
def test_dates_with_one_reading(cells):
    assert content(with_column([*cells, "", "n/a"]))["v"] == [
        "2024-01-31",
        "2024-02-01",
        None,
        None,
    ]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-30T12:30+01:00", "2024-03-31T02:30+02:00"],
        ["30.03.2024 12:30:00 +0100", "31.03.2024 00:30 UTC"],
        ["2024-03-30T08:00-03:30", "2024-03-31T00:30:00.000Z"],
        ["3/30/2024 11:30 AM", "3/31/2024 12:30 am"],
    ],
)
def test_times_of_day_and_offsets(cells):
    assert content(with_column(cells))["v"] == ["2024-03-30T11:30", "2024-03-31T00:30"]


def test_day_or_month_first_needs_a_format():
    text = with_column(["01/01/2024", "01/02/2024"])
    assert read(text).guess_type(1) == "time"
    assert_mentions(refusal(text), "line 3", "01/02/2024", "two readings", "%d/%m/%Y")
    assert content(text, date_format="%d/%m/%Y")["v"] == ["2024-01-01", "2024-02-01"]
    assert content(text, date_format="%m/%d/%Y")["v"] == ["2024-01-01", "2024-01-02"]


@pytest.mark.parametrize(
    ("cells", "phrases"),
    [
        (["31/01/2024", "01/31/2024", "30/01/2024"], ["line 3", "another order"]),
        (["31/01/24", "01/02/24"], ["line 2", "four digits", "`date_format`"]),
        (["2024-01-31", "2024-02-30"], ["line 3", "not a date"]),
        (["2024-01-31", "0000-01-01"], ["line 3", "years 1 to 9999"]),
        (["2024-01-31", "soon", "2024-02-01"], ["line 3", "'soon'"]),
        (["2024-01-31 10:00", "2024-01-31 25:00"], ["line 3", "not a date"]),
        (["2024-01-31 10:00Z", "2024-01-31 11:00"], ["line 3", "no offset"]),
        (["2024-01-31 10:00", "2024-01-31 11:00 EST"], ["line 3", "not a date"]),
    ],
)
def test_bad_dates(cells, phrases):
    assert_mentions(refusal(with_column(cells)), *phrases)


def test_a_format_leaves_numbers_and_iso_columns_alone():
    assert content("day,iso,price\n20240131,2024-02-01,201011\n", date_format="%Y%m%d") == {
        "day": ["2024-01-31"],
        "iso": ["2024-02-01"],
        "price": [201011],
    }


def test_a_format_holds_for_the_whole_column():
    error = refusal(with_column(["2024-31-01", "2024-01-31"]), date_format="%Y-%d-%m")
    assert_mentions(error, "line 3", "does not fit")


def test_numbers_are_not_times():
    with pytest.raises(UnreadableTableError, match="'45322' is not a date"):
        read("when,y\n45322,1\n").column(0, "time")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%f%z",
        "%Y/%m/%d %H:%M:%S.%f %z",
        "%d.%m.%Y %H:%M:%S,%f%z",
        "%m/%d/%Y %I:%M:%S.%f %p %z",
        "%d %b %Y %H:%M:%S.%f%z",
        "%B %d, %Y, %H:%M:%S.%f%z",
    ],
)
def test_any_instant_survives_a_round_trip(form):
    rng = np.random.default_rng(3)
    instants = rng.integers(-(10**16), 10**16, 300).astype("M8[us]")
    zones = [timezone(timedelta(minutes=15 * int(q))) for q in rng.integers(-48, 56, 300)]
    moments = [t.replace(tzinfo=UTC) for t in instants.astype(datetime)]
    text = with_column(
        [t.astimezone(z).strftime(form) for t, z in zip(moments, zones, strict=True)]
    )
    for options in ({}, {"date_format": form}):
        np.testing.assert_array_equal(read(text, **options).column(1, None).values, instants)


def hours(data, **options):
    column = read(data, **options).column(1, None)
    assert column.type == "duration"
    return pytest.approx(24 * column.values, rel=1e-12, nan_ok=True)


def test_durations_are_in_days():
    cells = ["1:30:00", "100:00:36", "-0:15:00", "", "0:00:01.8", "00:01,8", "2 days, 1:00:00"]
    cells += ["-1 days +23:00:00"]
    assert hours(with_column(cells)) == [1.5, 100.01, -0.25, np.nan, 0.0005, 0.0005, 49, -1]


def test_a_duration_in_two_parts_needs_a_format():
    text = with_column(["09:00", "09:36"])
    assert_mentions(refusal(text), "line 2", "two readings", "%H:%M or %M:%S")
    assert hours(text, date_format="%H:%M") == [9, 9.6]
    assert hours(text, date_format="%M:%S") == [0.15, 0.16]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["9:00 PM"], "Add a date"),
        (["23:58:00", "23:59:00", "00:00:00", "00:01:00"], "line 4.* midnight"),
        (["1:00:00", "1:61:00"], "line 3.* not a duration"),
        (["1", "2", "100:30:00"], "line 4.* not a number"),
    ],
)
def test_what_is_no_duration(cells, words):
    with pytest.raises(UnreadableTableError, match=words):
        read(with_column(cells)).column(1, None)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [(time(9), 9), (timedelta(minutes=6), 0.1), (timedelta(days=100, hours=2), 2402)],
)
def test_durations_in_a_workbook(cell, expected):
    assert hours(xlsx(data=[["y", "t"], [1, cell], [2, None]])) == [expected, np.nan]


def test_early_dates_in_a_workbook_stay_dates():
    rows = [["t"], [datetime(1900, 1, 1)], [datetime(1901, 1, 1)]]
    assert content(xlsx(data=rows)) == {"t": ["1900-01-01", "1901-01-01"]}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([20240131, 20240201], ["2024-01-31", "2024-02-01"]),
        ([195012, 195101], ["1950-12-01", "1951-01-01"]),
        (["01.03.2024", "02.03.2024"], ["2024-03-01", "2024-03-02"]),
        (["01.31.2024", "02.01.2024"], ["2024-01-31", "2024-02-01"]),
        ([199900, 205000], [199900, 205000]),
    ],
)
def test_compact_and_dotted_dates(cells, expected):
    assert content(with_column(cells))["v"] == expected
    assert content(xlsx(data=[["v"], *zip(cells)]))["v"] == expected


def test_compact_dates_are_numbers_when_asked():
    text = with_column([200101, 200102])
    assert read(text).column(1, "number").values.tolist() == [200101, 200102]
    assert content(text, date_format="%Y-%m-%d")["v"] == [200101, 200102]


@pytest.mark.parametrize(
    ("cells", "date_format"),
    [
        (["15-Jan-24"], "%d-%b-%y"),
        (["01/02/24", "01/31/24"], "%m/%d/%y"),
        (["31.01.24 09:30"], "%d.%m.%y %H:%M"),
        (["January 15, 24 9:30:05 PM"], "%B %d, %y %I:%M:%S %p"),
        (["Jan-24"], "%b-%y"),
    ],
)
def test_the_format_suggested_reads_the_cells(cells, date_format):
    assert_mentions(refusal(with_column(cells)), f"`date_format` to {date_format}")
    assert content(with_column(cells), date_format=date_format)["v"][0].startswith("2024-01")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([2024013123, 2024020101], ["2024-01-31T23:00", "2024-02-01T01:00"]),
        ([1893010101, 1993010101], ["1893-01-01T01:00", "1993-01-01T01:00"]),
        ([202401312330, 202402010030], ["2024-01-31T23:30", "2024-02-01T00:30"]),
        ([20240131233015], ["2024-01-31T23:30:15"]),
        (["12.2023", "01.2024"], ["2023-12-01", "2024-01-01"]),
        (["11/2023", "1/2024", "02-2024"], ["2023-11-01", "2024-01-01", "2024-02-01"]),
        (["2023M11", "2023-M12", "2024 JAN"], ["2023-11-01", "2023-12-01", "2024-01-01"]),
        (["2023-Q2", "2023Q4", "Q1 2024"], ["2023-04-01", "2023-10-01", "2024-01-01"]),
    ],
)
def test_timestamps_months_and_quarters(cells, expected):
    assert content(with_column(cells))["v"] == expected
    assert content(xlsx(data=[["v"], *zip(cells)]))["v"] == expected


@pytest.mark.parametrize(
    "cells",
    [
        [1704061200, 1704061201, 1704061202],
        [1704061200000, 1704061201000],
        [2024010001, 2024010002],
        [2024013123, 2024013125],
        [1.2011, 1.1987, 1.2034],
    ],
)
def test_epochs_serial_numbers_and_rates_stay_numbers(cells):
    assert content(with_column(cells))["v"] == cells


def test_an_epoch_is_no_time_even_where_one_is_expected():
    with pytest.raises(UnreadableTableError, match="not a date"):
        read("when,y\n1704061200,1\n").column(0, "time")


def test_a_dilution_is_no_month():
    assert_mentions(refusal(with_column(["1/1000", "1/2000"])), "'1/1000'")


@pytest.mark.parametrize(
    ("cells", "date_format"),
    [
        (["10.2023", "11.2023", "12.2023"], "%m.%Y"),
        (["10.2023", "1.2024", "2.2024", "3.2024"], "%m.%Y"),
        (["2023.10", "2023.11", "2024.01"], "%Y.%m"),
        (["2023.10", "2023.11", "2023.12"], "%Y.%m"),
    ],
)
def test_months_that_could_be_numbers(cells, date_format):
    text, numbers = with_column(cells), [*map(float, cells)]
    assert_mentions(refusal(text), "line 2", f"`date_format` to {date_format}.", "`decimal`")
    assert content(text, date_format=date_format)["v"][0] == "2023-10-01"
    assert content(text, decimal=".")["v"] == numbers
    assert read(text).column(1, "number").values.tolist() == numbers


@pytest.mark.parametrize("years", [[1960, 1965, 1970, 1975], [1955, 1960], [1940, 1970, 2000]])
def test_years_of_two_digits_need_their_century(years):
    text = with_column([f"01.01.{year % 100:02}" for year in years])
    remedy = f"%d.%m.%y({years[0]})"
    assert_mentions(refusal(text, date_format="%d.%m.%y"), f"`date_format` to {remedy} or ")
    assert content(text, date_format=remedy)["v"] == [f"{year}-01-01" for year in years]


def test_years_of_two_digits_may_cross_2000():
    text = with_column([f"01.01.{year % 100:02}" for year in range(1970, 2030, 5)])
    assert content(text, date_format="%d.%m.%y")["v"][::11] == ["1970-01-01", "2025-01-01"]


def test_a_format_that_reads_nothing_is_blamed():
    table = read(with_column(["janv. 2024", "mars 2024"]), date_format="%b %Y")
    with pytest.raises(UnreadableTableError, match=r"does not fit `date_format`.* in English"):
        table.column(1, None)


@pytest.mark.parametrize("month", [202306, "202306", 20230601, "2023-06"])
def test_a_query_may_write_compact_dates_as_the_file_did(tmp_path, month):
    rows = "".join(f"2023{number:02},{number**2}\n" for number in range(1, 13))
    (tmp_path / "months.csv").write_text("month,v\n" + rows)
    model = fitline.fit(data=tmp_path / "months.csv")
    expected = model.intercept + model.coefficients[0] * 151
    assert model.predict([month]).predictions == pytest.approx([expected])
    with pytest.raises(fitline.FitlineError, match="'1685577600' is not a date"):
        model.predict([1685577600])


@pytest.mark.parametrize(
    "code", ["0001-01-01", "1899-12-30", "1970-01-01 00:00:00", "1969-12-31", "9999-12-31"]
)
def test_a_placeholder_among_dates_is_refused_and_both_remedies_work(code):
    text = with_column(["2024-01-01", "2024-01-02", code, "2024-01-04"])
    assert_mentions(
        refusal(text), "line 4", "code for a missing date", f"`missing_values` to {code} "
    )
    assert content(text, missing_values=[code])["v"][2] is None
    assert content(text, missing_values=[])["v"][2] == code[:10]


def test_a_series_may_begin_on_such_a_date():
    days = ["1970-01-01", "1980-01-01", "1990-01-01", "2000-01-01"]
    assert content(with_column(days))["v"] == days


@pytest.mark.parametrize("typo", ["2024023", "202402033", "20241302"])
def test_one_mistyped_compact_date_does_not_make_numbers_of_the_others(typo):
    text = with_column(["20240130", "20240131", "20240201", "20240202", typo])
    assert_mentions(refusal(text), "line 6", typo)


def test_one_bad_month_is_a_bad_cell_and_weeks_stay_numbers():
    months = ["202310", "202311", "202312", "202413", "202402", "202403"]
    assert_mentions(refusal(with_column(months)), "line 5", "202413")
    weeks = list(range(202401, 202415))
    assert content(with_column(weeks))["v"] == weeks
