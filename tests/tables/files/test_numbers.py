import numpy as np
import pytest

from fitline.errors import UnreadableTableError
from tests.tables.files.samples import assert_mentions, content, read, refusal, with_column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "0,500"], [1.234, 0.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1 234,5", "2\u00a0000", "3\u202f000"], [1234.5, 2000, 3000]),
        (["1'234.5", "2’000"], [1234.5, 2000]),
        (["12,34,567", "1"], [1234567, 1]),
        (["1e3", "-2.5E-2", "+.5", "7."], [1000, -0.025, 0.5, 7]),
        (["1,5E+03", "2"], [1500, 2]),
        (["−1.5", "\uff11\uff12"], [-1.5, 12]),
        (["1", "", "n/a", "NA", "NaN", "null"], [1, None, None, None, None, None]),
        (["20240131", "20241301"], [20240131, 20241301]),
        (["1", ".", "?", "***", "undefined", ".."], [1, None, None, None, None, None]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "0", ""], [1200.5, -3, -4, -5, 0, None]),
        (["1.200,50 €", "−3 €"], [1200.5, -3]),
        (["CHF 1'200", "CHF 3"], [1200, 3]),
        (["12%", "-2.5 %", "n/a"], [0.12, -0.025, None]),
    ],
)
def test_columns_with_one_reading(cells, expected):
    assert content(with_column(cells))["v"] == expected


@pytest.mark.parametrize(
    ("cell", "delimiter"), [("1,234", ","), ("1,234", "\t"), ("1,234", ";"), ("1.234", ";")]
)
def test_columns_with_two_readings(cell, delimiter):
    text = with_column(["12", cell], delimiter)
    assert read(text).guess_type(1) == "number"
    assert_mentions(refusal(text), "line 3", "'v'", cell, "two readings", "`decimal`")
    for mark in ".,":
        assert content(text, decimal=mark)["v"] == [12, 1.234 if mark in cell else 1234]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;v\n2,5;1,234\n", 1.234),
        ("a;v\n2.5;1.234\n", 1.234),
        ("a;v\n2.000,5;1.234\n", 1234),
        ("a\tv\n2,000.5\t1,234\n", 1234),
    ],
)
def test_another_column_shows_what_the_sign_means(text, expected):
    assert content(text)["v"] == [expected]


@pytest.mark.parametrize(
    "text", ["a\tv\n2,5\t1.234\n", "a\tv\n2.5\t1,234\n", "a;b;v\n2,5;1,000.5;1,234\n"]
)
def test_other_columns_that_leave_doubt(text):
    assert_mentions(refusal(text), "two readings")


@pytest.mark.parametrize(
    "cell", ["abc", "12 kg", "5%", "$5", "(5)", "5-", "-", "1_000", "0x10", "10²", "1,23,4"]
)
def test_text_among_numbers(cell):
    error = refusal(with_column(["1", cell, "3"]))
    assert_mentions(error, "line 3, column 'v'", f"'{cell}' is not a number")
    assert [fault.pointer for fault in error.faults] == ["/1/1"]


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#REF!", "#####"])
@pytest.mark.parametrize("neighbour", ["1", "2024-01-31", "east"])
def test_spreadsheet_errors(cell, neighbour):
    assert_mentions(refusal(with_column([neighbour, cell])), "line 3", cell, "spreadsheet error")


def test_decimal_marks_that_disagree():
    assert_mentions(refusal(with_column(["1.5", "2,5", "3.5"])), "line 3", "one decimal mark")
    assert_mentions(refusal("x,y\n1,2.5\n", decimal=","), "'2.5'", "`decimal`")


def test_overflow():
    assert_mentions(refusal(with_column(["1", "1e999"])), "line 3", "too large")
    assert_mentions(refusal(with_column(["1", "inf"])), "line 3", "not finite")


@pytest.mark.parametrize("cells", [["$1", "€2", "$3"], ["1%", "2", "3%"], ["$1", "A$2", "$3"]])
def test_a_column_has_one_unit(cells):
    assert_mentions(refusal(with_column(cells)), "line 3", "one unit")


def test_faults_are_few_and_short():
    error = refusal(with_column(["1", "2", "x" * 500] * 30))
    assert len(error.faults) == 20
    assert len(error.detail) < 300
    assert_mentions(error, "30 such cells")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("mark", ".,")
def test_any_float_survives_a_round_trip(seed, mark):
    numbers = np.random.default_rng(seed).integers(0, 2**64, 500, np.uint64).view(np.float64)
    numbers = numbers[np.isfinite(numbers)].tolist()
    cells = [repr(number).replace(".", mark) for number in numbers]
    assert content(with_column(cells))["v"] == numbers


@pytest.mark.parametrize("signs", [",.", ".,", " ,", " .", "'.", "\u00a0,"])
def test_grouped_numbers_are_read_rightly_or_refused(signs):
    rng = np.random.default_rng(2)
    for _ in range(30):
        numbers = rng.normal(size=rng.integers(1, 4)) * 10.0 ** rng.integers(0, 9)
        english = [f"{number:,.{rng.integers(0, 5)}f}" for number in numbers]
        cells = [text.translate(str.maketrans(",.", signs)) for text in english]
        expected = [float(text.replace(",", "")) for text in english]
        text = with_column(cells, ";")
        assert content(text, decimal=signs[1])["v"] == expected
        assert reading_or_message(text) in (expected, "two readings")


def reading_or_message(text):
    try:
        return content(text)["v"]
    except UnreadableTableError as error:
        return "two readings" if "two readings" in error.detail else error.detail


@pytest.mark.parametrize("cells", [["987", "2.050", "10.120"], ["2.050", "n/a", "-12", "4.981"]])
def test_whole_numbers_among_padded_decimals_may_be_thousands(cells):
    text = with_column(cells, "\t")
    assert_mentions(refusal(text), "'2.050'", "two readings", "`decimal`")
    assert 2050 in content(text, decimal=",")["v"]
    assert 2.05 in content(text, decimal=".")["v"]


@pytest.mark.parametrize(
    "text",
    [
        "v\n1\n2.051\n",
        "v\n987\n2.050\n0.125\n",
        "v\n1987\n2.050\n",
        "a\tv\n0.5\t987\n1\t2.050\n",
    ],
)
def test_points_that_are_not_thousands(text):
    assert content(text)["v"][1] < 3


def test_a_column_of_lists_does_not_make_decimals_of_thousands():
    text = 'price,sizes\n"$1,200","1,2"\n$300,"3,4"\n$400,"5,6"\n"$2,500","1,3"\n'
    assert_mentions(refusal(text), "two readings", "`decimal`")
    assert read(text, decimal=".").column(0, None).values.tolist() == [1200, 300, 400, 2500]
