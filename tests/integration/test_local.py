import numpy as np
import pytest

from tests.calls import SALES, codes, warning


@pytest.fixture
def wave():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 150)
    return {"x": x, "y": np.sin(x) + rng.normal(size=150) * 0.2}


@pytest.mark.parametrize(
    "options", [{}, {"degree": 2, "robust": True}, {"degree": 0, "weights": "1/x"}]
)
@pytest.mark.parametrize(("kind", "width"), [("lwlr", "k"), ("loess", "span")])
def test_a_stored_model_a_direct_call_and_the_bandwidth_sent_back_agree(
    api, wave, kind, width, options
):
    asked = {"interval": "prediction", "slopes": True}
    model = api.fit(**wave, **options, model=kind, **{width: "auto"})
    assert "coefficients" not in model
    assert model[width] in model["selection"]["candidates"]
    chosen = {key: model[key] for key in (width, "neighbours") if key in model}
    direct = api.post(f"/{kind}/predict", wave | options | asked | chosen | {"query": [2, 5]})
    stored = api.predict(model, [2, 5], **asked)
    for key in ("predictions", "lower", "upper", "std_error", "slopes"):
        assert direct[key] == pytest.approx(stored[key], rel=1e-12)


def test_weights_bands_and_diagnostics_follow_the_definition(api, wave):
    x, y = wave["x"], wave["y"]
    weights = 1 + np.arange(150) % 3
    hat = np.empty((150, 150))
    for row, at in enumerate(x):
        root = np.sqrt(weights * np.exp(-((x - at) ** 2) / (2 * 0.5**2)))
        hat[row] = np.linalg.pinv(np.vander(x - at, 2) * root[:, None])[1] * root
    residuals = y - hat @ y
    df = 150 - 2 * np.trace(hat) + (hat**2 * weights[:, None] / weights).sum()
    sigma = np.sqrt(weights @ residuals**2 / df)
    model = api.fit(**wave, model="lwlr", k=0.5, weights=weights, diagnostics=True)
    assert [model["metrics"][key] for key in ("df_residual", "residual_std")] == pytest.approx(
        [df, sigma]
    )
    assert model["diagnostics"]["leverage"] == pytest.approx(hat.diagonal())
    assert model["diagnostics"]["residuals"] == pytest.approx(residuals)
    answer = api.predict(model, x, interval="confidence")
    assert answer["std_error"] == pytest.approx(sigma * np.sqrt((hat**2 / weights).sum(axis=1)))
    api.refused(
        "/predict",
        {"model_id": model["model_id"], "x": [2], "interval": "prediction"},
        "query_weights",
    )


def test_slopes_are_shaped_like_the_query(api):
    x = np.random.default_rng(1).uniform(0, 1, (50, 2))
    model = api.fit(x={"a": x[:, 0], "b": x[:, 1]}, y=x @ [2, -3], model="lwlr", k=[0.5, 2])
    assert api.predict(model, [[0.5, 0.5]], slopes=True)["slopes"] == [pytest.approx([2, -3])]
    assert api.predict(model, [{"b": 0.5, "a": 0.5}], slopes=True)["slopes"] == [
        pytest.approx({"a": 2, "b": -3})
    ]
    slopes = api.predict(model, {"a": [0.5, None], "b": [0.5, 0.5]}, slopes=True)["slopes"]
    assert slopes == {"a": pytest.approx([2, None]), "b": pytest.approx([-3, None])}


def test_automatic_k_does_not_depend_on_units(api):
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 3, (120, 2))
    y = np.sin(2 * x[:, 0]) * x[:, 1] + rng.normal(size=120) * 0.1
    plain = api.post("/lwlr/predict", {"x": x, "y": y})
    scaled = api.post("/lwlr/predict", {"x": x * [1024, 1], "y": y})
    assert scaled["k"] == pytest.approx(np.multiply(plain["k"], [1024, 1]))
    assert scaled["predictions"] == pytest.approx(plain["predictions"])


def test_k_may_be_a_duration(api):
    times = [f"2024-03-01T{hour:02}:00:00Z" for hour in range(24)]
    data = {"x": times, "y": np.sin(np.arange(24) / 3)}
    answer = api.post("/lwlr/predict", data | {"k": "PT6H"})
    assert answer == api.post("/lwlr/predict", data | {"k": 0.25}) | {"k": "PT6H"}
    api.refused("/lwlr/predict", data | {"k": "P1M"}, "duration")
    api.refused("/lwlr/predict", data | {"k": "PT0S"}, "above 0")
    api.refused("/lwlr/predict", SALES | {"k": "PT6H"}, "not a column of times")


