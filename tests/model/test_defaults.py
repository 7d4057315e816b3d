"""Ordinary data on which the textbook's defaults give wrong answers."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter
from scipy.stats import f_oneway

import fitline
from tests.calls import SALES, codes, warning
from tests.reference import reference_json


@pytest.fixture
def hard():
    sets = reference_json("r/hard_defaults.json")
    return {name: {key: np.array(v) for key, v in data.items()} for name, data in sets.items()}


def of_terms(model, key):
    return [term[key] for term in model.terms]


def drifting(seed=0, n=200, rho=0.8):
    return lfilter([1], [1, -rho], np.random.default_rng(seed).normal(size=n))


def test_duplicated_standards_do_not_vouch_for_a_wild_degree(hard):
    run, x, y = (hard["DNase"][key] for key in ("run", "x", "y"))
    for number in range(1, 12):
        model = fitline.fit(x[run == number], y[run == number], degree="auto")
        assert 1.3 < model.predict([9]).predictions[0] < 2.0
    line = fitline.fit(x[run == 1], y[run == 1])
    assert line.metrics["lack_of_fit_f"] == pytest.approx(1033, abs=0.5)
    assert "lack_of_fit" in codes(line.to_dict())


def test_lack_of_fit_is_the_f_test_against_a_mean_for_each_x():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.uniform(size=(9, 2)), 3, axis=0)
    y, weights = x[:, 0] ** 2 + rng.normal(0, 0.05, 27), rng.uniform(1, 3, 27)
    means = sm.WLS(y, np.repeat(np.eye(9), 3, axis=0), weights).fit()
    f, p_value, _ = means.compare_f_test(sm.WLS(y, sm.add_constant(x), weights).fit())
    metrics = fitline.fit(x, y, weights=weights).metrics
    assert [metrics["lack_of_fit_f"], metrics["lack_of_fit_p_value"]] == pytest.approx([f, p_value])
    assert "lack_of_fit_f" not in fitline.fit(x[::3], y[::3]).metrics


@pytest.mark.parametrize("degree", ["auto", 2, 3])
def test_a_column_of_two_values_works_at_any_degree(degree):
    x = np.arange(1.0, 9)
    model = fitline.fit({"x": x, "b": x % 2}, x**2, degree=degree)
    assert model.predict({"x": [20], "b": [1]}).predictions == pytest.approx([400])


@pytest.mark.parametrize("lone", ["a", "z"])
def test_a_level_with_one_row_pins_no_degree_and_nulls_no_error(lone):
    rng, x = np.random.default_rng(0), np.arange(31.0)
    data = {"x": x, "g": [*"bc" * 15, lone]}
    y = x**2 + rng.normal(size=31)
    assert fitline.fit(data, y, categorical=["g"], degree="auto").degree == 2
    model = fitline.fit(data, y, categorical=["g"], standard_errors="hc3")
    rest = fitline.fit(
        {k: v[:30] for k, v in data.items()}, y[:30], categorical=["g"], standard_errors="hc3"
    )
    assert model.metrics["loo_rmse"] == pytest.approx(rest.metrics["loo_rmse"])
    assert model.terms[1]["std_error"] == pytest.approx(rest.terms[1]["std_error"])
    assert warning(model.to_dict(), "undetermined")["rows"] == [30]


def test_newey_west_takes_rows_as_sent(hard):
    data = hard["Seatbelts"]
    model = fitline.fit(data["x"], data["y"], standard_errors="hac")
    assert of_terms(model, "std_error") == pytest.approx(data["newey_west_lag_4"])
    assert fitline.fit(data["x"], data["y"]).standard_errors == "ar1"


@pytest.mark.parametrize("kind", ["auto", "hac"])
def test_rows_are_put_in_order_of_a_time(kind):
    days, y = np.arange(200).astype("datetime64[D]"), drifting()
    order = np.random.default_rng(1).permutation(200)
    straight, mixed = (
        fitline.fit(days[r], y[r], standard_errors=kind) for r in (slice(None), order)
    )
    assert of_terms(mixed, "std_error") == pytest.approx(of_terms(straight, "std_error"))
    assert mixed.terms[1]["std_error"] > 1.5 * mixed.terms[1]["classical_std_error"]


def test_each_level_may_be_a_series_of_its_own():
    days = np.repeat(np.arange(100).astype("datetime64[D]"), 3)
    y = np.column_stack([drifting(seed, 100) for seed in range(3)]).ravel()
    model = fitline.fit({"day": days, "host": [*"abc"] * 100}, y, categorical=["host"])
    assert model.standard_errors == "ar1"
    assert model.terms[1]["std_error"] > 2 * model.terms[1]["classical_std_error"]


def test_rows_sorted_by_y_say_nothing_of_correlation():
    rng = np.random.default_rng(0)
    for x in (rng.normal(size=200), np.repeat(np.arange(10.0), 20)):
        y = 0.3 * x + rng.normal(size=200)
        orders = np.argsort(y), np.argsort(-y), np.lexsort([y, x])
        assert {fitline.fit(x[rows], y[rows]).standard_errors for rows in orders} == {"classical"}


def test_the_choice_of_errors_changes_no_estimate_and_is_recorded():
    x = np.arange(1.0, 201)
    for y, kind, code in (
        (drifting(), "ar1", "correlated_residuals"),
        (x**3 * drifting(rho=0), "hc3", "unequal_noise"),
    ):
        model, classical = (
            fitline.fit(x, y, standard_errors=e, level=0.9) for e in ("auto", "classical")
        )
        assert (model.standard_errors, model.level, model.weights) == (kind, 0.9, "none")
        assert code in codes(model.to_dict())
        assert of_terms(model, "estimate") == of_terms(classical, "estimate")
        assert of_terms(model, "classical_std_error") == pytest.approx(
            of_terms(classical, "std_error")
        )
        assert model.metrics["f_p_value"] == pytest.approx(model.terms[1]["p_value"], rel=0.3)
        own, named = (
            model.predict([9], interval="prediction"),
            model.predict([9], interval="prediction", level=0.9),
        )
        assert own.to_dict() == named.to_dict()


@pytest.mark.parametrize("options", [{}, {"model": "lwlr"}, {"model": "loess", "robust": True}])
@pytest.mark.parametrize("rho", [0, 0.7])
def test_a_stored_model_keeps_its_noise(tmp_path, options, rho):
    x = np.arange(1.0, 201)
    given = {"leave_out": "blocks"} if options else {}
    model = fitline.fit(x, 9 * x + x * drifting(rho=rho), **options, **given)
    model.save(tmp_path / "m.json")
    found, kept = (
        m.predict([5, 190], interval="prediction")
        for m in (model, fitline.load(tmp_path / "m.json"))
    )
    assert kept.to_dict() == found.to_dict()
    assert np.diff(np.log(found.upper - found.lower))[0] > np.log(2)


def test_the_inverse_and_the_plot_have_the_intervals_of_predict():
    x = np.arange(1.0, 201)
    model = fitline.fit(x, 9 * x + x * drifting(rho=0))
    found = model.inverse([400, 1500])
    assert model.predict(found.lower, interval="prediction").upper == pytest.approx([400, 1500])
    assert model.predict(found.upper, interval="prediction").lower == pytest.approx([400, 1500])
    edge = model.plot().axes[0].collections[0].get_paths()[0].vertices
    assert edge[:, 1].max() == pytest.approx(model.predict([200], interval="confidence").upper[0])


@pytest.mark.parametrize("name", ["cars_lm", "cars_poly2", "stackloss_rq", "trees_loess"])
def test_rs_small_data_stay_classical(name):
    data = reference_json(f"r/{name}.json")
    model = fitline.fit(data["x"], data["y"], degree=2 if "poly" in name else 1)
    assert model.standard_errors == "classical"
    assert "unequal_noise" not in codes(model.to_dict())


def test_local_defaults_on_skewed_and_sharp_data(hard):
    boston, mcycle = hard["Boston"], reference_json("r/mcycle_loess.json")
    found = fitline.lwlr(boston["x"], boston["y"], [6], interval="confidence")
    nearest = boston["y"][np.argsort(np.abs(boston["x"] - 6))[:5]]
    assert nearest.min() < found.predictions[0] < nearest.max()
    assert found.lower[0] < 21 < found.upper[0]
    found = fitline.loess(mcycle["x"], mcycle["y"], [5, 21], interval="prediction")
    assert found.predictions[1] == pytest.approx(-115, abs=8)
    assert found.upper[0] - found.lower[0] < (found.upper[1] - found.lower[1]) / 3


def test_an_irrelevant_column_gets_a_wide_k():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(300, 3))
    k = fitline.fit(x, np.sin(7 * x[:, 1]) + rng.normal(0, 0.1, 300), model="lwlr").k
    assert min(k[0], k[2]) > 5 * k[1]


def test_drifting_noise_names_the_option_that_then_smooths_it():
    x = np.linspace(0, 6, 600)
    y = np.sin(x) + 0.2 * drifting(n=600, rho=0.6)
    default, blocks = fitline.lwlr(x, y), fitline.lwlr(x, y, leave_out="blocks")
    assert "leave_out" in warning(default.to_dict(), "undersmoothed")["message"]
    assert np.std(blocks.predictions - np.sin(x)) < 0.6 * np.std(default.predictions - np.sin(x))
    with pytest.raises(fitline.FitlineError, match="leave_out"):
        fitline.lwlr(x, y, k=1, leave_out="blocks")


def test_a_robust_fit_says_which_rows_it_erased():
    x = np.arange(500.0)
    y = np.random.default_rng(0).normal(0, 0.1, 500) + 5 * (np.abs(x - 250) <= 10)
    rejected = warning(fitline.lwlr(x, y, k=40, robust=True).to_dict(), "rows_rejected")
    assert set(range(240, 261)) <= set(rejected["rows"])
    assert "run of neighbours" in rejected["message"]


def test_without_an_intercept_the_first_category_has_every_level():
    data = {"x": np.arange(1.0, 7), "g": [*"ab" * 3]}
    exact = fitline.fit(data, [12, 34, 16, 38, 20, 42], categorical=["g"], fit_intercept=False)
    assert exact.equation == "y = 2*x + 10*g[a] + 30*g[b]"
    assert (exact.intercept, exact.coefficients.tolist()) == (0, [2, 10, 30])
    y = [12, 35, 16, 37, 21, 42]
    for errors, cov_type in (("classical", "nonrobust"), ("hc3", "HC3")):
        model = fitline.fit(data, y, categorical=["g"], fit_intercept=False, standard_errors=errors)
        design = np.column_stack([data["x"], np.tile(np.eye(2), (3, 1))])
        peer = sm.OLS(y, design, hasconst=False).fit(cov_type=cov_type)
        assert of_terms(model, "std_error") == pytest.approx(peer.bse)
        assert model.metrics["r_squared"] == pytest.approx(peer.rsquared, rel=1e-12)
        assert model.metrics["f_statistic"] == pytest.approx(peer.f_test(np.eye(3)).fvalue)


def test_the_order_of_columns_does_not_decide_whether_a_fit_is_singular():
    rng = np.random.default_rng(0)
    x = np.column_stack([1.7e9 + 3600 * np.arange(60.0), rng.normal(size=60)])
    y = rng.normal(size=60)
    one, other = (
        fitline.fit(c, y, degree=3, fit_intercept=False).predict(c).predictions
        for c in (x, x[:, ::-1])
    )
    assert one == pytest.approx(other, abs=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
def test_indicators_are_one_or_zero_in_a_centred_equation(intercept):
    rng = np.random.default_rng(0)
    data = {"year": 2000 + np.arange(40.0), "city": rng.choice([*"ABC"], 40)}
    model = fitline.fit(
        data, rng.normal(size=40), degree=3, categorical=["city"], fit_intercept=intercept
    )
    assert "(year - " in model.equation
    assert "(city" not in model.equation
    names = {
        "year": data["year"],
        "city": {c: data["city"] == c for c in "ABC"},
        **{c: c for c in "ABC"},
    }
    evaluated = eval(model.equation.partition("=")[2].replace("^", "**"), names)
    assert evaluated == pytest.approx(model.predict(data).predictions, abs=1e-12)


def test_a_combination_never_seen_is_extrapolation():
    rng = np.random.default_rng(0)
    year = np.arange(1947.0, 1977)
    x = np.column_stack([year, 3 * year + rng.normal(size=30), rng.normal(size=30)])
    query = np.vstack([x, [1976, *x[0, 1:]]])
    for options in ({}, {"model": "lwlr", "k": 50}):
        answer = fitline.fit(x, rng.normal(size=30), **options).predict(query).to_dict()
        assert warning(answer, "extrapolation")["rows"] == [30]


def test_longleys_first_row_in_its_last_year_is_extrapolation():
    data = reference_json("nist/Longley.json")
    answer = fitline.fit(data["x"], data["y"]).predict([[*data["x"][0][:5], 1962]])
    assert codes(answer.to_dict()) == ["extrapolation"]


def test_null_is_absent_and_a_level_needs_an_interval(api):
    api.fit(**SALES, weights=None, covariance=np.eye(10), k=None)
    model = api.fit(**SALES, model="lwlr", covariance=None)
    api.refused("/predict", {"model_id": model["model_id"], "x": [1], "level": 0.9}, "interval")
    api.refused("/lwlr/predict", SALES | {"level": 0.9}, "interval")


def test_a_few_doses_with_replicates_are_followed():
    x = np.repeat([0, 1, 3, 10, 30, 100.0], 5)
    truth = 10 * x / (x + 3)
    found = fitline.lwlr(x, truth + 0.5 * np.random.default_rng(0).normal(size=30))
    assert np.abs(found.predictions - truth).max() < 0.6
    assert found.warnings == []


def test_series_side_by_side_in_order_of_a_numeric_year_are_each_a_series():
    y = np.column_stack([drifting(seed, 50) for seed in range(5)]).ravel()
    data = {"year": np.repeat(np.arange(50.0), 5), "host": [*"abcde"] * 50}
    assert fitline.fit(data, y, categorical=["host"]).standard_errors == "ar1"


def test_a_band_across_a_gap_does_not_claim_to_know_the_curve():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 3, 50), rng.uniform(7, 10, 50))
    y = np.sin(x) + 0.3 * rng.normal(size=100)
    found = fitline.lwlr(x, y, [5], interval="confidence")
    assert found.lower[0] <= y.min() < y.max() <= found.upper[0]


@pytest.mark.parametrize("n_rows", [12, 40, 3000])
def test_a_curve_that_was_sent_in_order_is_not_taken_for_drift(n_rows):
    x = np.linspace(10, 120, n_rows)
    y = 0.006 * x**2 + np.random.default_rng(0).normal(size=n_rows)
    model = fitline.fit(x, y)
    assert of_terms(model, "std_error") == pytest.approx(sm.OLS(y, sm.add_constant(x)).fit().bse)
    assert codes(model.to_dict()) == ["lack_of_fit"]


def test_a_large_category_alone_gives_the_mean_of_each_level():
    rng = np.random.default_rng(0)
    level, y = rng.integers(0, 40, 20_000), rng.normal(size=20_000)
    model = fitline.fit(data={"level": level, "y": y}, categorical="level")
    means = np.bincount(level, y) / np.bincount(level)
    assert model.intercept + np.append(0, model.coefficients) == pytest.approx(means, abs=1e-14)


def test_the_order_of_curved_standards_does_not_change_their_errors():
    x = np.repeat([1, 2, 5, 10, 20, 50, 100], 2)
    y = np.array([10.6, 10.3, 20.1, 20.7, 50.9, 49.6, 97.8, 100.3, 196, 191.5, 458, 467, 843, 861])
    mixed = np.random.default_rng(0).permutation(14)
    listed, shuffled = (fitline.fit(x[at], y[at], weights="1/x^2") for at in (slice(None), mixed))
    assert of_terms(listed, "upper") == pytest.approx(of_terms(shuffled, "upper"))
    assert codes(listed.to_dict()) == ["lack_of_fit"]


@pytest.mark.parametrize("model", ["lwlr", "loess"])
@pytest.mark.parametrize("x", [np.arange(100.0), np.random.default_rng(0).uniform(0, 10, 1000)])
def test_a_local_fit_to_an_exact_line_says_only_that(x, model):
    warnings = fitline.fit(x, 2 * x + 1, model=model).warnings
    assert [warning["code"] for warning in warnings] == ["exact_fit"]


@pytest.mark.parametrize("model", ["lwlr", "loess"])
def test_a_level_too_sparse_to_show_the_curve_has_thin_support(model):
    levels, covered, at = np.repeat([0, 1, 2], [150, 150, 7]), [], np.linspace(0.5, 9.5, 19)
    thin_levels = set()
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, len(levels))
        data = {"x": x, "level": levels, "y": np.sin(x) + levels + rng.normal(0, 0.3, len(x))}
        fitted = fitline.fit(data=data, categorical=["level"], model=model)
        thin = warning(fitted.predict({"x": x, "level": levels}).to_dict(), "thin_support")
        thin_levels |= set(levels[thin["rows"]] if thin else ())
        band = fitted.predict({"x": at, "level": np.full(19, 2)}, interval="confidence")
        covered += list((band.lower <= np.sin(at) + 2) & (np.sin(at) + 2 <= band.upper))
    assert thin_levels == {2}
    assert np.mean(covered) > 0.85


@pytest.mark.parametrize("seed", range(4))
def test_a_replicated_dose_response_is_not_flattened(seed):
    dose, drug = np.tile([0, 1, 2, 5, 10, 20, 50, 100], 9), np.arange(72) // 24
    truth = 10 * dose / (dose + np.array([2, 5, 15])[drug])
    data = {"dose": dose, "drug": drug, "y": truth + np.random.default_rng(seed).normal(0, 0.3, 72)}
    model = fitline.fit(data=data, categorical=["drug"], model="loess")
    assert np.abs(model.predict(data).predictions - truth).max() < 1
    assert "lack_of_fit" not in codes(model.to_dict())
    flat = fitline.fit(data=data, categorical=["drug"], model="loess", span=0.5)
    assert "lack_of_fit" in codes(flat.to_dict())


def test_the_band_of_a_noisy_cell_is_widened_though_no_term_of_a_balanced_design_shows_it():
    cells = np.array(np.meshgrid(*[[-1, 1]] * 3)).reshape(3, -1).T
    a, b, c = np.random.default_rng(0).permutation(cells.repeat(200, axis=0)).T
    y = 3 * a + np.where((c > 0) & (b < 0), 4, 1) * np.random.default_rng(1).normal(size=1600)
    model = fitline.fit(data={"a": a, "b": b, "c": c, "y": y + b}, formula="y ~ a * b * c")
    found = model.predict({"a": [1], "b": [-1], "c": [1]}, interval="confidence")
    assert found.std_error[0] == pytest.approx(4 / 200**0.5, rel=0.15)


@pytest.mark.parametrize("factor", [1, 3, 0.3])
def test_one_level_among_hundreds_keeps_its_own_noise(factor):
    rng = np.random.default_rng(0)
    level, x = rng.integers(200, size=30_000), rng.uniform(0, 10, 30_000)
    y = 2 * x + np.sin(level) + np.where(level == 7, factor, 1) * rng.normal(size=len(x))
    model = fitline.fit(data={"level": level, "x": x, "y": y}, categorical=["level"])
    found = model.predict({"level": [7, 8], "x": [5, 5]}, interval="prediction")
    own = 1 if factor == 1 else (y - 2 * x)[level == 7].std(ddof=1)
    assert (found.upper - found.lower) / 2 == pytest.approx([1.96 * own, 1.96], rel=0.06)
    assert ("unequal_noise" in codes(model.to_dict())) == (factor != 1)


def test_skewed_noise_does_not_make_an_idle_category_matter():
    shares = 1 / np.arange(1, 201) ** 1.2
    for seed in range(10):
        rng = np.random.default_rng(seed)
        town, price = rng.choice(200, 4000, p=shares / shares.sum()), rng.lognormal(0, 0.5, 4000)
        model = fitline.fit(data={"town": town, "price": price}, categorical=["town"])
        expected = f_oneway(*(price[town == own] for own in np.unique(town))).pvalue
        assert (model.effects[0]["p_value"] < 0.05) == (expected < 0.05)


def test_the_lasso_is_as_good_on_rows_sorted_by_a_category():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        town, area = np.sort(rng.geometric(0.2, 1000).clip(max=12)), rng.uniform(30, 150, 1000)
        price = 3 * area + rng.normal(0, 30, 13)[town] + rng.normal(0, 10, 1000)
        data = {"town": town, "area": area, "price": price}
        assert fitline.fit(data=data, categorical=["town"], penalty="lasso").metrics["rmse"] < 11


def test_the_band_of_replicated_doses_with_a_category_allows_for_the_bias():
    dose, drug, covered = np.tile(np.linspace(-2, 2, 8), 12), np.arange(96) // 32, []
    truth = 5 + 95 / (1 + 10 ** (1.5 * (0.1 * (drug == 2) - dose)))
    for seed in range(6):
        y = truth + np.random.default_rng(seed).normal(0, 2, 96)
        data = {"dose": dose, "drug": drug, "y": y}
        model = fitline.fit(data=data, categorical=["drug"], model="lwlr")
        band = model.predict(data, interval="confidence")
        covered.append((band.lower <= truth) & (truth <= band.upper))
        assert "undersmoothed" not in codes(model.to_dict())
    assert np.mean(covered) > 0.93
