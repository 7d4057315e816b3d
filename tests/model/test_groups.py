"""Each group's numbers are those of fitting it alone."""

import re

import numpy as np
import pandas as pd
import pytest

import fitline
from fitline.model.groups import by_row
from fitline.model.groups import prediction as group_prediction

TINY_P = 1e-20
NUMBER = re.compile(r"[0-9.]+(?:e[-+]?[0-9]+)?")


def fleet(seed=0, n_groups=6, sizes=(12, 90)):
    """Rows of all hosts mixed, with noise that is even, fans out or drifts."""
    rng = np.random.default_rng(seed)
    host = rng.permutation(np.repeat(np.arange(n_groups), rng.integers(*sizes, n_groups)))
    n_rows = len(host)
    load, noise = rng.uniform(1, 9, n_rows), rng.normal(size=n_rows)
    for index in range(n_groups):
        rows = host == index
        noise[rows] = [noise[rows], noise[rows] * load[rows] ** 2 / 20, noise[rows].cumsum()][
            index % 3
        ]
    return {
        "host": np.array([f"h{index:03}" for index in host]),
        "day": np.datetime64("2024-01-01") + np.arange(n_rows).astype("timedelta64[h]"),
        "load": load,
        "year": rng.integers(2001, 2024, n_rows).astype(float),
        "disk": rng.choice(["ssd", "hdd"], n_rows),
        "weight": rng.uniform(0.5, 2, n_rows),
        "used": 200 + host + (2 + host % 5) * load + noise,
    }


def rows_of(data, host):
    return {name: values[data["host"] == host] for name, values in data.items()}


def assert_same_figure(key, found, expected, place):
    """A difference keeps the digits of its parts, and a tiny p those of its logarithm."""
    value = expected[key]
    if isinstance(value, list):  # of predictions, which may pass through 0
        assert found[key] == pytest.approx(value, rel=0, abs=1e-12 * np.abs(value).max()), place
    elif key in ("lower", "upper", "log_likelihood"):
        assert abs(found[key] - value) <= 1e-12 * max(abs(value), abs(expected.get("estimate", 1)))
    elif key.endswith("p_value") and 0 < value < TINY_P:
        assert_same(np.log(found[key]), np.log(value), place)
    else:
        assert_same(found[key], value, place)


