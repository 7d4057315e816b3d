import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from tests.calls import SALES
from tests.plots.pictures import SVG, ask, by_x, plot, wave


def test_residuals_stand_against_fitted_values_and_normal_quantiles(api):
    model = api.fit(**wave(), degree=3, diagnostics=True)
    fitted, residuals = model["diagnostics"]["fitted"], model["diagnostics"]["residuals"]
    picture = plot(api, model, kind="residuals")
    assert_allclose(by_x(picture.markers("points")), by_x(np.c_[fitted, residuals]), atol=1e-4)
    quantiles = norm.ppf((np.arange(120) + 0.5) / 120)
    assert_allclose(picture.markers("points", 1), np.c_[quantiles, sorted(residuals)], atol=1e-4)


def test_weighted_and_exact_residuals_say_what_they_are(api):
    weighted = plot(api, api.fit(**SALES, weights="1/x"), kind="residuals")
    assert "Weighted residual" in weighted.texts
    assert "exact" not in weighted.words
    exact = api.fit(x=[0.1, 0.2, 0.3, 0.7], y=[0.3, 0.6, 0.9, 2.1])
    assert "The fit is exact" in plot(api, exact, kind="residuals").words


@pytest.mark.parametrize(
    ("options", "parameter"),
    [({}, "degree"), ({"model": "lwlr"}, "k"), ({"model": "loess"}, "span")],
)
def test_selection_rings_the_choice_among_the_candidates(api, options, parameter):
    model = api.fit(**wave(), **options, **{parameter: "auto"})
    picture = plot(api, model, kind="selection")
    [errors], [chosen] = picture.groups("errors-"), picture.groups("chosen-")
    marks = [(use.get("x"), use.get("y")) for use in errors.iter(f"{SVG}use")]
    [ring] = chosen.iter(f"{SVG}use")
    candidates = model["selection"]["candidates"]
    assert len(marks) == len(candidates)
    assert marks.index((ring.get("x"), ring.get("y"))) == candidates.index(model[parameter])
    assert f"Chosen: {parameter} = {model[parameter]:.3g}" in picture.texts


def test_selection_over_several_columns_is_in_multiples_of_their_k(api):
    data = wave()
    model = api.fit(x=np.c_[data["x"], np.arange(120) % 7], y=data["y"], model="lwlr")
    assert "times each column’s own width" in plot(api, model, kind="selection").words


@pytest.mark.parametrize("seed", range(4))
def test_selection_names_the_k_in_use_when_errors_differ_by_rounding_alone(api, seed):
    # A plane passes through the means at three sites, whatever k is.
    x = np.tile([[0.0, 0], [1, 0], [0, 1]], (5, 1))
    model = api.fit(x=x, y=np.random.default_rng(seed).normal(size=15), model="lwlr")
    assert "Chosen: k = 1 times" in plot(api, model, kind="selection").words


@pytest.mark.parametrize(
    ("data", "remedy"),
    [
        (SALES, 'degree "auto"'),
        ({**SALES, "model": "loess", "span": 0.75}, 'span "auto"'),
        ({"x": [1, 2], "y": [1, 3], "model": "lwlr"}, "more rows"),
    ],
)
def test_a_selection_that_cannot_be_drawn_says_what_to_do(api, data, remedy):
    response = ask(api, api.fit(**data), kind="selection")
    assert response.status_code == 422
    assert remedy in response.json()["detail"]
