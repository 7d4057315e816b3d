import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitline.plots.figures import image
from fitline.plots.reduction import fit_view
from fitline.solver.linear.curve import Curve
from tests.calls import SALES
from tests.model import direct
from tests.plots.pictures import Picture, ask, by_x, plot, wave

WAVE = wave()
X, Y = WAVE["x"], WAVE["y"]
TOWNS = ["east", "west", "north"] * 40


def test_a_line_shows_its_points_curve_band_and_equation(api):
    model = api.fit(**SALES, level=0.9)
    picture = plot(api, model)
    assert_allclose(by_x(picture.markers("points")), np.c_[SALES["x"], SALES["y"]], atol=1e-3)
    [line] = picture.strokes("curve")
    assert_allclose(line[[0, -1]], [[2, 70], [26, 190]], atol=1e-3)
    interval = api.predict(model, [2, 26], interval="confidence", level=0.9)
    heights = picture.band()[:, 1]
    assert_allclose([heights.min(), heights.max()], [interval["lower"][0], interval["upper"][1]])
    assert "y = 60 + 5·x" in picture.texts
    assert "90% confidence band" in picture.words
    assert "sample" not in picture.words


@pytest.mark.parametrize(
    ("options", "legend"),
    [
        ({"degree": 9}, "Polynomial of degree 9"),
        ({"model": "lwlr", "k": 0.3, "robust": True}, "LWLR, k = 0.3, robust"),
        ({"model": "loess", "span": 0.2, "degree": 2}, "LOESS, span = 0.2, degree 2"),
    ],
)
def test_the_drawn_curve_is_the_prediction_between_its_vertices_too(api, options, legend):
    model = api.fit(**WAVE, **options)
    picture = plot(api, model)
    [curve] = picture.strokes("curve")
    at = np.linspace(X[0], X[-1], 1999)
    assert_allclose(np.interp(at, *curve.T), api.predict(model, at)["predictions"], atol=0.01)
    assert legend in picture.texts


@pytest.mark.parametrize(
    "options", [{"model": "lwlr", "k": 0.7}, {"model": "loess", "span": 0.002}]
)
def test_a_spike_narrower_than_a_pixel_is_drawn(api, options):
    x = np.arange(3000.0)
    model = api.fit(x=x, y=100.0 * (x == 1234), **options)
    [curve] = plot(api, model).strokes("curve")
    peak = max(api.predict(model, np.linspace(1232, 1236, 401))["predictions"])
    assert curve[:, 1].max() == pytest.approx(peak, 0.02)


def test_a_gap_in_the_data_is_crossed_only_by_dots(api):
    x = np.r_[np.linspace(0, 3, 31), np.linspace(7, 10, 31)]
    picture = plot(api, api.fit(x=x, y=np.cos(x), model="lwlr", k=0.2))
    left, right = picture.strokes("curve")
    assert_allclose([left[-1, 0], right[0, 0]], [3.6, 6.4], atol=0.01)
    assert len(picture.strokes("unsupported")) == 1
    assert "Dotted" in picture.words


def test_the_curve_breaks_just_where_the_model_has_no_answer(monkeypatch):
    model = direct.fit(**SALES)
    whole = Curve.predict

    def with_a_hole(curve, x):
        return np.where((x[:, 0] > 10) & (x[:, 0] < 11), np.nan, whole(curve, x))

    monkeypatch.setattr(Curve, "predict", with_a_hole)
    picture = Picture(image([fit_view(model)], "svg", 760))
    left, right = picture.strokes("curve")
    assert_allclose([left[-1, 0], right[0, 0]], [10, 11], atol=0.01)
    assert "no answer" in picture.words


def test_several_predictors_give_predicted_against_actual(api):
    model = api.fit(x={"area": X, "age": np.sin(X)}, y=Y, diagnostics=True)
    picture = plot(api, model)
    expected = np.c_[Y, model["diagnostics"]["fitted"]]
    assert_allclose(by_x(picture.markers("points")), by_x(expected), atol=1e-3)
    assert {"Actual y", "Predicted y"} <= set(picture.texts)


def test_a_large_model_shows_a_sample_with_its_outlier_and_says_so(api):
    data = wave(20_000)
    data["y"][777] = 40
    picture = plot(api, api.fit(**data))
    points = picture.markers("points")
    assert f"sample of {len(points):,} of the 20,000 rows" in picture.words
    assert len(points) <= 5000
    assert points[:, 1].max() == pytest.approx(40, 1e-4)


def test_a_rounded_equation_still_gives_the_curve(api):
    years = np.arange(2000, 2021)
    picture = plot(api, api.fit(x=years, y=19.6137 * (years - 2000) + 0.3))
    [equation] = [text for text in picture.texts if text.startswith("y = ")]
    intercept, slope = map(float, equation[4:-2].replace("−", "-").split(" + "))
    assert intercept + slope * 2000 == pytest.approx(0.3, abs=0.8)


