import numpy as np
import pytest
import statsmodels.api as sm

from tests.calls import SALES, codes, warning
from tests.reference import reference_json


def close(expected, tolerance=1e-9):
    return pytest.approx(np.asarray(expected), rel=tolerance, abs=1e-13)


def of_terms(model, key):
    return np.array([term[key] for term in model["terms"]])


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 3))
    return x, x @ [1, 0.2, 0] + rng.normal(size=60), rng.uniform(0.2, 50, 60)


@pytest.mark.parametrize("name", ["cars_lm", "cars_no_intercept", "cars_poly2", "mtcars_weighted"])
def test_least_squares_matches_r(api, name):
    r = reference_json(f"r/{name}.json")
    request = {key: r.get(key) for key in ("x", "y", "degree", "weights")} | {
        "fit_intercept": r["intercept"]
    }
    model = api.fit(**request, diagnostics=True)
    for ours, theirs in {
        "estimate": "coefficients",
        "std_error": "std_errors",
        "t": "t_values",
    }.items():
        assert of_terms(model, ours) == close(r[theirs])
    assert of_terms(model, "p_value") == pytest.approx(r["p_values"], rel=1e-9, abs=0)
    assert np.column_stack([of_terms(model, "lower"), of_terms(model, "upper")]) == close(
        r["conf_int_95"]
    )
    expected = r | r["anova"] | {"ss_regression": r["anova"]["ss_model"]}
    shared = model["metrics"].keys() & expected.keys()
    assert len(shared) == 12
    for key in shared:
        assert model["metrics"][key] == pytest.approx(expected[key], rel=1e-9, abs=0)
    for ours, values in model["diagnostics"].items():
        assert values == close(
            r[{"leverage": "hatvalues", "studentized": "rstudent"}.get(ours, ours)]
        )
    assert of_terms(api.fit(**request, standard_errors="hc3"), "std_error") == close(
        r["hc3_std_errors"]
    )
    for interval in ("confidence", "prediction"):
        answer = api.predict(model, r["predict"]["x"], interval=interval, query_weights=[1] * 5)
        assert np.column_stack([answer["lower"], answer["upper"]]) == close(r["predict"][interval])
        assert answer["std_error"] == close(r["predict"]["se_fit"])


def test_other_losses_match_r(api):
    r = reference_json("r/stackloss_rq.json")
    median = api.fit(x=r["x"], y=r["y"], loss="absolute")
    assert of_terms(median, "estimate") == close(r["coefficients"])
    assert median["metrics"]["sum_abs_residuals"] == close(r["sum_abs_residuals"])
    tight = reference_json("r/stackloss_rlm.json")["tight"]
    huber = api.fit(x=r["x"], y=r["y"], loss="huber")
    assert of_terms(huber, "estimate") == close(tight["coefficients"])
    assert of_terms(huber, "std_error") == close(tight["std_errors"])
    assert huber["metrics"]["scale"] == close(tight["scale"])


def test_a_weighted_fit_matches_statsmodels(api, data):
    x, y, weights = data
    model = api.fit(x=x, y=y, weights=weights, level=0.8, diagnostics=True)
    peer = sm.WLS(y, sm.add_constant(x), weights).fit()
    assert of_terms(model, "p_value") == close(peer.pvalues)
    assert of_terms(model, "upper") == close(peer.conf_int(0.2)[:, 1])
    influence = sm.OLS(peer.model.wendog, peer.model.wexog).fit().get_influence()
    left_out = peer.resid / (1 - influence.hat_matrix_diag)
    expected = {
        "adj_r_squared": peer.rsquared_adj,
        "f_p_value": peer.f_pvalue,
        "ss_total": peer.centered_tss,
        "log_likelihood": peer.llf,
        "aic": peer.aic + 2,  # R counts the variance as a parameter
        "bic": peer.bic + np.log(60),
        "durbin_watson": sm.stats.durbin_watson(peer.wresid),
        "loo_rmse": np.sqrt(np.average(left_out**2, weights=weights)),
    }
    assert {key: model["metrics"][key] for key in expected} == pytest.approx(expected, rel=1e-9)
    assert model["diagnostics"]["studentized"] == close(influence.resid_studentized_external)
    assert model["diagnostics"]["cooks_distance"] == close(influence.cooks_distance[0])


@pytest.mark.parametrize("n_rows", [60, 9000])
@pytest.mark.parametrize("kind", ["hc3", "hac"])
def test_robust_errors_match_statsmodels_with_rows_as_sent(api, kind, n_rows):
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 2, n_rows)
    y = 0.1 * x + rng.normal(size=n_rows) * x
    design = np.vander(x, 3, increasing=True)
    lags = {"maxlags": int(4 * (n_rows / 100) ** (2 / 9))} if kind == "hac" else {}
    peer = sm.OLS(y / x, design / x[:, None]).fit(cov_type=kind.upper(), cov_kwds=lags)
    model = api.fit(x=x, y=y, degree=2, weights="1/x^2", standard_errors=kind)
    assert of_terms(model, "std_error") == close(peer.bse)
    assert model["metrics"]["f_statistic"] == close(peer.f_test(np.eye(3)[1:]).fvalue)
    answer = api.predict(model, x[:3], interval="confidence")
    assert answer["std_error"] == close(peer.get_prediction(design[:3]).se_mean)


