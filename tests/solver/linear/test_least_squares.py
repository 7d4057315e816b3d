import numpy as np
import pytest
from scipy.signal import lfilter

import fitline
from fitline.design import design
from fitline.solver import double_double as dd
from fitline.solver.linear.careful import solve_carefully
from fitline.solver.linear.coded import Coded
from fitline.solver.linear.covariance import Correlated, Independent
from fitline.solver.linear.factorisation import DependentTermsError, factorise_rows
from fitline.solver.linear.inference import infer
from fitline.solver.linear.least_squares import solve as solve_problem
from fitline.solver.linear.problem import LinearProblem
from fitline.solver.linear.quick import refine
from fitline.solver.linear.raw_terms import RawTerms
from fitline.solver.linear.sweeps import Asked, Terms
from fitline.solver.linear.terms import count_terms, polynomial_terms
from fitline.solver.noise.trace import RowOrder
from tests.exact import ExactFit, digits, rational
from tests.reference import reference_json
from tests.solver.linear.fits import assess, columns, estimate_of, raw_powers, report, solve

NIST = ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Pontius"]
NIST += [f"Wampler{number}" for number in range(1, 6)]

HARD = {
    "years": lambda rng: (np.arange(1990.0, 2025), 6),
    "epoch seconds": lambda rng: (1.76e9 + np.sort(rng.uniform(0, 60, 30)), 3),
    "epoch microseconds": lambda rng: (1.76e15 + np.arange(30.0) * 7, 2),
    "six decades": lambda rng: (np.geomspace(1e-3, 1e3, 30), 4),
    "degree 20": lambda rng: (np.arange(50.0), 20),
    "one far x": lambda rng: (np.append(rng.normal(size=25), 1e5), 3),
    "two clusters": lambda rng: (np.repeat([0, 1e3], 12) + rng.normal(size=24), 5),
    "tiny x": lambda rng: (rng.uniform(1, 2, 20) * 1e-40, 3),
    "near twins": lambda rng: (rng.normal(size=(30, 1)) + rng.normal(size=(30, 3)) * 1e-8, 1),
    "unlike units": lambda rng: (rng.normal(5, 1, (30, 3)) * [1e-9, 1, 1e9], 2),
}


@pytest.mark.parametrize("name", NIST)
def test_nist_sets_match_the_exact_answer(name):
    data = reference_json(f"nist/{name}.json")
    exact = data["exact_float64"]
    estimate, raw = report(data["x"], data["y"], data["degree"], data["intercept"])
    assert raw.estimates.tolist() == exact["coefficients"]
    assert digits(raw.std_errors, exact["std_errors"]) >= 15
    assert digits(estimate.statistics["r_squared"], exact["r_squared"]) >= 14

    x, y = np.tile(columns(data["x"]), (10_000, 1)), np.tile(data["y"], 10_000)
    _, raw = report(x, y, data["degree"], data["intercept"])
    n, p = len(data["y"]), len(raw.estimates)
    assert digits(raw.estimates, exact["coefficients"]) >= 13
    assert digits(raw.std_errors * np.sqrt((len(y) - p) / (n - p)), exact["std_errors"]) >= 11


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", HARD)
def test_hard_problems_match_rational_arithmetic(name, intercept, weighted):
    rng = np.random.default_rng(1)
    x, degree = HARD[name](rng)
    y = 100 + np.sin(np.arange(len(x)) / 5) + rng.normal(size=len(x)) * 0.01
    weights = 10 ** rng.uniform(-3, 3, len(x)) if weighted else None
    exact = ExactFit(x, y, degree, intercept, weights)
    estimate, raw = report(x, y, degree, intercept, weights)
    assert digits(raw.estimates, exact.coefficients) >= 14
    assert digits(raw.std_errors, exact.std_errors) >= 13
    assert digits(estimate.statistics["ss_residual"], exact.ss_residual) >= 14
    assert digits(estimate.curve.predict(columns(x)), exact.predict(x)) >= 12
    assert (
        digits(
            estimate.curve.std_error(estimate.covariance_root, columns(x[::4])),
            exact.std_error(x[::4]),
        )
        >= 11
    )