def test_a_singular_local_fit_is_null_and_listed(api):
    x = np.arange(10.0)
    answer = api.post(
        "/lwlr/predict", {"x": np.column_stack([x, 2 * x]), "y": x**2, "query": [[3, 1]], "k": 2}
    )
    assert (answer["predictions"], warning(answer, "undetermined")["rows"]) == ([None], [0])


def test_a_curve_that_follows_every_point_is_called_undersmoothed(api):
    walk = np.random.default_rng(3).normal(size=300).cumsum().cumsum()
    assert "undersmoothed" in codes(api.post("/lwlr/predict", {"x": np.arange(300), "y": walk}))


def test_a_million_points_are_smoothed(api):
    rng = np.random.default_rng(4)
    x = rng.uniform(0, 20, 10**6)
    answer = api.post(
        "/lwlr/predict", {"x": x, "y": np.sin(x) + rng.normal(size=10**6) * 0.1, "k": 0.05}
    )
    assert np.abs(answer["predictions"] - np.sin(x)).max() < 0.02


def test_k_can_be_sent_back_when_columns_and_predictors_differ(api):
    x = {"one": [1] * 8, "lot": list("aaaabbbc")}
    data = {
        "x": x,
        "y": [1, 2, 1, 2, 3, 2, 4, 1],
        "categorical": ["lot"],
        "model": "lwlr",
        "degree": 0,
    }
    chosen = api.fit(**data)
    assert (
        api.fit(**data, k=chosen["k"], neighbours=chosen["neighbours"])["metrics"]
        == chosen["metrics"]
    )


@pytest.mark.parametrize("n_columns", [1, 2])
def test_loess_warns_in_a_gap_that_it_cannot_bridge(api, n_columns):
    rng = np.random.default_rng(5)
    x = rng.uniform(0, 10, (400, n_columns)) + np.repeat([0, 100], 200)[:, None]
    query = np.repeat([[5], [50], [105]], n_columns, axis=1)
    answer = api.post(
        "/loess/predict", {"x": x, "y": rng.normal(size=400), "query": query, "span": 0.2}
    )
    assert warning(answer, "thin_support")["rows"] == [1]


@pytest.mark.parametrize("options", [{}, {"k": 10}, {"model": "loess", "span": 0.03}])
def test_coarsely_rounded_readings_are_not_taken_for_spikes(api, options):
    x = np.arange(2000.0)
    clean = np.round(20 + 0.7 * np.sin(x / 150) + np.random.default_rng(0).normal(0, 0.15, 2000))
    spiked = np.where(x % 100 == 7, 99, clean)
    model = api.fit(x=x, y=spiked, robust=True, **{"model": "lwlr"} | options)
    band = api.predict(model, x, interval="prediction")
    assert np.mean((band["lower"] <= clean) & (clean <= band["upper"])) > 0.9
    assert max(band["predictions"]) < 21.5


@pytest.mark.parametrize("length", [5, 10])
def test_a_run_of_spikes_does_not_steer_a_robust_bandwidth(api, length):
    x = np.arange(500.0)
    y = np.sin(x / 40) + np.random.default_rng(6).normal(0, 0.1, 500)
    y[250 : 250 + length] += 10
    answer = api.post("/lwlr/predict", {"x": x, "y": y, "robust": True})
    assert np.abs(answer["predictions"] - np.sin(x / 40)).max() < 0.2


def test_drifting_noise_is_said_and_widens_a_band(api):
    noise = np.random.default_rng(7).normal(size=1000)
    request = {"x": np.arange(1000), "k": 50, "interval": "confidence"}
    assert codes(api.post("/lwlr/predict", request | {"y": noise})) == []
    drift = np.convolve(noise, 0.9 ** np.arange(50), "same")
    widened = api.post("/lwlr/predict", request | {"y": drift})
    plain = api.post("/lwlr/predict", request | {"y": drift, "standard_errors": "classical"})
    assert "correlated_residuals" in codes(widened)
    assert codes(plain) == ["correlated_residuals"]
    assert widened["predictions"] == plain["predictions"]
    assert widened["std_error"][500] > 3 * plain["std_error"][500]


def test_of_errors_equal_to_rounding_the_widest_bandwidth_wins(api):
    model = api.fit(x=[[1, 0], [2, 1], [3, 0], [4, 1]], y=[1, 2, 4, 3], model="lwlr")
    assert model["selection"]["candidates"][-1] == 1
    assert model["k"][0] >= 30