def test_a_covariance_matches_statsmodels_and_leaves_rows_out_rightly(api, data):
    x, y, weights = data
    covariance = 0.6 ** np.abs(np.subtract.outer(range(60), range(60))) / np.sqrt(
        np.outer(weights, weights)
    )
    design = sm.add_constant(x)
    model, peer = (
        api.fit(x=x, y=y, covariance=covariance, diagnostics=True),
        sm.GLS(y, design, covariance).fit(),
    )
    assert of_terms(model, "t") == close(peer.tvalues)
    assert [model["metrics"][key] for key in ("r_squared", "log_likelihood")] == close(
        [peer.rsquared, peer.llf]
    )
    with_own_term = sm.GLS(y, np.column_stack([design, np.arange(60) == 7]), covariance).fit()
    assert model["diagnostics"]["studentized"][7] == close(with_own_term.tvalues[-1])
    diagonal = api.fit(x=x, y=y, covariance=np.diag(1 / weights))
    assert diagonal["metrics"] == pytest.approx(
        api.fit(x=x, y=y, weights=weights)["metrics"], rel=1e-11
    )


def test_weight_zero_deletes_its_row(api):
    model = api.fit(
        x=[99, *SALES["x"]], y=[-5, *SALES["y"]], weights=[0] + [1] * 10, diagnostics=True
    )
    assert model["metrics"] == pytest.approx(api.fit(**SALES)["metrics"], rel=1e-14)
    assert (model["n_used"], warning(model, "rows_dropped")["rows"]) == (10, [0])
    assert model["diagnostics"]["fitted"][:2] == [None, 70]
    assert codes(api.predict(model, [50])) == ["extrapolation"]


def test_without_degrees_of_freedom_statistics_are_null_with_a_reason(api):
    model = api.fit(x=[1, 2], y=[3, 5], diagnostics=True, standard_errors="hc3")
    assert model["equation"] == "y = 1 + 2*x"
    assert {model["terms"][1][key] for key in ("std_error", "t", "p_value", "lower")} == {None}
    assert {
        model["metrics"][key] for key in ("residual_std", "aic", "f_statistic", "loo_rmse")
    } == {None}
    assert "degrees of freedom" in warning(model, "exact_fit")["message"]
    answer = api.predict(model, [1.5], interval="prediction")
    assert (answer["predictions"], answer["lower"], codes(answer)) == (
        [4],
        [None],
        ["undetermined"],
    )


def test_a_row_with_leverage_one_is_listed_and_left_out_of_loo_rmse(api):
    model = api.fit(x=[1, 1, 1, 5], y=[1, 2, 4, 9])
    assert model["metrics"]["loo_rmse"] == pytest.approx(np.sqrt((2**2 + 0.5**2 + 2.5**2) / 3))
    assert warning(model, "undetermined")["rows"] == [3]
    assert "loo_rmse" in warning(model, "undetermined")["message"]


@pytest.mark.parametrize(("loss", "extra"), [("absolute", "sum_abs_residuals"), ("huber", "scale")])
def test_other_losses_report_no_least_squares_statistics(api, loss, extra):
    model = api.fit(**SALES, loss=loss, diagnostics=True)
    assert model["metrics"].keys() == {"rmse", "mae", "df_residual", extra}
    assert model["diagnostics"].keys() == {"fitted", "residuals"}
    assert ("std_error" in model["terms"][0]) == (loss == "huber")
    api.refused(
        "/predict", {"model_id": model["model_id"], "x": [3], "interval": "prediction"}, loss
    )


def test_automatic_degree_reports_the_errors_of_real_refits(api):
    x = np.arange(8.0)
    y = x**2 + np.random.default_rng(0).normal(size=8)
    model = api.fit(x=x, y=y, degree="auto")
    assert (model["degree"], model["selection"]["candidates"]) == (2, [1, 2, 3, 4, 5, 6])
    for degree, found in zip(*model["selection"].values(), strict=True):
        refits = [
            np.polynomial.Polynomial.fit(np.delete(x, i), np.delete(y, i), degree)(x[i])
            for i in range(8)
        ]
        assert found == pytest.approx(np.mean((y - refits) ** 2), rel=1e-8)
    assert api.fit(x=x, y=x**3, degree="auto")["degree"] == 3
    assert api.fit(x=[1, 1, 2, 2], y=[1, 2, 3, 5], degree="auto")["degree"] == 1


@pytest.mark.parametrize(
    ("options", "mentions", "pointer"),
    [
        ({"x": [1, 0, 2], "weights": "1/x^2"}, "x[1] is 0", "/x/1"),
        ({"weights": [1, 1, -1]}, "negative", "/weights/2"),
        ({"weights": [1, 1]}, "lengths", "/weights"),
        ({"weights": [0, 0, 0]}, "No row", "/y"),
        ({"weights": "1/y"}, '"1/x"', "/weights"),
        ({"x": [[1, 2], [2, 1], [3, 7]], "weights": "1/x"}, "single", "/weights"),
        ({"covariance": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}, "positive definite", "/covariance/1"),
        ({"covariance": [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]}, "symmetric", "/covariance/0/1"),
        ({"covariance": [[1, 0], [0, 1]]}, "2×2", "/covariance"),
        ({"covariance": np.eye(3), "weights": [1, 1, 1]}, "weights does not apply", "/weights"),
        ({"covariance": np.eye(3), "loss": "huber"}, "covariance does not apply", "/covariance"),
        ({"degree": "auto", "loss": "absolute"}, "squared", "/degree"),
    ],
)
def test_bad_weights_are_refused_with_their_row_or_cause(api, options, mentions, pointer):
    problem = api.refused("/fit", {"x": [1, 2, 3], "y": [1, 3, 2]} | options, mentions)
    assert problem["errors"][0]["pointer"] == pointer