def assert_same(found, expected, place="answer"):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), place
        for key, value in expected.items():
            if isinstance(value, float) or key in ("predictions", "lower", "upper"):
                assert_same_figure(key, found, expected, f"{place}.{key}")
            else:
                assert_same(found[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for index, value in enumerate(expected):
            assert_same(found[index], value, f"{place}.{index}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-12, abs=0), place
    elif place.endswith("equation") and expected:
        assert_same(*(list(map(float, NUMBER.findall(text))) for text in (found, expected)), place)
        assert NUMBER.sub("", found) == NUMBER.sub("", expected)
    elif place.endswith("message") and "left out: data." in expected:  # by its place among all rows
        assert NUMBER.sub("", found) == NUMBER.sub("", expected)
    else:
        assert found == expected, place


ASKED = [
    {"x": ["load"]},
    {"x": ["load", "year"]},
    {"x": ["day"]},
    {"x": ["day", "load"], "weights": "weight"},
    {"x": ["load"], "weights": "1/x", "fit_intercept": False},
    {"x": ["year"], "degree": 3, "standard_errors": "classical"},
    {"x": ["load"], "degree": "auto", "diagnostics": True},
    {"x": ["load", "disk"], "categorical": ["disk"], "standard_errors": "hc3"},
    {"formula": "log(used) ~ log(load) + year"},
    {"formula": "used ~ spline(load, 3) + disk"},
    {"x": ["load"], "loss": "huber"},
    {"x": ["load"], "loss": "quantile", "quantile": 0.7},
    {"x": ["load", "year"], "penalty": "ridge"},
    {"x": ["load", "year"], "penalty": "lasso"},
    {"x": ["load"], "model": "lwlr"},
    {"x": ["day"], "model": "loess", "robust": True},
]


@pytest.mark.parametrize("asked", ASKED, ids=str)
def test_each_group_is_its_lone_fit(asked, tmp_path):
    data, asked = fleet(), asked if "formula" in asked else asked | {"y": "used"}
    fitline.fit(data=data, by="host", **asked).save(tmp_path / "fleet.json")
    grouped = fitline.load(tmp_path / "fleet.json")
    band = {} if asked.keys() & {"loss", "penalty"} else {"interval": "confidence"}
    new = fleet(seed=1)
    together = grouped.predict(new, **band).to_dict()
    assert (grouped.n_groups, grouped.n_failed) == (6, 0)
    for group in grouped.to_dict()["groups"]:
        host = group.pop("key")["host"]
        lone = fitline.fit(data=rows_of(data, host), **asked)
        assert_same(group, lone.to_dict())
        alone, rows = lone.predict(rows_of(new, host), **band).to_dict(), new["host"] == host
        for name in alone.keys() - {"warnings"}:
            assert_same(np.array(together[name])[rows].tolist(), alone[name], name)


def awkward_group(rng):
    """Mostly plain, at any scale; but some have what a lone fit would remark on."""
    n_rows = rng.choice([3, 4, 5, 9, 14, 40, 41, 130])
    offset, scale = rng.choice([0, 2000, 1.7e9, 20240101]), 10.0 ** rng.integers(-2, 4)
    a, noise = rng.uniform(1, 9, n_rows), rng.normal(size=n_rows) * 10.0 ** rng.integers(-7, 1)
    b = rng.uniform(1, 9, n_rows) * rng.choice([1, 1, 0.2, 1e-4]) + a * rng.integers(2)
    a = rng.choice([a, a, a, np.sort(a), np.rint(a), a * 0 + 1])
    noise = rng.choice([noise] * 8 + [noise.cumsum(), noise * a**3, noise * 0, (a - 5) ** 2])
    weight = rng.choice([rng.uniform(0.1, 9, n_rows)] * 9 + [np.arange(n_rows) * 1.0])
    y = rng.choice([0, 1e6]) + 50 + 3 * a - b + noise
    y[0] = rng.choice([y[0]] * 19 + [np.nan])
    seconds = rng.permutation(n_rows) * 3600 + rng.integers(10**8)
    time = np.datetime64("2020-01-01") + seconds.astype("timedelta64[s]")
    return {"a": a * scale + offset, "b": b, "t": time, "w": weight, "y": y}


@pytest.mark.parametrize(
    "asked",
    [
        {"formula": "y ~ a"},
        {"formula": "y ~ a", "weights": "1/x^2"},
        {"x": ["a", "b"], "y": "y", "weights": "w", "level": 0.9},
        {"x": ["a", "b", "t"], "y": "y"},
        {"formula": "y ~ t + b", "standard_errors": "classical"},
        {"formula": "log(y) ~ sqrt(a) + I(b / 2) + t"},
        {"x": ["a"], "y": "y", "degree": 3},
        {"x": ["b", "t"], "y": "y", "degree": 2, "weights": "w"},
        {"formula": "y ~ a * b + I(b^2)"},
        {"formula": "y ~ t + season(t, 0.3, 2) + log1p(t)"},
        {"formula": "y ~ b + a", "standard_errors": "hc3"},
        {"formula": "y ~ t", "standard_errors": "hac"},
        {"formula": "y ~ b", "standard_errors": "ar1", "weights": "w"},
        {"formula": "y ~ b + season(t, 0.3)"},
    ],
    ids=str,
)
def test_groups_solved_together_equal_their_lone_fits(asked, tmp_path):
    rng = np.random.default_rng(len(str(asked)))
    assert_stack_equals_lone_fits([awkward_group(rng) for _ in range(120)], asked, tmp_path)


def group_with_levels(rng):
    """Some lack a level, have a noisier one, or drift, as a whole or each level on its own."""
    n_rows = rng.choice([12, 45, 46, 150])
    shift = rng.choice(["day", "night", "late"][: rng.choice([2] + [3] * 9)], n_rows)
    a, b, noise = *rng.uniform(1, 9, (2, n_rows)), rng.normal(size=n_rows)
    by_level = sum((shift == own) * rng.normal(size=n_rows).cumsum() for own in np.unique(shift))
    noisier = noise * (1 + 4 * (shift == "night"))
    noise = rng.choice([noise] * 5 + [noise.cumsum(), by_level, noisier, noise * b**2])
    day = np.datetime64("2020-01-01") + rng.integers(999) + np.arange(n_rows) // rng.choice([1, 3])
    a = rng.choice([a, np.sort(a), b + a / 5, np.rint(a)])
    y = 50 + 3 * a - b + (shift == "late") + noise
    y[0] = rng.choice([y[0]] * 19 + [np.nan])
    return {"a": a, "b": b, "day": day, "shift": shift, "w": rng.uniform(0.5, 2, n_rows), "y": y}


@pytest.mark.parametrize(
    "asked",
    [
        {"formula": "y ~ a + shift"},
        {"formula": "y ~ shift", "weights": "w"},
        {"formula": 'y ~ b * factor(shift, "night") + a'},
        {"x": ["shift", "day", "a", "b"], "y": "y", "categorical": ["shift"]},
        {"x": ["b", "shift"], "y": "y", "categorical": ["shift"], "degree": 2},
        {"formula": "y ~ b + weekday(day)"},
        {"formula": "y ~ day + weekday(day) + shift + a + b", "weights": "w"},
        {"formula": "y ~ b + shift", "standard_errors": "hc3"},
        {"formula": "y ~ day + shift", "standard_errors": "ar1"},
    ],
    ids=str,
)
def test_groups_with_the_same_levels_are_solved_together(asked, tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "TINY_P", 1e-3)  # many of these lie between the two
    rng = np.random.default_rng(len(str(asked)))
    assert_stack_equals_lone_fits([group_with_levels(rng) for _ in range(80)], asked, tmp_path)


def assert_stack_equals_lone_fits(parts, asked, tmp_path):
    data = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    data["key"] = np.repeat(np.arange(len(parts)), [len(part["y"]) for part in parts])
    fitline.fit(data=data, by="key", missing="drop", **asked).save(tmp_path / "model.json")
    grouped = fitline.load(tmp_path / "model.json")
    table, stack = grouped.group_table(), grouped._model.stack
    assert len(stack.groups) > 20
    for key in stack.groups.tolist():
        own, lone = grouped.group(key), fitline.fit(data=parts[key], missing="drop", **asked)
        assert_same(own.to_dict(), lone.to_dict())
        assert_same(table["intercept.upper"][key], lone.terms[0]["upper"])
        assert_same(table["aic"][key], lone.metrics["aic"])
        new = parts[key] | {"b": parts[key]["b"][::-1]}
        options = {"interval": "prediction", "query_weights": new["w"] + 1}
        assert_same(own.predict(new, **options).to_dict(), lone.predict(new, **options).to_dict())
        kept, expected = own._model.sample, lone._model.sample
        assert kept.quantiles == pytest.approx(expected.quantiles, rel=1e-6)
        for name in ("x", "y", "fitted", "residuals"):  # by y, since residuals may tie
            if len(getattr(expected, name)):
                found, values = (getattr(s, name)[s.y.argsort()] for s in (kept, expected))
                assert found == pytest.approx(values, rel=1e-6), name


def test_a_group_that_cannot_be_fitted_stops_no_other():
    data = {
        "lot": ["good"] * 4 + ["flat"] * 3 + ["lone"],
        "x": [1, 2, 3, 4, 5, 5, 5, 1],
        "y": [3, 5, 7, 9.5, 1, 2, 3, 1],
    }
    model = fitline.fit(data=data, by="lot")
    flat, good, lone = model.groups
    assert (model.n_groups, model.n_failed, model.n_used) == (3, 2, 4)
    assert (flat["error"]["code"], lone["error"]["code"]) == ("singular", "invalid_input")
    assert "Too few rows" in lone["error"]["detail"]
    assert good["coefficients"] == pytest.approx([2.15])
    assert [found["code"] for found in model.warnings] == ["groups_failed"]

    new = {"lot": ["good", "flat", "other", None], "x": [2, 2, 2, 2]}
    with pytest.raises(fitline.FitlineError, match=r"flat.* could not be fitted.*unknown"):
        model.predict(new)
    answer = model.predict(new, unknown="null").to_dict()
    assert answer["predictions"] == [pytest.approx(5.05), None, None, None]
    assert {found["code"]: found["rows"] for found in answer["warnings"]} == {
        "missing_input": [3],
        "unknown_level": [1, 2],
    }


def test_a_fit_with_no_good_group_is_refused():
    with pytest.raises(fitline.FitlineError, match=r"No group could be fitted.*Too few rows"):
        fitline.fit(data={"lot": ["a", "b"], "x": [1, 2], "y": [1, 2]}, by="lot")


def test_a_bad_column_is_refused_whole():
    data = {"lot": list("aaabbb"), "x": [1, 2, 3, 4, "oops", 6], "y": [1, 2, 4, 1, 2, 4]}
    with pytest.raises(fitline.FitlineError, match="oops"):
        fitline.fit(data=data, by="lot")


def test_keys_are_in_order_and_numbers_among_them_by_size():
    data = {
        "site": ["west"] * 6 + ["east"] * 3,
        "line": [10] * 3 + [9] * 3 + [10] * 3,
        "x": [1, 2, 3] * 3,
        "y": [1, 2, 3, 2, 4, 6, 3, 6, 9],
    }
    model = fitline.fit(data=data, by=["site", "line"])
    assert [list(group["key"].values()) for group in model.groups] == [
        ["east", "10"],
        ["west", "9"],
        ["west", "10"],
    ]
    assert model.group("west", 9).coefficients == pytest.approx([2])
    assert model.predict([{"line": 10.0, "site": "East", "x": 2}]).predictions == pytest.approx([6])
    assert model.group_table()["x.estimate"] == pytest.approx([3, 2, 1])


def test_a_row_with_no_key_follows_missing():
    data = {"lot": ["a", "a", None, "a"], "x": [1, 2, 3, 4], "y": [1, 2, 9, 4]}
    with pytest.raises(fitline.FitlineError, match="has no group"):
        fitline.fit(data=data, by="lot")
    model = fitline.fit(data=data, by="lot", missing="drop").to_dict()
    assert (model["n_used"], model["warnings"][0]["rows"]) == (3, [2])


def test_the_inverse_is_that_of_one_group():
    data = fleet()
    grouped = fitline.fit(data=data, x=["load"], y="used", by="host")
    lone = fitline.fit(data=rows_of(data, "h003"), x=["load"], y="used")
    assert_same(grouped.inverse([220], group="h003").to_dict(), lone.inverse([220]).to_dict())
    with pytest.raises(fitline.FitlineError, match="Say which with group"):
        grouped.export("sql")
    assert grouped.export("sql", group="h003") == grouped.group("h003").export("sql")
    with pytest.raises(fitline.FitlineError, match="one for each of the 6 groups"):
        grouped.inverse([220, 230])
    with pytest.raises(fitline.FitlineError, match="no group 'h9'"):
        grouped.inverse([220], group="h9")


def test_every_group_is_inverted_at_once():
    days = np.array(["2026-01-01", "2026-01-02", "2026-01-03"] * 3 + ["2026-01-01"], "M8[us]")
    data = {"host": list("aaabbbcccd"), "day": days, "used": [1, 2, 3, 2, 4, 6, 5, 5, 5, 1]}
    model = fitline.fit(data=data, by="host")
    answer = model.inverse(10).to_dict()
    assert [key["host"] for key in answer["keys"]] == list("abcd")
    assert answer["times"]["x"] == ["2026-01-10T00:00:00Z", "2026-01-05T00:00:00Z", None, None]
    assert answer["warnings"][-1]["rows"] == [3]
    assert model.inverse([4, 4, 4, 4]).x[:2] == pytest.approx([3, 1])


def test_a_date_is_one_key_however_it_is_written():
    days = np.array(["2026-01-01"] * 3 + ["2026-01-01T06:30"] * 3, "M8[us]")
    model = fitline.fit(data={"day": days, "x": [1, 2, 3] * 2, "y": [1, 2, 3, 2, 4, 6]}, by="day")
    assert model.group_table()["day"] == ["2026-01-01", "2026-01-01T06:30:00"]
    assert model.group(days[0].item()).coefficients == pytest.approx([1])
    new = {"day": ["2026-01-01T00:00:00Z", "2026-01-01 06:30"], "x": [5, 5]}
    assert model.predict(new).predictions == pytest.approx([5, 10])


def test_row_numbers_in_a_file_are_left_out_once_and_change_no_group(tmp_path):
    data = fleet(n_groups=9)
    frame = pd.DataFrame({name: data[name] for name in ("host", "load", "used")})
    models = []
    for index in (False, True):
        frame.to_csv(tmp_path / "hosts.csv", index=index)
        models.append(fitline.fit(data=tmp_path / "hosts.csv", by="host"))
    assert [warning["code"] for warning in models[1].warnings] == ["columns_left_out"]
    assert_same(*(model.to_dict()["groups"] for model in models))


def test_a_group_is_named_in_the_same_ways_everywhere():
    day, x = pd.Timestamp("2024-01-02"), [1, 2, 3, 4] * 2
    data = pd.DataFrame({"day": [day] * 8, "ok": [True] * 4 + [False] * 4, "x": x})
    model = fitline.fit(data=data.assign(y=[2, 4, 6, 8, 0, 1, 0, 1]), by=["day", "ok"])
    assert model.group(day, True).coefficients.tolist() == [2]
    for name in (model.groups[1]["key"], [day, np.True_], ("2024-01-02", "true")):
        assert model.group(name).coefficients.tolist() == [2]
        assert model.inverse(3, group=name).x.tolist() == [1.5]
        assert model.export("python", group=name) == model.group(name).export("python")


def test_where_no_group_can_be_fitted_the_commonest_cause_is_given():
    data = {"g": [*"abbbccc"], "x": [1] * 7, "y": [None, 1, 2, 3, 4, 5, 7]}
    with pytest.raises(fitline.FitlineError, match="For g = 'b'"):
        fitline.fit(data=data, by="g", missing="drop")


@pytest.mark.parametrize("interval", [None, "confidence", "prediction"])
@pytest.mark.parametrize(
    "asked",
    [
        {"formula": "y ~ a", "weights": "1/x^2"},
        {"formula": "y ~ a + b + t"},
        {"formula": "y ~ a * b", "weights": "w"},
        {"formula": 'log(y) ~ t + season(t, "P1D")'},
        {"formula": "y ~ log(b)"},
    ],
    ids=str,
)
def test_many_groups_answer_in_one_pass_as_they_do_one_by_one(asked, interval, monkeypatch):
    rng = np.random.default_rng(3)
    groups = [awkward_group(rng) for _ in range(80)]
    data = {name: np.concatenate([group[name] for group in groups]) for name in groups[0]}
    data["g"] = np.arange(80).repeat([len(group["y"]) for group in groups])
    model = fitline.fit(data=data, by="g", missing="drop", **asked)
    rows = rng.integers(len(data["g"]), size=500)
    new = {name: data[name][rows] for name in "abtg"}
    new["b"] *= rng.choice([1, 1, 1, 3, -1, np.nan], 500)
    new["t"] += rng.choice(np.array([0, 0, 9000, "NaT"], "m8[h]"), 500)
    new["g"][:3] = 99
    options = {"unknown": "null"} | ({"interval": interval} if interval else {})
    if interval == "prediction" and asked.get("weights") == "w":
        options["query_weights"] = rng.uniform(1, 2, 500)
    monkeypatch.setattr(by_row, "_CELLS_AT_ONCE", 500)
    together = model.predict(new, **options).to_dict()
    monkeypatch.setattr(group_prediction, "_FEWEST_TOGETHER", 999)
    alone = model.predict(new, **options).to_dict()
    assert sorted(together.pop("warnings"), key=str) == sorted(alone.pop("warnings"), key=str)
    assert np.isfinite(np.array(alone["predictions"], float)).sum() > 100
    for name, expected in alone.items():
        found, expected = np.array([together[name], expected], float)
        assert found == pytest.approx(expected, rel=1e-12, nan_ok=True), name


def test_a_flag_that_one_group_never_sets_is_refused_with_a_remedy_that_keeps_it():
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    frame = pd.DataFrame({"g": np.repeat(["a", "b"], 20), "x": x, "promo": x > 0, "y": y})
    frame.loc[frame["g"] == "b", "promo"] = False
    assert "`categorical`" in fitline.fit(data=frame, by="g").warnings[0]["message"]
    assert fitline.fit(data=frame, by="g", categorical=["promo"]).n_failed == 0


def test_an_unknown_group_is_blamed_on_the_key_that_is_new():
    data = {"town": ["a"] * 3, "zip": ["1"] * 3, "x": [1, 2, 3], "y": [2, 4, 7]}
    with pytest.raises(fitline.FitlineError, match="zip"):
        fitline.fit(data=data, by=["town", "zip"]).predict([{"town": "a", "zip": "2", "x": 1}])
