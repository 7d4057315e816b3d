import json

import numpy as np
import pytest

from fitline.errors import InvalidInputError, MalformedJsonError, TooLargeError
from fitline.limits import Limits
from fitline.tables.json_table import json_table
from fitline.tables.json_text import parse_json

LIMITS = Limits()


def plain(value):
    return json.loads(json.dumps(value, default=np.ndarray.tolist))


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("seed", range(8))
def test_long_arrays_keep_every_bit_whatever_the_layout(seed, indent):
    rng = np.random.default_rng(seed)
    flat = rng.integers(0, 2**62, int(rng.integers(500, 20_000))).view(float)
    value = {
        "y": flat.tolist(),
        "x": {"a": flat[:, None].repeat(1 + seed % 3, 1).tolist()},
        "n": [1],
    }
    parsed = parse_json(json.dumps(value, indent=indent).encode(), LIMITS)
    assert isinstance(parsed["y"], np.ndarray)
    assert isinstance(parsed["x"]["a"], np.ndarray)
    assert plain(parsed) == value


@pytest.mark.parametrize(
    "value",
    [
        {"name": '":[' + "1," * 2000 + "1]"},
        {"x": [[1, 2]] * 1000 + [[3]]},
        {"x": [[1, 2]] * 1000 + ["text"]},
        {"x": [1] * 2000 + [{"a": [1]}]},
        {"x": [1] * 2000 + [None, True]},
        {"x": [[]] * 2000},
        {"x": [[[1]]] * 2000},
        {"x": ["[" * 100 + '\\"' + "{" * 100]},
        {"x": [{"a": 1}] * 1000 + [{"a": 1, "b": 2}]},
        {"x": [{"a": 1}] * 1000 + [{"b": 1}]},
        *({"x": [{"a": 1}] * 1000 + [{"a": odd}]} for odd in (None, True, "1", [1], {})),
        {"x": [{"a": 1}] * 1000 + [7]},
        {"x": [{}] * 1000},
        {"x": [{"a]": 1}] * 1000},
    ],
    ids=lambda _: "",
)
def test_what_is_no_array_of_numbers_is_read_as_any_parser_would(value):
    assert parse_json(json.dumps(value).encode(), LIMITS) == value


@pytest.mark.parametrize("indent", [None, 1])
def test_long_lists_of_numeric_records(indent):
    records = [{"a": n / 7, "é": n} if n % 2 else {"é": n, "a": n / 7} for n in range(20_000)]
    text = json.dumps({"x": records}, indent=indent).encode()
    parsed = parse_json(text, LIMITS)["x"]
    assert isinstance(parsed, np.ndarray)
    table = json_table(parsed, "x")
    assert (table.names, table.shape, table.place(3, 1).pointer) == (
        ["é", "a"],
        "records",
        "/x/3/a",
    )
    assert table.column(1, None).values.tolist() == [record["a"] for record in records]
    with pytest.raises(InvalidInputError, match="'a' appears twice"):
        parse_json(text.replace(b"19999", b'1, "a": 2'), LIMITS)


def test_a_syntax_error_is_placed_in_the_text_as_sent():
    with pytest.raises(MalformedJsonError, match="line 2003"):
        parse_json(b'{"x": [' + b"1,\n" * 2000 + b'1],\n"y":\n oops}', LIMITS)


def test_values_are_counted_before_they_are_parsed():
    with pytest.raises(TooLargeError, match="FITLINE_MAX_VALUES"):
        parse_json(b"[" + b"1," * 100, Limits(max_values=50))


def days(count):
    return np.datetime_as_string(np.arange(count).astype("M8[D]")).tolist()


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":")}])
def test_a_long_list_of_dates_is_read_without_a_python_text_for_each(layout):
    parsed = parse_json(json.dumps({"x": days(6000), "y": [1]}, **layout).encode(), LIMITS)
    assert parsed["x"].dtype == "S10"
    table = json_table(parsed["x"], "x")
    assert (table.column(0, None).values == np.arange(6000).astype("M8[D]")).all()
    assert list(table.column(0, "category").levels) == days(6000)


@pytest.mark.parametrize("at", [1, 3000, 5999])
@pytest.mark.parametrize(
    "odd",
    ["", None, 123456789012, "1970-01-é", "1970-01-\n", '197", "-01', "1970-01-0]", ["19700101"]],
)
def test_a_list_of_dates_with_an_odd_one_is_read_as_any_parser_would(odd, at):
    value = {"x": [odd if row == at else day for row, day in enumerate(days(6000))]}
    assert parse_json(json.dumps(value, ensure_ascii=False).encode(), LIMITS) == value


@pytest.mark.parametrize("odd", ['"1970-01"01"', '"1970-01\t01"', '"1970-01-01,', "'1970-01-01'"])
def test_a_list_of_dates_that_is_no_json_is_refused(odd):
    with pytest.raises(MalformedJsonError):
        parse_json(json.dumps({"x": days(6000)}).replace('"1980-01-01"', odd).encode(), LIMITS)