def test_a_full_covariance_matches_rational_arithmetic():
    rng = np.random.default_rng(2)
    x = np.arange(2000.0, 2016)
    covariance = 0.99 ** np.abs(x - x[:, None]) * np.outer(x - 1990, x - 1990)
    y = rng.normal(size=len(x))
    exact = ExactFit(x, y, 3, covariance=covariance)
    _, raw = report(x, y, 3, covariance=covariance)
    assert digits(raw.estimates, exact.coefficients) >= 14
    assert digits(raw.std_errors, exact.std_errors) >= 12


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_quick_method_agrees_with_the_careful_one(intercept, weighted, order):
    rng = np.random.default_rng(3)
    x = np.asarray(
        (rng.normal(size=(60_001, 4)) + np.array([0, 1, 2, 1e6 * intercept])) * [1e-6, 1, 1e3, 1],
        order=order,
    )
    y = x @ [1e6, 2, 3e-3, 4] + rng.normal(size=len(x))
    quick = solve(x, y, 1, intercept, rng.uniform(0.1, 10, len(x)) if weighted else None)
    assert quick.known_leverage is not None
    careful = carefully(quick.problem)
    found, expected = estimate_of(quick, "hc3"), estimate_of(careful, "hc3")
    raw, exact = (
        raw_powers(found.curve, found.covariance_root),
        raw_powers(expected.curve, expected.covariance_root),
    )
    assert digits(raw.estimates, exact.estimates) >= 12
    assert digits(raw.std_errors, exact.std_errors) >= 12
    assert digits(quick.leverage, careful.leverage) >= 12
    assert found.statistics == pytest.approx(expected.statistics, rel=1e-12)


LARGE = {
    "correlated": lambda rng, n: (rng.normal(size=(n, 1)) + rng.normal(size=(n, 4)) / 200, 1, 1),
    "somewhat correlated": lambda rng, n: (
        rng.normal(size=(n, 1)) + rng.normal(size=(n, 6)) / 31,
        1,
        1,
    ),
    "small residuals": lambda rng, n: (rng.normal([0, 7, 1.76e9], 3, (n, 3)), 1, 1e-7),
    "cubic in years": lambda rng, n: (rng.uniform(1990, 2025, n), 3, 1),
    "degree 10": lambda rng, n: (rng.uniform(1990, 2025, n), 10, 1),
    "whole years": lambda rng, n: (rng.integers(1990, 2025, n), 3, 1),
    "products": lambda rng, n: (rng.lognormal(size=(n, 2)), 2, 1),
    "near twins": lambda rng, n: (rng.normal(size=(n, 1)) + rng.normal(size=(n, 4)) / 1e5, 1, 1),
    "degree 15": lambda rng, n: (rng.uniform(1990, 2025, n), 15, 1e-6),
    "degree 8, skewed": lambda rng, n: (rng.lognormal(size=n), 8, 1),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", LARGE)
def test_large_fits_are_quick_and_keep_their_digits(name, weighted):
    rng = np.random.default_rng(7)
    x, degree, noise = LARGE[name](rng, 40_000)
    signal = (columns(x) - columns(x).mean(axis=0)).sum(axis=1)
    y = signal / signal.std() + noise * rng.normal(size=len(x))
    quick = solve(x, y, degree, weights=rng.uniform(0.1, 10, len(x)) if weighted else None)
    assert quick.known_leverage is not None
    careful = carefully(quick.problem)
    assert_same_fit(quick, careful)
    assert_same_fit(solve_problem(quick.problem, with_leverage=False), careful)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("baseline_rows", [2, 600])
def test_coded_categories_agree_with_their_indicators(baseline_rows, weighted):
    rng, n = np.random.default_rng(8), 20_000
    levels = [rng.integers(1, 30, n), rng.integers(0, 4, n)]
    levels[0][:baseline_rows] = 0
    x = Coded(rng.normal(5, 2, (n, 2)), np.array([0, 30]), levels, [slice(1, 30), slice(31, 34)])
    y = x[:] @ rng.normal(size=34) + rng.normal(size=n)
    errors = Independent(rng.uniform(0.1, 10, n) if weighted else None)
    terms = polynomial_terms([None] * 34, 1, True)
    dense = carefully(LinearProblem.of(x[:], y, terms, errors))
    assert_same_fit(solve_problem(LinearProblem.of(x, y, terms, errors)), dense)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("noise", [1, 1e-7])
@pytest.mark.parametrize("overlap", ["none", "numbers", "levels"])
def test_coded_categories_stay_quick_and_keep_their_digits(overlap, noise, weighted):
    rng, n = np.random.default_rng(10), 12_000
    levels, numbers = [rng.integers(1, 25, n), rng.integers(0, 40, n)], rng.normal(size=(n, 3))
    levels[0][:3] = 0
    numbers[:, 1] += 50 * {"none": 0, "numbers": numbers[:, 0], "levels": levels[1] % 2}[overlap]
    x = Coded(numbers + 2000, np.array([0, 25, 65]), levels, [slice(1, 25), slice(26, 65)])
    y = x[:] @ rng.normal(size=66) + noise * rng.normal(size=n)
    errors = Independent(rng.lognormal(0, 1, n) if weighted else None)
    terms = polynomial_terms([None] * 66, 1, True)
    quick = solve_problem(LinearProblem.of(x, y, terms, errors), with_leverage=True)
    assert quick.known_leverage is not None
    assert_same_fit(quick, carefully(LinearProblem.of(x[:], y, terms, errors)))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("noise", "n_numbers"), [(0, 0), (0, 2), (1e-13, 2)])
