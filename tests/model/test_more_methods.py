"""Quantiles and penalties, against linear programming, R and scikit-learn."""

import mpmath
import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.linear_model import Lasso, LassoCV, Ridge, RidgeCV
from sklearn.preprocessing import PolynomialFeatures

import fitline
from tests.calls import SALES, codes
from tests.reference import reference_json


@pytest.mark.parametrize("seed", range(60))
def test_a_quantile_reaches_the_optimum_of_its_linear_programme(seed):
    rng = np.random.default_rng(seed)
    n, d, quantile = (
        int(rng.integers(12, 300)),
        int(rng.integers(1, 5)),
        rng.choice([0.01, 0.25, 0.9, 0.999]),
    )
    x, y = rng.normal(size=(n, d)), rng.standard_cauchy(n)
    if seed % 2:  # ties everywhere, and many optima
        x, y = rng.integers(0, 3, (n, d)).astype(float), rng.integers(0, 3, n).astype(float)
    weights = rng.uniform(0.1, 10, n) if seed % 3 == 0 else np.ones(n)
    model = fitline.fit(x, y, weights=weights, loss="quantile", quantile=quantile)
    bounds = np.sqrt(weights)[:, None] * [quantile - 1, quantile]
    optimum = -linprog(
        -y, A_eq=np.vstack([np.ones(n), x.T]), b_eq=np.zeros(d + 1), bounds=bounds
    ).fun
    missed = y - model.predict(x).predictions
    assert missed * (quantile - (missed < 0)) @ np.sqrt(weights) == pytest.approx(optimum, rel=1e-9)
    assert model.metrics["sum_quantile_loss"] == pytest.approx(optimum, rel=1e-9)
    assert ("thin_support" in codes(model.to_dict())) == (min(quantile, 1 - quantile) * n < d + 1)


def test_engels_quantiles_are_rs(api):
    data = reference_json("r/engel_rq.json")
    for case in data["cases"]:
        model = api.fit(x=data["x"], y=data["y"], loss="quantile", quantile=case["quantile"])
        assert [model["intercept"], *model["coefficients"]] == pytest.approx(
            case["coefficients"], rel=1e-8
        )


def sparse_data(rng, n, d):
    x = (rng.normal(size=(n, d)) + 0.5 * rng.normal(size=(n, 1))) * rng.uniform(0.1, 90, d) + 2000
    return x, (x[:, :5] - 2000) / x[:, :5].std(axis=0) @ [3, -2, 2, 1, 1] + rng.normal(size=n)


