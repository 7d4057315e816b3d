"""Formulas against R, formulaic and their own definitions."""

import random

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from formulaic import model_matrix
from scipy.interpolate import CubicSpline
from statsmodels.stats.outliers_influence import variance_inflation_factor

import fitline
from tests.calls import codes, warning
from tests.reference import reference_json


def table(n=120, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({name: rng.uniform(1, 3, n) for name in "abc"})
    return data.assign(
        g=rng.permutation(np.resize([*"pqr"], n)),
        h=rng.permutation(np.resize([*"uv"], n)),
        k=rng.integers(0, 3, n),
        y=rng.uniform(1, 5, n),
    )


def names(formula, **options):
    return [term["name"] for term in fitline.fit(data=table(), formula=formula, **options).terms]


@pytest.mark.parametrize("number", range(11))
def test_rs_answers(api, number):
    case = reference_json("r/formulas.json")[number]
    model = api.fit(data=case["data"], formula=case["formula"], standard_errors="classical")
    answer = api.predict(model, case["query"], interval="prediction")
    assert len(model["terms"]) == case["n_terms"]
    for found, keys in (
        (answer, ("predictions", "lower", "upper")),
        (model["metrics"], ("r_squared", "residual_std")),
    ):
        for key in keys:
            assert found[key] == pytest.approx(case[key], rel=1e-8), key
    for found, expected in zip(model["effects"], case.get("effects", []), strict="effects" in case):
        assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-8)


def random_formula(rng):
    def variable():
        number = rng.choice("abc")
        forms = ["{0}", "{0}", "log({0})", "I({0}**2)", "exp({0})", "I({0}/(1+a))", "g", "h", "g"]
        return rng.choice(forms).format(number)

    def term():
        first, second, third = variable(), variable(), variable()
        forms = ["{0}", "{0}:{1}", "{0}*{1}", "({0}+{1}):{2}", "({0}+{1}+h)**2", "{0}/{1}"]
        return rng.choice(forms).format(first, second, third)

    return " + ".join([term() for _ in range(rng.randint(1, 3))]) + rng.choice(
        ["", "", " - 1", " - a", " + 0"]
    )


def test_random_formulas_fit_as_formulaics_design_does():
    rng, data, n_compared = random.Random(0), table(300), 0
    for _ in range(120):
        right = random_formula(rng)
        design = model_matrix(right, data).to_numpy(float)
        try:
            model = fitline.fit(data=data, formula=f"y ~ {right}", standard_errors="classical")
        except fitline.FitlineError as error:
            is_deficient = np.linalg.matrix_rank(design) < design.shape[1]
            assert is_deficient or "No term" in str(error) or "crosses" in str(error), right  # noqa: PT017
            continue
        expected = design @ np.linalg.lstsq(design, data.y)[0]
        assert model.predict(data).predictions == pytest.approx(expected, rel=1e-6), right
        n_compared += 1
    assert n_compared > 100


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y ~ a*g", "intercept a g[q] g[r] a*g[q] a*g[r]"),
        ("y ~ 0 + a + h", "a h[u] h[v]"),
        ("y ~ h + h:a", "intercept h[v] h[u]*a h[v]*a"),
        ("y ~ 0 + h:factor(k)", "h[u]*k[0] h[v]*k[0] h[u]*k[1] h[v]*k[1] h[u]*k[2] h[v]*k[2]"),
        ('y ~ factor(g, "R") + poly(b, 2)', "intercept g[p] g[q] b b^2"),
        ("y ~ . - a - g", "intercept b c h[v] k"),
        ("y ~ -1 + `A` + I(a*b) + log(b)", "a a*b log(b)"),
    ],
)
def test_terms_are_named_and_coded_as_in_r(formula, expected):
    assert names(formula) == expected.split()


@pytest.mark.parametrize("formula", ["y ~ h + h:a", "y ~ 0 + h:g", "y ~ 0 + g + g:a + b"])
def test_a_coefficient_for_every_level_is_statsmodels(formula):
    model, peer = fitline.fit(data=table(), formula=formula), smf.ols(formula, table()).fit()
    assert sorted(term["estimate"] for term in model.terms) == pytest.approx(sorted(peer.params))
    assert sorted(term["std_error"] for term in model.terms) == pytest.approx(sorted(peer.bse))