@pytest.mark.parametrize("baseline_rows", [1, 300])
def test_a_tariff_by_level_is_found_exactly_without_indicators(
    baseline_rows, noise, n_numbers, weighted, monkeypatch
):
    rng, n = np.random.default_rng(13), 6000
    levels, width = rng.integers(1, 20, n), 19 + n_numbers
    levels[:baseline_rows] = 0
    numbers = rng.integers(1990, 2025, (n, n_numbers)) / 4
    x = Coded(numbers, np.arange(19, width), [levels], [slice(0, 19)])
    rates = rng.integers(1, 999, width) / 8
    y = 7 + x[:] @ rates + noise * rng.normal(size=n) * 1e5
    errors = Independent(rng.lognormal(0, 1, n) if weighted else None)
    terms = polynomial_terms([None] * width, 1, True)
    dense = carefully(LinearProblem.of(x[:], y, terms, errors))
    for dense_way in ("augmented_blocks", "wide_residuals"):
        monkeypatch.delattr(LinearProblem, dense_way)
    found = solve_problem(LinearProblem.of(x, y, terms, errors))
    estimates = [raw_powers(s.curve(s.coefficients), None).estimates for s in (found, dense)]
    assert digits(*estimates) >= 15
    assert found.ss_residual == pytest.approx(dense.ss_residual, rel=1e-12)
    assert noise or estimates[0].tolist() == [7, *rates]


@pytest.mark.parametrize("n_rows", [400, 20_000])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a + factor(shop) + town",
        "log(y) ~ poly(a, 2) * town + factor(shop) + log(b)",
        "y ~ 0 + factor(shop) + a:b",
        "y ~ a * factor(shop)",
        "y ~ factor(shop)",
    ],
)
def test_many_rows_by_level_fit_and_predict_as_their_indicators_do(formula, n_rows, monkeypatch):
    def rows(n, seed):
        rng = np.random.default_rng(seed)
        data = {"a": rng.normal(2000, 3, n), "b": rng.uniform(1, 9, n), "shop": np.arange(n) % 14.0}
        noise = rng.normal(size=n) * (1 + 4 * (data["shop"] == 3)) * data["b"] / 9
        return data | {"town": rng.choice(["e", "n", "w"], n), "y": 99 + data["shop"] + noise}

    def answers():
        model = fitline.fit(data=rows(n_rows, 0), formula=formula)
        found = model.predict(query, interval="prediction", unknown="null").to_dict()
        terms = [[term[key] for term in model.terms] for key in ("t", "std_error")]
        numbers = [np.array(found[key], float) for key in ("predictions", "upper", "std_error")]
        return np.concatenate([*terms, *numbers]), found["warnings"]

    query = rows(20_000, 1)
    query["shop"][:2], query["a"][2:4], query["b"][4] = (np.nan, 77), (np.nan, 3000), -1
    by_level, warnings = answers()
    monkeypatch.setattr(design, "_MANY_CELLS", 10**12)
    dense, expected = answers()
    assert by_level == pytest.approx(dense, rel=1e-11, nan_ok=True)
    assert warnings == expected