def peer_coefficients(penalty, alpha, x, y, weights):
    mean = np.average(x, axis=0, weights=weights)
    spread = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weights))
    ridge = Ridge(alpha * weights.sum(), solver="svd")
    peer = ridge if penalty == "ridge" else Lasso(alpha, tol=1e-15, max_iter=10**6)
    slopes = peer.fit((x - mean) / spread, y, weights).coef_ / spread
    return [peer.intercept_ - slopes @ mean, *slopes]


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
@pytest.mark.parametrize(("n", "d"), [(200, 8), (30, 70), (9000, 12)])
@pytest.mark.parametrize("alpha", [0.02, 0.5, 90])
def test_a_given_alpha_is_scikit_learns(penalty, n, d, alpha):
    rng = np.random.default_rng(n)
    (x, y), weights = sparse_data(rng, n, d), rng.uniform(1, 5, n)
    for given in (None, weights):
        model = fitline.fit(x, y, weights=given, penalty=penalty, alpha=alpha)
        expected = peer_coefficients(penalty, alpha, x, y, np.ones(n) if given is None else given)
        assert [model.intercept, *model.coefficients] == pytest.approx(
            expected, rel=1e-7, abs=1e-11
        )


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_the_penalty_is_on_the_users_own_products(penalty):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 4, (80, 2))
    y = x[:, 0] * x[:, 1] + rng.normal(size=80)
    model = fitline.fit(x, y, degree=2, penalty=penalty, alpha=0.05)
    products = PolynomialFeatures(2, include_bias=False).fit_transform(x)
    expected = peer_coefficients(penalty, 0.05, products, y, np.ones(80))
    assert [model.intercept, *model.coefficients] == pytest.approx(expected, rel=1e-7, abs=1e-11)
    assert model.predict(x).predictions == pytest.approx(products @ expected[1:] + expected[0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_automatic_penalties_with_more_columns_than_rows_predict_as_well_as_scikit_learns(seed):
    x, y = sparse_data(np.random.default_rng(seed), 1060, 400)
    scaled = (x - x[:60].mean(axis=0)) / x[:60].std(axis=0)
    for penalty, peer in (("ridge", RidgeCV(np.geomspace(1e-3, 1e5, 40))), ("lasso", LassoCV())):
        model = fitline.fit(x[:60], y[:60], penalty=penalty)
        theirs = np.sqrt(
            np.mean((peer.fit(scaled[:60], y[:60]).predict(scaled[60:]) - y[60:]) ** 2)
        )
        assert model.predict(x[60:], y=y[60:]).metrics["rmse"] < 1.1 * theirs
        assert model.alpha in model.selection["candidates"]
        again = fitline.fit(x[:60], y[:60], penalty=penalty, alpha=model.alpha)
        assert again.coefficients == pytest.approx(model.coefficients, rel=1e-9)


@pytest.mark.parametrize("alpha", [1e-4, 2.0])
def test_a_weighted_ridge_with_far_more_columns_than_rows_is_scikit_learns(alpha):
    rng = np.random.default_rng(1)
    (x, y), weights = sparse_data(rng, 20, 150), rng.uniform(0.2, 5, 20)
    model = fitline.fit(x, y, weights=weights, penalty="ridge", alpha=alpha)
    centred = x - np.average(x, 0, weights)
    spreads = np.sqrt(np.average(centred**2, 0, weights))
    peer = Ridge(alpha * weights.sum(), solver="svd").fit(centred / spreads, y, weights)
    assert model.coefficients * spreads == pytest.approx(peer.coef_, rel=1e-9, abs=1e-13)


@pytest.mark.parametrize("n_columns", [6, 90])
def test_ridges_error_on_rows_left_out_is_exact(n_columns):
    x, y = sparse_data(np.random.default_rng(0), 25, n_columns)
    selection = fitline.fit(x, y, penalty="ridge").selection
    peer = RidgeCV(25 * np.array(selection["candidates"]), store_cv_results=True)
    expected = peer.fit((x - x.mean(axis=0)) / x.std(axis=0), y).cv_results_.mean(axis=0)
    assert selection["loo_mse"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("seed", range(40))
def test_the_lasso_meets_its_conditions_among_repeated_tied_and_constant_columns(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 2, (rng.integers(8, 40), 25)).astype(float)
    x = np.column_stack([x, x[:, :3], 1 - x[:, 4], x[:, 5] + x[:, 6], np.full(len(x), 0.1)])
    y, alpha = (
        x[:, :7].sum(axis=1) + seed % 2 * rng.normal(size=len(x)),
        10 ** rng.uniform(-3, -0.5),
    )
    x = x[:, ~(x == 1).all(axis=0)]
    model = fitline.fit(x, y, penalty="lasso", alpha=alpha)
    spread = np.where(np.ptp(x, axis=0), x.std(axis=0), np.inf)
    pulls = (y - model.predict(x).predictions) @ (x - x.mean(axis=0)) / spread / len(y)
    used = model.coefficients != 0
    assert np.abs(pulls).max() <= alpha + 1e-9
    assert pulls[used] == pytest.approx(alpha * np.sign(model.coefficients[used]), abs=1e-9)


def test_a_penalty_gives_no_statistics_that_it_makes_invalid(api):
    model = api.fit(**SALES, penalty="ridge")
    assert model["terms"][1].keys() == {"name", "estimate"}
    assert model["metrics"].keys() == {"r_squared", "rmse", "mae", "df_model"}
    api.refused(
        "/predict", {"model_id": model["model_id"], "x": [1], "interval": "confidence"}, "penalty"
    )


@pytest.mark.parametrize(
    ("options", "mentions"),
    [
        ({"alpha": 1}, 'set penalty to "lasso" or "ridge"'),
        ({"quantile": 0.9}, 'set loss to "quantile"'),
        ({"penalty": "ridge", "loss": "huber"}, 'penalty does not apply to loss "huber"'),
        ({"penalty": "ridge", "model": "lwlr"}, 'penalty does not apply to model "lwlr"'),
        ({"penalty": "lasso", "standard_errors": "hc3"}, 'does not apply to penalty "lasso"'),
        ({"penalty": "lasso", "fit_intercept": False}, "needs an intercept"),
        ({"penalty": "ridge", "degree": "auto"}, "no penalty"),
        ({"loss": "quantile", "quantile": 1}, "between 0 and 1"),
    ],
)
def test_a_combination_that_is_not_valid_is_refused_by_name(api, options, mentions):
    api.refused("/fit", SALES | options, mentions)


@pytest.mark.parametrize("n_columns", [14, 40])
def test_ridges_error_keeps_its_digits_where_it_could_pass_through_every_row(n_columns):
    rng = np.random.default_rng(1)
    x, y, w = rng.normal(size=(12, n_columns)), rng.normal(size=12), rng.uniform(0.5, 2, 12)
    selection = fitline.fit(x, y, weights=w, penalty="ridge").selection
    centred = x - np.average(x, axis=0, weights=w)
    with mpmath.workdps(60):
        z = mpmath.matrix(centred / np.sqrt(np.average(centred**2, axis=0, weights=w)))
        ridge = mpmath.diag(w.sum() * selection["candidates"][0] / w)
        inverse = (z * z.T + mpmath.ones(12) * 10**25 + ridge) ** -1  # the intercept is free
        missed = [float(c / inverse[at, at]) for at, c in enumerate(inverse * mpmath.matrix(y))]
    expected = np.average(np.square(missed), weights=w)
    assert selection["loo_mse"][0] == pytest.approx(expected, rel=1e-11)
