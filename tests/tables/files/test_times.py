from datetime import UTC, datetime, time, timedelta, timezone

import numpy as np
import pytest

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


@pytest.mark.parametrize("cells", [["09:00", "09:30"], ["9:00 PM"], ["1", "2", "100:30:00"]])
def test_times_of_day_alone(cells):
    assert_mentions(refusal_of_column(with_column(cells)), "Add a date", "minutes")


def refusal_of_column(data):
    with pytest.raises(UnreadableTableError) as caught:
        read(data).column(1, None)
    return caught.value


@pytest.mark.parametrize("cell", [time(9), timedelta(minutes=5), timedelta(hours=50)])
def test_times_of_day_and_durations_in_a_workbook(cell):
    data = xlsx(data=[["y", "t"], [1, cell], [2, cell]])
    assert_mentions(refusal_of_column(data), "row 2", "Add a date", "minutes")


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