def test_the_band_of_nearly_nested_categories_keeps_its_digits(monkeypatch):
    rng, n = np.random.default_rng(5), 40_000
    shop = rng.integers(24, size=n)
    town = (shop // 12 + (np.arange(n) < 2)) % 2  # only two rows tell it from the shops
    data = {"a": rng.normal(size=n), "shop": shop, "town": town, "y": rng.normal(size=n)}
    model = fitline.fit(data=data, formula="y ~ a + factor(shop) + factor(town)")
    by_level = model.predict(data, interval="confidence").std_error
    monkeypatch.setattr(design, "_MANY_CELLS", 10**12)
    dense = model.predict(data, interval="confidence").std_error
    assert by_level == pytest.approx(dense, rel=1e-12)


def test_the_test_of_many_levels_is_that_of_the_fits_with_and_without_them():
    rng, n = np.random.default_rng(11), 5000
    shop, a = rng.integers(300, size=n), rng.normal(size=n)
    data = {"a": a, "shop": shop, "y": 1e6 + 40 * a + np.sin(shop) / 9 + rng.normal(size=n)}
    full, without = (
        fitline.fit(data=data, formula=f, standard_errors="classical")
        for f in ("y ~ a + factor(shop)", "y ~ a")
    )
    gain = without.metrics["ss_residual"] - full.metrics["ss_residual"]
    expected = gain / 299 / full.metrics["residual_std"] ** 2
    assert full.to_dict()["effects"][1]["f"] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("kind", ["hc3", "ar1"])
def test_coded_categories_have_the_robust_errors_of_their_indicators(kind):
    rng, n = np.random.default_rng(9), 9000
    x = Coded(rng.uniform(1, 5, (n, 1)), np.array([0]), [rng.integers(0, 12, n)], [slice(1, 12)])
    noise = lfilter([1], [1, -0.8 * (kind == "ar1")], rng.normal(size=n)) * x.numbers[:, 0] ** 3
    terms, errors = polynomial_terms([None] * 12, 1, True), Independent(rng.uniform(1, 2, n))
    found = []
    for predictors in (x, x[:]):
        solution = solve_problem(LinearProblem.of(predictors, noise, terms, errors))
        raw = RawTerms(solution.problem.basis)
        uncertainty = assess(solution, "auto", [RowOrder()] * (kind == "ar1"))
        assert uncertainty.kind == kind
        curve, root = solution.curve(solution.coefficients), infer(solution, uncertainty)[0]
        found.append(np.append(raw.std_errors(curve, root), uncertainty.term_df))
    assert digits(*found) >= 11


@pytest.mark.parametrize("rho", [-0.6, 0.5, 0.999])
@pytest.mark.parametrize("formula", ["y ~ factor(shop)", "y ~ a + factor(shop) + factor(week)"])
def test_drift_among_many_levels_is_that_of_their_indicators(formula, rho, monkeypatch):
    rng, n = np.random.default_rng(3), 45_001  # in two blocks
    data = {"a": rng.normal(size=n), "shop": rng.integers(40, size=n), "week": np.arange(n) // 5000}
    data["y"] = data["a"] + lfilter([1], [1, -rho], rng.normal(size=n))
    found = []
    for most_cells in (0, 10**12):
        monkeypatch.setattr(design, "_MANY_CELLS", most_cells)
        model = fitline.fit(data=data, formula=formula, standard_errors="ar1")
        found.append(np.array([term["std_error"] for term in model.terms]))
    assert found[0] == pytest.approx(found[1], rel=1e-10)


def carefully(problem):
    rows = Terms(problem)
    rough = factorise_rows(problem, rows.gram())
    return solve_carefully(rows, refine(rows, rough, Asked(True, wide=True)).factor)


def assert_same_fit(solution, careful):
    found, expected = estimate_of(solution), estimate_of(careful)
    raw, exact = (raw_powers(e.curve, e.covariance_root) for e in (found, expected))
    sizes = np.maximum(np.abs(exact.estimates), exact.std_errors)
    assert (np.abs(raw.estimates - exact.estimates) <= 1e-13 * sizes).all()
    assert digits(raw.std_errors, exact.std_errors) >= 13
    assert found.statistics == pytest.approx(expected.statistics, rel=1e-11, abs=1e-250)
    assert solution.leverage == pytest.approx(careful.leverage, rel=1e-9)


@pytest.mark.parametrize("degree", [1, 4])
@pytest.mark.parametrize("noise", [0, 1e-9, 1e4])
def test_repeating_the_rows_keeps_the_digits(noise, degree):
    rng = np.random.default_rng(4)
    x = np.arange(21.0) + 100
    y = np.polyval(np.full(degree + 1, 1.1), x) + noise * rng.normal(size=21)
    _, raw = report(np.tile(x, 10_000), np.tile(y, 10_000), degree)
    assert digits(raw.estimates, ExactFit(x, y, degree).coefficients) >= 12


@pytest.mark.parametrize("seed", range(20))
def test_shifting_scaling_or_reordering_changes_no_prediction(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 1000, (40, 2)).astype(float), rng.normal(size=40)
    degree, order = int(rng.integers(1, 5)), rng.permutation(40)
    moved = (x + rng.integers(-(10**12), 10**12, 2)) * 2.0 ** rng.integers(-200, 200, 2)
    expected = report(x, y, degree)[0].curve.predict(x)
    found = report(moved[order], y[order], degree)[0].curve.predict(moved)
    assert found == pytest.approx(expected, abs=1e-12)


def test_a_true_zero_is_zero():
    x = np.arange(7.0) * 3 + 1
    assert report(x, 2 * x, 3)[1].estimates.tolist() == [0, 2, 0, 0]


@pytest.mark.parametrize("n_rows", [30, 100_000])
def test_a_column_that_differs_from_another_only_by_rounding_is_dependent(n_rows):
    rng = np.random.default_rng(5)
    seconds, other = 1.76e9 + rng.uniform(0, 60, n_rows), rng.normal(size=n_rows)
    with pytest.raises(DependentTermsError) as raised:
        solve(np.column_stack([seconds, other, seconds / 86400]), rng.normal(size=n_rows))
    assert raised.value.term == 3
    assert 1 in raised.value.others
    assert 2 not in raised.value.others


@pytest.mark.parametrize("degree", range(1, 5))
@pytest.mark.parametrize("categories", [[None], [None] * 3, [None, 1, 1, None, 3, 3, 3], [0, 0]])
def test_terms_are_counted_as_they_are_listed(categories, degree):
    assert count_terms(categories, degree, True) == len(polynomial_terms(categories, degree, True))


def test_the_wide_matrix_product_keeps_its_error_bound():
    rng = np.random.default_rng(6)
    a, b = rng.normal(size=(3, 500)), rng.normal(size=(500, 2))
    exact = (rational(a) @ rational(b)).ravel()
    hi, lo = dd.matmul(dd.widen(a), dd.widen(b))
    error = np.abs(exact - (rational(hi) + rational(lo)).ravel()).max()
    assert error < 500 * 1e-29 * np.abs(a).max() * np.abs(b).max()


def test_a_type_two_test_beside_a_product_keeps_its_digits_on_epochs():
    rng = np.random.default_rng(12)
    data = {
        "a": 1.7e9 + rng.integers(9, size=40),
        "b": rng.uniform(1, 9, 40),
        "y": rng.normal(size=40),
    }
    formulas = "y ~ a * b + I(b^2)", "y ~ a + b + I(b^2)", "y ~ a + I(b^2)"
    full, with_b, without = (
        fitline.fit(data=data, formula=f, standard_errors="classical") for f in formulas
    )
    gain = without.metrics["ss_residual"] - with_b.metrics["ss_residual"]
    (effect,) = (effect for effect in full.to_dict()["effects"] if effect["name"] == "b")
    assert effect["f"] == pytest.approx(gain / full.metrics["residual_std"] ** 2, rel=1e-11)


@pytest.mark.parametrize("common", [0.3, 0.9, 0.9999])
def test_the_inflation_of_many_levels_is_that_of_their_counts(common):
    rng, n = np.random.default_rng(14), 200_000
    levels = np.where(rng.random(n) < common, 1, rng.integers(0, 150, n))
    levels[:150] = np.arange(150)
    model = fitline.fit(data={"g": levels, "y": rng.normal(size=n)}, formula="y ~ factor(g)")
    baseline, *counts = np.bincount(levels).tolist()
    expected = [(baseline + own) * (n - own) / (baseline * n) for own in counts]
    assert digits([term["vif"] for term in model.terms[1:]], expected) >= 13


@pytest.mark.parametrize("has_covariance", [False, True])
def test_a_careful_fit_by_level_has_the_leverages_of_its_indicators(has_covariance):
    rng, n = np.random.default_rng(15), 600
    x = Coded(rng.normal(size=(n, 1)), np.array([0]), [np.arange(n) % 20], [slice(1, 20)])
    covariance = 0.6 ** np.abs(np.subtract.outer(range(n), range(n)))
    errors = Correlated(covariance) if has_covariance else Independent(rng.uniform(1, 9, n))
    y, terms = rng.normal(size=n), polynomial_terms([None] * 20, 1, True)
    coded, dense = (solve_problem(LinearProblem.of(own, y, terms, errors)) for own in (x, x[:]))
    assert coded.leverage == pytest.approx(dense.leverage, rel=1e-12)