def test_a_time_axis_shows_dates(api):
    days = [str(np.datetime64("2023-11-01") + day) for day in range(120)]
    picture = plot(api, api.fit(x={"day": days}, y=Y))
    assert {"Dec", "2024", "Feb"} <= set(picture.tick_labels("x"))
    assert "days from 2023-11-01" in picture.words


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_other_losses_have_no_band(api, loss):
    picture = plot(api, api.fit(**WAVE, loss=loss))
    assert not picture.groups("band-")
    assert f"{loss} loss" in picture.words.lower()
    assert "band" not in picture.words


def test_extreme_values_are_shifted_and_scaled_in_plain_sight(api):
    picture = plot(api, api.fit(x=1e15 + np.arange(4), y=[-1.5e308, 0, 1e308, 1.7e308]))
    assert {"x − 1000000000000000", "y (in units of 1e306)"} <= set(picture.texts)
    expected = [[0, -150], [1, 0], [2, 100], [3, 170]]
    assert_allclose(by_x(picture.markers("points")), expected, atol=1e-3)


AWKWARD = {
    "listed weights": {**WAVE, "weights": X},
    "weight rule": {**WAVE, "weights": "1/x^2", "model": "lwlr", "k": 1},
    "covariance": {**SALES, "covariance": np.eye(10) + 0.3},
    "no freedom": {"x": [1, 2], "y": [3, 5]},
    "one row": {"x": [2], "y": [3], "fit_intercept": False},
    "constant y": {"x": X, "y": np.full(120, 7.0), "model": "loess"},
    "zero y": {"x": X, "y": np.zeros(120)},
    "ones column": {"x": np.c_[np.ones(120), X], "y": Y, "model": "lwlr", "k": 1e-9},
    "category alone": {"x": {"town": TOWNS}, "y": Y, "categorical": ["town"]},
    "local in two columns": {"x": np.c_[X, X**2], "y": Y, "model": "lwlr", "k": [1, 9]},
    "tiny": {"x": X * 1e-300, "y": Y * 1e-300, "degree": 2},
    "subnormal": {"x": [1, 2, 3], "y": [5e-324, 2e-323, 1e-323]},
    "huge": {"x": (X - 6) * 3e307, "y": Y * 1e300},
    "instants": {"x": [f"2024-01-01T00:00:00.00000{i}" for i in range(3)], "y": [1, 3, 2]},
    "all of history": {"x": ["0001-01-01", "5000-01-01", "9999-12-31"], "y": [1, 3, 2]},
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_models_show_every_row(api, case):
    model = api.fit(**AWKWARD[case])
    for kind in ("fit", "residuals"):
        picture = plot(api, model, kind=kind)
        [points] = picture.groups("points-0-")
        assert len(points.findall(".//{*}use")) == model["n_used"]
        for axis in "xy":
            labels = picture.tick_labels(axis)
            assert len(set(labels)) == len(labels) >= 2
        assert not {"nan", "inf"} & set(picture.words.split())


@pytest.mark.parametrize("query", [{"kind": "pie"}, {"width": 5}, {"dpi": 9}])
def test_bad_options_are_refused_by_name(api, query):
    response = ask(api, api.fit(**SALES), **query)
    assert response.status_code == 422
    assert response.json()["errors"][0]["pointer"] == f"/{next(iter(query))}"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": "1/x^2"}, "(weighted by 1/x²)"),
        ({"weights": SALES["x"], "loss": "huber"}, "(weighted, Huber loss)"),
        ({"weights": SALES["x"], "model": "loess", "span": 1}, "span = 1, weighted"),
    ],
)
def test_the_legend_says_when_a_fit_is_weighted(api, options, words):
    assert words in plot(api, api.fit(**SALES, **options)).words


def test_a_category_beside_one_column_gives_a_curve_for_each_level(api):
    model = api.fit(data={"area": X, "town": TOWNS, "y": Y}, formula="y ~ log(area) * town")
    picture, levels = plot(api, model), model["columns"][1]["levels"]
    assert {f"town = {level}" for level in levels} <= set(picture.texts)
    assert_allclose(by_x(picture.markers("points")), by_x(np.c_[X, Y]), atol=1e-3)
    for level, stroke in zip(levels, picture.strokes("curve"), strict=True):
        rows = {"area": stroke[:, 0], "town": [level] * len(stroke)}
        assert_allclose(stroke[:, 1], api.predict(model, rows)["predictions"], atol=1e-3)


def test_a_level_seen_at_one_x_is_plotted_with_the_others(api):
    x = {"area": [1, 2, 3, 4, 2], "town": ["east"] * 4 + ["west"]}
    picture = plot(api, api.fit(x=x, y=[1, 3, 2, 5, 9], categorical=["town"]))
    assert {"town = east", "town = west"} <= set(picture.texts)


def test_effects_hold_the_other_columns_at_their_means_and_commonest_levels(api):
    data = {"area": X, "age": np.sin(X), "town": ["a"] * 20 + ["b"] * 100, "y": Y}
    model = api.fit(data=data, formula="y ~ spline(area, 3) + age * town")
    picture = plot(api, model, kind="effects")
    (stroke,) = picture.strokes("curve")
    rows = [{"area": area, "age": np.sin(X).mean(), "town": "b"} for area in stroke[:, 0]]
    assert_allclose(stroke[:, 1], api.predict(model, rows)["predictions"], atol=1e-3)
    assert picture.tick_labels("x", 2) == ["a", "b"]
