import numpy as np
import orjson
import pytest

from tests.calls import SALES, encode

LONG = ",".join(["1.5"] * 200_000)


@pytest.mark.parametrize(
    ("x", "pointer", "mentions"),
    [
        ("[1, NaN, 3]", "/x/1", "not finite"),
        ("[1, 2, 1e999]", "/x/2", "not finite"),
        (f"[1, 2, {10**400}]", "/x/2", "not finite"),
        ("[1, true, 3]", "/x/1", "true"),
        ('[1, "two", 3]', "/x/1", "categorical"),
        ("[1, null, 3]", "/x/1", "missing"),
        ("[[1, 2], [3], [5, 6]]", "/x/1", "ragged"),
        ("[[1, 2], 3, [5, 6]]", "/x/1", "ragged"),
        ("[[1, 2], [3, [4]], [5, 6]]", "/x/1/1", "a list"),
        ("[1, [2], 3]", "/x/1", "a list"),
        ("[]", "/x", "empty"),
        ("{}", "/x", "empty"),
        ("[[], [], []]", "/x/0", "empty"),
        ("[{}, {}, {}]", "/x", "no columns"),
        ('[{"a": 1}, 2, {"a": 3}]', "/x/1", "among objects"),
        ('{"a/b": [1, 2, false]}', "/x/a~1b/2", "false"),
        ('{"a": [1, 2, 3], "b": [1, 2]}', "/x/b", "equal length"),
        ('{"a": [1, 2, 3], "a ": [1, 2, 4]}', "/x", "Duplicate"),
        ("5", "/y", "lengths"),
        ("null", "/x", "Send a list"),
        ("[1, 2]", "/y", "lengths"),
    ],
    ids=lambda value: value[:25],
)
def test_bad_data_is_refused_at_its_place(api, x, pointer, mentions):
    for path in ("/fit", "/lwlr/predict"):
        problem = api.refused(path, f'{{"x": {x}, "y": [1, 2, 3]}}', mentions)
        assert problem["errors"][0]["pointer"] == pointer


@pytest.mark.parametrize(
    ("options", "mentions"),
    [
        ({"degre": 2}, "Did you mean 'degree'"),
        ({"degree": True}, "degree"),
        ({"degree": 21}, "degree"),
        ({"degree": 0}, "degree 1 to 20"),
        ({"degree": 10}, "Too few rows"),
        ({"model": "ridge"}, "model"),
        ({"fit_intercept": 1}, "fit_intercept"),
        ({"level": 95}, "level"),
        ({"ttl_seconds": 0}, "ttl_seconds"),
        ({"name": "a\0b"}, "name"),
        ({"k": 1}, 'k does not apply to model "linear"'),
        ({"robust": True}, "robust does not apply"),
        ({"model": "lwlr", "k": 0}, "k should be"),
        ({"model": "lwlr", "k": -1}, "k should be"),
        ({"model": "lwlr", "k": [1, 2]}, "one for each column"),
        ({"model": "lwlr", "degree": 3}, "0, 1 or 2"),
        ({"model": "lwlr", "loss": "huber"}, "loss does not apply"),
        ({"model": "loess", "k": 1}, "k does not apply"),
        ({"model": "loess", "span": 0.01}, "span"),
        ({"y": [[1, 2]] * 10}, "one number for each row"),
    ],
)
def test_bad_options_are_refused_by_name(api, options, mentions):
    api.refused("/fit", SALES | options, mentions)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b'{"x": [1, 2',
        b"x=1&y=2",
        b'{"x": "\xff"}',
        b'["\\ud800"]',
        b"1" * 5000,
        f'{{"x": [{LONG},]}}',
    ],
    ids=len,
)
def test_what_is_not_json_is_malformed(api, body):
    api.refused("/fit", body, "not valid JSON", code="malformed_json")


def test_a_body_must_be_one_object_with_distinct_keys(api):
    api.refused("/fit", "[1, 2]", "JSON object")
    api.refused("/fit", '{"x": [1, 2], "x": [3, 4], "y": [1, 2]}', "'x' appears twice")


@pytest.mark.parametrize("depth", [40, 100_000])
def test_deep_nesting_is_refused(api, depth):
    body = '{"y": [1], "x": ' + "[" * depth + "1" + "]" * depth + "}"
    api.refused("/fit", body, "FITLINE_MAX_NESTING", code="too_large")


def test_many_faults_make_a_short_answer(api):
    assert (
        len(api.refused("/fit", {"x": ["bad" * 99] * 100_000, "y": [1] * 100_000})["errors"]) == 20
    )
    assert (
        len(api.refused("/fit", SALES | {f"field{i}" * 9: 1 for i in range(10_000)})["errors"])
        == 20
    )


@pytest.mark.parametrize("cell", ["true", "NaN", "1e999", "[1]", '"a"'])
def test_one_bad_cell_in_a_long_list_is_found(api, cell):
    problem = api.refused("/fit", f'{{"x": [{LONG},{cell},{LONG}], "y": [{LONG},1,{LONG}]}}')
    assert problem["errors"][0]["pointer"] == "/x/200000"


def test_a_query_of_the_wrong_width_is_refused(api):
    model = {"model_id": api.fit(x=np.eye(3)[:, :2], y=[1, 2, 3])["model_id"]}
    api.refused("/predict", model | {"x": [1, 2]}, "Nest")
    api.refused("/predict", model | {"x": [[1, 2, 3]]}, "2 column(s)")
    api.refused("/predict", model | {"x": [[1, 2]], "y": [1, 2]}, "lengths")
    api.refused("/predict", model | {"x": [[1, 2]], "slopes": True}, "slopes does not apply")
    api.refused("/predict/inverse", model | {"y": [1]}, "one numeric predictor")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_whatever_its_content_type_or_byte_order_mark(api, encoding):
    body = (
        encode(SALES | {"y": [[value] for value in SALES["y"]], "degree": 1.0})
        .decode()
        .encode(encoding)
    )
    response = api.client.post(
        "/fit", content=body, headers={"content-type": "application/x-www-form-urlencoded"}
    )
    assert orjson.loads(response.content)["equation"] == "y = 60 + 5*x"


def test_unknown_paths_methods_and_models_are_problems_too(api):
    api.refused("/fits", {}, "/docs", code="not_found")
    api.refused("/models", {}, "POST", code="method_not_allowed")
    for model_id in ("0" * 32, "\0", ""):
        api.refused("/predict", {"model_id": model_id, "x": [1]}, code="model_not_found")


def test_a_plus_in_a_query_string_still_finds_its_column(api):
    model = api.post("/fit/table?x=c&y=Na+", b"c,Na+,Na\n1,2,7\n2,4,3\n", 201)
    assert model["equation"] == "`Na+` = 0 + 2*c"


@pytest.mark.parametrize("path", ["/fit", "/predict", "/lwlr/predict", "/plot"])
def test_an_option_in_the_query_string_of_a_json_route_is_not_ignored(api, path):
    api.refused(f"{path}?degree=2", SALES, "'degree'", "JSON body")
