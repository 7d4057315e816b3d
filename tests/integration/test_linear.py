import numpy as np
import pytest

from tests.calls import SALES, codes, warning
from tests.reference import reference_json, reference_path


def evaluate(equation, **columns):
    return eval(equation.partition(" = ")[2].replace("^", "**"), {}, columns)


def test_the_sales_example(api):
    response = api.send("/fit", SALES)
    model = response.json()
    assert (model["intercept"], model["coefficients"], model["equation"]) == (
        60,
        [5],
        "y = 60 + 5*x",
    )
    sums = [model["metrics"][f"ss_{name}"] for name in ("total", "regression", "residual")]
    assert sums == [15730, 14200, 1530]
    assert api.client.get(response.headers["location"]).json() == model
    assert api.predict(model, [3, 7, 17]) == {"predictions": [75, 95, 145], "warnings": []}


def test_a_parabola_is_recovered(api):
    x = np.arange(40) / 2
    model = api.fit(x=x, y=40.5 - 2.4 * x + 1.4 * x**2, degree=2)
    assert [model["intercept"], *model["coefficients"]] == pytest.approx(
        [40.5, -2.4, 1.4], rel=1e-14
    )
    assert codes(model) == ["exact_fit"]


@pytest.mark.parametrize(("names", "intercept"), [("ab", True), ("a", True), ("a", False)])
@pytest.mark.parametrize("offset", [0, 2020, -1.76e9])
def test_the_equation_evaluates_to_the_predictions(api, offset, names, intercept):
    rng = np.random.default_rng(0)
    x = {name: rng.uniform(-5, 5, 40) + offset * (name == "a") for name in names}
    model = api.fit(x=x, y=rng.normal(size=40), degree=3, fit_intercept=intercept)
    assert ("(a " in model["equation"]) == bool(offset)
    expected = api.predict(model, x)["predictions"]
    assert evaluate(model["equation"], **x) == pytest.approx(expected, abs=1e-11)


def test_terms_are_named_by_column_and_then_by_degree(api):
    x = np.random.default_rng(0).integers(0, 9, (30, 2))
    a, b = x.T
    model = api.fit(x=x, y=1 + 2 * a + 3 * b + 4 * a * a + 5 * a * b + 6 * b * b, degree=2)
    assert [term["name"] for term in model["terms"]] == [
        "intercept",
        "x1",
        "x2",
        "x1^2",
        "x1*x2",
        "x2^2",
    ]
    assert model["coefficients"] == [2, 3, 4, 5, 6]


def test_a_column_of_ones_is_the_intercept(api):
    x = [[value, 1] for value in SALES["x"]]
    beside = api.fit(x=x, y=SALES["y"])
    assert (beside["intercept"], beside["coefficients"], codes(beside)) == (
        60,
        [5, 0],
        ["ones_column"],
    )
    alone = api.fit(x=x, y=SALES["y"], fit_intercept=False)
    assert (alone["intercept"], alone["coefficients"]) == (0, [5, 60])
    assert alone["metrics"] == beside["metrics"] == api.fit(**SALES)["metrics"]
    assert len(api.fit(x=x, y=SALES["y"], degree=2, weights="1/x")["coefficients"]) == 3
    assert (
        api.predict(alone, [[3, 1]])["predictions"]
        == api.predict(alone, [3])["predictions"]
        == [75]
    )
    api.refused("/predict", {"model_id": alone["model_id"], "x": [[3, 2]]}, "x[0][1]", "intercept")
    api.refused("/predict", {"model_id": alone["model_id"], "x": [3, 1]}, "Nest")


def test_ex0_as_it_is(api):
    table, expected = (
        np.loadtxt(reference_path("mlia/ex0.txt")),
        reference_json("mlia/expected.json")["ex0"],
    )
    data = {"x": table[:, :2], "y": table[:, 2]}
    assert api.fit(**data, fit_intercept=False)["coefficients"] == pytest.approx(
        expected["ols_coefficients"], rel=1e-15
    )
    from_file = api.post("/fit/table", reference_path("mlia/ex0.txt").read_bytes(), 201)
    assert from_file["terms"] == api.fit(**data)["terms"]
    for k, predictions in expected["lwlr"].items():
        assert api.post("/lwlr/predict", data | {"k": float(k)})["predictions"] == pytest.approx(
            predictions, rel=1e-10
        )
    textbook = api.post("/lwlr/predict", data | {"neighbours": 0})
    assert textbook["k"] == pytest.approx(expected["loocv"]["k"], rel=0.02)
    assert (
        min(api.post("/lwlr/predict", data)["selection"]["loo_mse"])
        <= expected["loocv"]["mse"] * 1.01
    )


