import numpy as np
import pytest

from fitline.model.model import Model
from tests.calls import SALES, codes, warning
from tests.model.direct import fit, inverse, predict


@pytest.mark.parametrize("seed", range(24))
def test_the_bounds_are_where_the_prediction_interval_lets_go_of_y(seed):
    rng = np.random.default_rng(seed)
    weights, offset = [(None, 0), (None, 1.76e9), ("1/x", 0), ("1/x^2", 0)][seed % 4]
    u = np.linspace(1, 30, 25)
    y = 10 * u - 0.05 * u**2 + rng.normal(size=25) * 10.0 ** rng.integers(-7, 1)
    options = {
        "degree": 1 + seed % 3,
        "weights": weights,
        "fit_intercept": bool(offset or seed % 5),
    }
    model = fit(x=u + offset, y=y, **options)
    measured = [50.0, 120.0, 200.0]
    found = inverse(model, measured, level=0.9)
    close = pytest.approx(measured, abs=1e-5 if offset else 1e-10)  # an epoch's last digit is 2e-7
    assert predict(model, found["x"])["predictions"] == close
    assert predict(model, found["lower"], interval="prediction", level=0.9)["upper"] == close
    assert predict(model, found["upper"], interval="prediction", level=0.9)["lower"] == close


def test_a_parabola_has_no_root_one_inside_or_two():
    x = np.arange(-2.0, 6)
    found = inverse(fit(x=x, y=x**2, degree=2), [-1, 1, 9, 36, 0, 25, None])
    assert found["x"] == [None, None, 3, 6, 0, 5, None]
    assert warning(found, "undetermined")["rows"] == [0]
    assert warning(found, "ambiguous_inverse")["rows"] == [1]
    assert warning(found, "extrapolation")["rows"] == [3]
    assert warning(found, "missing_input")["rows"] == [6]


def test_a_slope_lost_in_noise_gives_an_unbounded_interval():
    found = inverse(fit(x=[1, 2, 3, 4, 5], y=[1, 3, 0, 4, 1.5]), [2])
    assert found["x"] == pytest.approx([3.5])
    assert (found["lower"], found["upper"], codes(found)) == (
        [None],
        [None],
        ["unbounded_interval"],
    )


def test_replicates_narrow_the_interval_as_a_weight_does():
    model = fit(**SALES)
    assert inverse(model, [145], replicates=4) == inverse(model, [145], query_weights=[4])
    assert inverse(model, [145], replicates=4)["upper"] < inverse(model, [145])["upper"]


def test_a_flat_line_determines_no_x():
    found = inverse(fit(x=[1, 2, 3], y=[5, 5, 5]), [5, 6])
    assert found["x"] == [None, None]
    assert codes(found) == ["ambiguous_inverse", "undetermined"]


@pytest.mark.parametrize(
    "options",
    [{"x": [1, 3], "y": [2, 6]}, {"x": [1, 2, 3, 4, 5], "y": [2, 4, 9, 8, 10], "loss": "absolute"}],
)
def test_without_a_valid_interval_x_comes_alone_with_the_reason(options):
    found = inverse(fit(**options), [4])
    assert (found["x"], found["lower"], codes(found)) == ([2], [None], ["undetermined"])


def test_a_blank_below_zero_still_gets_an_interval_under_a_weight_rule():
    found = inverse(fit(x=[1, 2, 4, 8, 16], y=[11, 19, 42, 77, 168], weights="1/x"), [-1])
    assert found["lower"][0] < found["x"][0] < min(0, found["upper"][0])
    assert codes(found) == ["extrapolation"]


@pytest.mark.parametrize("seed", range(12))
def test_one_row_gets_the_answer_that_it_gets_among_many(seed):
    """Few brackets are closed by parabolas, and many by bisection."""
    rng = np.random.default_rng(seed)
    u, unit = np.linspace(1, 30, 60), 10.0 ** rng.choice([-200, 0, 0, 200])
    y = (10 * u - 0.05 * u**2 + rng.normal(size=60) * u ** (seed % 2)) * unit
    model = fit(x=u + 1.76e9 * (seed % 4 == 0), y=y, degree=1 + seed % 3)
    measured = rng.uniform(-300, 900, 200) * unit
    together = inverse(model, measured)
    for row in range(12):
        alone = inverse(model, measured[row, None])
        for name in ("x", "lower", "upper"):
            expected = together[name][row]
            assert alone[name][0] == (expected and pytest.approx(expected, rel=1e-13, abs=1e-12))


def test_one_row_takes_few_evaluations(monkeypatch):
    x = np.linspace(0, 10, 30)
    model = fit(x=x, y=60 + 5 * x - 0.1 * x**2 + 0.3 * np.sin(40 * x), degree=2)
    calls, evaluate = [], Model.on_fitted_scale
    monkeypatch.setattr(
        Model, "on_fitted_scale", lambda *given: calls.append(1) or evaluate(*given)
    )
    for y in np.linspace(62, 98, 20):
        inverse(model, [y])
    assert len(calls) < 20 * 9