@pytest.mark.parametrize("errors", ["classical", "hc3"])
def test_effects_are_type_two_tests_and_terms_have_their_vif(errors):
    formula, data = "y ~ a * g + b:c + b + I(b**2) + h", table()
    model, peer = (
        fitline.fit(data=data, formula=formula, standard_errors=errors),
        smf.ols(formula, data).fit(),
    )
    expected = sm.stats.anova_lm(peer, typ=2, robust=None if errors == "classical" else errors)
    assert [effect["name"] for effect in model.effects] == [
        "a",
        "g",
        "b",
        "I(b^2)",
        "h",
        "a:g",
        "b:c",
    ]
    assert sorted(effect["f"] for effect in model.effects) == pytest.approx(sorted(expected.F[:-1]))
    design = peer.model.exog
    factors = [variance_inflation_factor(design, column) for column in range(1, design.shape[1])]
    assert sorted(term["vif"] for term in model.terms[1:]) == pytest.approx(sorted(factors))


def test_a_fit_without_a_formula_has_an_effect_for_each_column():
    data = table()
    plain = fitline.fit(data=data, y="y", x=["a", "g"], categorical="g", degree=2)
    written = fitline.fit(data=data, formula="y ~ poly(a, 2) + g + a:g")
    assert [(e["name"], e["df"]) for e in plain.effects] == [("a", 2), ("g", 2), ("a:g", 2)]
    assert plain.effects[2]["f"] == pytest.approx(written.effects[2]["f"])


@pytest.mark.parametrize("origin", [2000.0, 1.7e9])
def test_a_formula_keeps_the_digits_of_plain_columns(origin):
    rng = np.random.default_rng(0)
    data = {"t": origin + np.arange(40.0), "y": rng.normal(size=40)}
    plain = fitline.fit(data=data, degree=3)
    for right in ("poly(t, 3)", "t + I(t^2) + I(t*t*t)"):
        model = fitline.fit(data=data, formula=f"y ~ {right}")
        assert model.coefficients.tolist() == plain.coefficients.tolist()
        assert model.predict(data).predictions.tolist() == plain.predict(data).predictions.tolist()
    shifted = {"t": data["t"] - origin, "y": data["y"]}
    for right in ("season(t, 12, 2) + t", "spline(t, 4)"):
        far, near = (
            fitline.fit(data=d, formula=f"y ~ {right}").predict(d).predictions
            for d in (data, shifted)
        )
        assert far == pytest.approx(near, abs=1e-12)


def test_a_spline_is_natural_through_its_coefficients_and_straight_beyond():
    model = fitline.fit(data=table(), formula="y ~ spline(a, 5)")
    knots = model.knots["spline(a, 5)"]
    assert knots == pytest.approx(np.quantile(table().a, np.linspace(0, 1, 6)))
    peer = CubicSpline(knots, model.intercept + np.append(0, model.coefficients), bc_type="natural")
    inside = np.linspace(knots[0], knots[-1], 50)
    assert model.predict(inside).predictions == pytest.approx(peer(inside), rel=1e-12)
    beyond = peer(knots[-1]) + 7 * peer(knots[-1], 1)
    assert model.predict(knots[-1] + 7).predictions == pytest.approx([beyond], rel=1e-12)


@pytest.mark.parametrize("part", ["month", "weekday", "hour"])
def test_parts_of_the_calendar_are_pandas(part):
    times = pd.Series(pd.date_range("1969-03-01 05:00:00", periods=3000, freq="17h"))
    level = getattr(times.dt, part.replace("weekday", "day_of_week"))
    data = pd.DataFrame({"t": times, "y": level**2 + np.sin(np.arange(3000))})
    model = fitline.fit(data=data, formula=f"y ~ {part}(t)")
    assert model.predict(data).predictions == pytest.approx(data.y.groupby(level).transform("mean"))
    assert model.predict("2100-01-01").warnings == []