@pytest.mark.parametrize("intercept", [True, False])
def test_abalone(api, intercept):
    table = np.loadtxt(reference_path("mlia/abalone.txt"))
    expected = reference_json("mlia/expected.json")["abalone"][
        "intercept" if intercept else "no_intercept"
    ]
    data, test = (
        {"x": table[:99, :-1], "y": table[:99, -1], "fit_intercept": intercept},
        table[100:199],
    )
    rmse = api.predict(api.fit(**data), test[:, :-1], y=test[:, -1])["metrics"]["rmse"]
    assert 99 * rmse**2 == pytest.approx(expected["ols_test_rss"], rel=1e-12)
    for k, case in (expected["lwlr"] | expected["lwlr_ill_conditioned"]).items():
        answer = api.post("/lwlr/predict", data | {"query": test[:, :-1], "k": float(k)})
        nulls = (warning(answer, "undetermined") or {"rows": []})["rows"]
        assert not nulls or k == "0.1"
        wanted = [None if row in nulls else value for row, value in enumerate(case["predictions"])]
        assert answer["predictions"] == pytest.approx(wanted, rel=1e-9, abs=3e-9)


@pytest.mark.parametrize(
    ("x", "degree", "mentions"),
    [
        ([[1, 5, 6], [2, 1, 3], [3, 4, 7], [4, 4, 8], [7, 2, 9]], 1, ["'x3'", "'x1', 'x2'"]),
        ([[1, 7], [2, 7], [3, 7], [4, 7], [6, 7]], 1, ["'x2' does not vary"]),
        ([[1, 1, 2], [1, 1, 3], [1, 1, 5], [1, 1, 6], [1, 1, 9]], 1, ["'x2' does not vary"]),
        ([0.1] * 5, 1, ["'x' does not vary"]),
        ([1, 2, 1, 2, 1], 2, ["'x^2'", "Lower the degree"]),
    ],
)
def test_dependent_columns_are_named(api, x, degree, mentions):
    api.refused(
        "/fit", {"x": x, "y": [1, 3, 2, 5, 4], "degree": degree}, *mentions, code="singular"
    )


def test_predictions_outside_the_range_are_listed_and_y_is_scored(api):
    answer = api.predict(api.fit(**SALES), [1, 2, 26, 27], y=[66, 68, 190, None])
    assert warning(answer, "extrapolation")["rows"] == [0, 3]
    assert warning(answer, "missing_input")["rows"] == [3]
    r_squared = 1 - 5 / (3 * np.var([66, 68, 190]))
    assert answer["metrics"] == pytest.approx(
        {"rmse": np.sqrt(5 / 3), "mae": 1, "r_squared": r_squared}
    )


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_what_float64_cannot_hold_is_null_with_a_reason(api, unit):
    x, y = np.array(SALES["x"]), np.array(SALES["y"])
    large_y = api.fit(x=x, y=y * unit)
    assert large_y["coefficients"] == pytest.approx([5 * unit], rel=1e-14, abs=0)
    assert (large_y["metrics"]["ss_total"], codes(large_y)) == (None, ["overflow"])
    large_x = api.fit(x=x * unit, y=x**2 + y, degree=2)
    assert (large_x["coefficients"][1], codes(large_x)) == (None, ["overflow"])
    expected = api.predict(api.fit(x=x, y=x**2 + y, degree=2), [7])["predictions"]
    assert api.predict(large_x, [7 * unit])["predictions"] == pytest.approx(expected, rel=1e-13)


def test_a_prediction_that_overflows_is_null_with_a_reason(api):
    answer = api.predict(api.fit(**SALES, degree=3), [7, 1e200], interval="prediction")
    assert (answer["predictions"][1], warning(answer, "overflow")["rows"]) == (None, [1])