@pytest.mark.parametrize("link", ["log", "log2", "log10", "log1p", "sqrt"])
def test_a_transformed_response_answers_in_its_own_units(api, link):
    data = table().assign(y=lambda d: d.y + 9 * d.a)
    forward = getattr(np, link)
    model = fitline.fit(data=data, formula=f"{link}(y) ~ log(a)")
    inner = fitline.fit(np.log(data.a), forward(data.y))
    found, expected = (
        model.predict([2], interval="prediction"),
        inner.predict([np.log(2)], interval="prediction"),
    )
    for key in ("predictions", "lower", "upper"):
        assert forward(getattr(found, key)) == pytest.approx(getattr(expected, key))
    right = model.equation.partition("=")[2].replace("^", "**")
    assert eval(right, {"a": 2, "log": np.log, "exp": np.exp}) == pytest.approx(
        found.predictions[0]
    )
    back = model.inverse(found.predictions)
    assert back.x == pytest.approx([2])
    assert model.predict(back.lower, interval="prediction").upper == pytest.approx(
        found.predictions
    )


def test_outside_a_domain_a_fit_is_refused_at_its_row_and_a_prediction_is_null(api):
    data = {"a": [1, 2, 0, 4], "y": [1, 2, 3, -4]}
    assert (
        api.refused("/fit", {"data": data, "formula": "y ~ log(a)"}, "log(a)")["errors"][0][
            "pointer"
        ]
        == "/data/a/2"
    )
    api.refused("/fit", {"data": data, "formula": "sqrt(y) ~ a"}, "data.y[3]")
    model = api.fit(data=data, formula="y ~ log(a + 1)")
    answer = api.predict(model, [{"a": 1}, {"a": -1}, {"a": None}], interval="confidence")
    assert answer["predictions"][1:] == answer["upper"][1:] == [None, None]
    assert warning(answer, "outside_domain")["rows"] == [1]
    assert "overflow" not in codes(answer)


def test_the_inverse_of_a_seasonal_trend_is_the_first_day_that_reaches_the_level():
    days = np.arange("2020-01-01", "2023-01-01", 7, dtype="datetime64[D]")
    t = (days - days[0]).astype(float)
    y = (
        0.01 * t
        + 2 * np.sin(2 * np.pi * t / 365.2425)
        + np.random.default_rng(0).normal(0, 0.2, len(t))
    )
    model = fitline.fit(data={"day": days, "y": y}, formula='y ~ day + season(day, "P1Y")')
    found = model.inverse([20])
    later = np.arange("2023-01-01", "2029-01-01", dtype="datetime64[D]")
    band = model.predict(later, interval="prediction")
    for key, curve in (("x", band.predictions), ("lower", band.upper), ("upper", band.lower)):
        assert found.times[key][0][:10] == str(later[np.argmax(curve >= 20) - 1])


@pytest.mark.parametrize("model", ["lwlr", "loess"])
def test_a_local_model_takes_plain_or_transformed_columns(api, model):
    data = table()[["a", "b", "y"]].to_dict("list")
    asked = {"data": data, "formula": "log(y) ~ log(a) + I(b^2)"}
    inner = {
        "x": np.column_stack([np.log(data["a"]), np.square(data["b"])]),
        "y": np.log(data["y"]),
    }
    expected = np.exp(api.post(f"/{model}/predict", inner)["predictions"])
    assert api.post(f"/{model}/predict", asked)["predictions"] == pytest.approx(expected)
    assert api.predict(api.fit(**asked, model=model), data)["predictions"] == pytest.approx(
        expected
    )
    api.refused("/fit", {"data": data, "formula": "y ~ a * b", "model": model}, "local model")


def test_a_formula_and_names_work_alike_in_json_and_on_a_file(api):
    data = table(30)[["a", "g", "k", "y"]]
    from_file = api.post("/fit/table?formula=y~a%2Bg&weights=k", data.to_csv(index=False), 201)
    records = data.to_dict("records")
    assert api.fit(data=records, formula="y ~ a + g", weights="k")["terms"] == from_file["terms"]
    assert (
        api.fit(data=records, x=["a", "g"], y="y", weights="k", categorical="g")["terms"]
        == from_file["terms"]
    )
    for option in ({"degree": 2}, {"fit_intercept": False}, {"y": "y"}):
        api.refused("/fit", {"data": records, "formula": "y ~ a"} | option, "stands in for")


@pytest.mark.parametrize(
    ("formula", "mentions"),
    [
        ("y ~ a + bb", r"character 9 .*Did you mean b\?"),
        ("y ~ lg(a)", r"character 5 .*Did you mean log\?"),
        ("y ~ ns(a, 3)", "Did you mean spline"),
        ("y ~ a +", "at its end.*missing"),
        ("y ~ (a + b", "never closed"),
        ("y ~ a b", "character 7 .*operator"),
        ("y = a", "character 3 .*~"),
        ("y ~ sin(a)", "Did you mean season"),
        ("y ~ I(a > 2)", "no such operator"),
        ("y ~ season(a, P1Y)", "in quotes"),
        ("a + b", "no ~"),
        ("y ~ a^2", r"I\(a\^2\)"),
        ("y ~ 2*a", r"I\("),
        ("y ~ 1", "No term"),
        ("y ~ y + a", "response"),
        ("exp(y) ~ a", "response is one column"),
        ("y ~ log(g)", "category"),
        ("y ~ poly(a)", r"poly\(x, 3\)"),
        ("y ~ poly(a, 21)", "1 to 20"),
        ("y ~ spline(k, 9)", "equal values"),
        ("y ~ season(k, 3, 2)", "at most 1 pair"),
        ('y ~ season(a, "P1Y")', "as a number"),
        ("y ~ month(a)", "dates"),
        ('y ~ factor(g, "z")', "no such level"),
        ('y ~ __import__("os")', "no such function"),
        ("y ~ " + "log(" * 40 + "a" + ")" * 40, "nests"),
        ("y ~ " + "a + " * 2000 + "b", "characters"),
        ("y ~ " + "*".join(f"I(a+{n})" for n in range(30)), "expands"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_gets_its_place_and_cause(formula, mentions):
    with pytest.raises(fitline.FitlineError, match=mentions):
        fitline.fit(data=table(), formula=formula)


def test_any_text_gives_a_model_or_a_refusal():
    rng, n_fitted = random.Random(1), 0
    data = table(60).assign(t=pd.date_range("2020-01-01", periods=60, freq="11D"))
    pieces = [*"abgkt.", *'+-*/:^(),~`"', "0", "1", "2", "1e999", '"P1Y"', " ", "\0", "é"]
    pieces += [f"{name}(" for name in ("I", "log", "poly", "spline", "season", "month", "factor")]
    sound = [
        "a",
        "log(b)",
        "g",
        "poly(a,2)",
        "season(t,90,1)",
        "month(t)",
        "I(a/b-1)",
        "factor(k,1)",
        "spline(b,2)",
    ]
    for _ in range(1500):
        text = "y~" + rng.choice("+*:").join(rng.sample(sound, rng.randint(1, 2)))
        for _ in range(rng.randint(0, 2)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 2) :]
        try:
            model = fitline.fit(data=data, formula=text)
        except fitline.FitlineError:
            continue
        assert np.isfinite(model.predict(data).predictions).all(), text
        n_fitted += 1
    assert n_fitted > 300


def monthly(n=120):
    month = (np.datetime64("2010-01") + np.arange(n)).astype("datetime64[D]")
    years = np.arange(n) / 12
    noise = np.random.default_rng(0).normal(0, 0.2, n)
    return {"t": month, "y": years + 0.1 * years**2 + 3 * np.sin(2 * np.pi * years) + noise}


@pytest.mark.parametrize(
    ("term", "mentions"),
    [
        ('season(t, "P1Y", 6)', "at most 5"),
        ('season(t, "P1Y", 12)', "at most 5"),
        ('season(t, "P1M")', "longer period"),
        ("season(t, 12)", "in days"),
        ("hour(t)", "same hour"),
    ],
)
def test_a_season_that_the_rows_cannot_show_is_refused(term, mentions):
    with pytest.raises(fitline.FitlineError, match=mentions):
        fitline.fit(data=monthly(), formula=f"y ~ t + {term}")


def test_a_seasonal_inverse_is_the_first_crossing_and_keeps_to_its_own_arm():
    model = fitline.fit(data=monthly(), formula='y ~ poly(t, 2) + season(t, "P1Y", 5)')
    found = model.inverse([10, 40])
    days = np.arange(9000.0)
    curve = model.predict(np.datetime64("2010-01-01") + days.astype("timedelta64[D]")).predictions
    assert np.ceil(found.x).tolist() == [np.argmax(curve >= level) for level in (10, 40)]
    assert (found.x - 800 < found.lower).all()
    assert warning(found.to_dict(), "ambiguous_inverse")["rows"] == [0]
