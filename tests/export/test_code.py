"""Exported code gives the model's own numbers, in each place that it is meant for."""

from datetime import UTC, date, datetime, timedelta, timezone
from functools import partial

import numpy as np
import pytest

import fitline
from fitline.design.transforms import LINKS, TRANSFORMS
from tests.export import engines

_rng = np.random.default_rng(0)
N = 120
_U, _V, _NOISE = _rng.uniform(1, 9, N), _rng.normal(size=N), _rng.normal(size=N)
_Y = 20 + np.sin(_U) * 3 + _V + _NOISE
_YEARS = np.linspace(1901, 2020, N)
_TOWNS = _rng.choice(["east", "north", "west"], N).tolist()
_STARTS = [
    datetime(2023, 12, 1, 0, 0, 7, 250, UTC) + timedelta(days=u) for u in _rng.uniform(0, 120, N)
]
_ZONES = [timezone(timedelta(minutes=int(m))) for m in _rng.choice([0, -210, 60, 345], N)]
_TIMES = [time.astimezone(zone).isoformat() for time, zone in zip(_STARTS, _ZONES, strict=True)]
_DATES = [str(date(1890, 1, 1) + timedelta(days=389 * n)) for n in range(N)]
_DURATIONS = [str(timedelta(days=days)) for days in _rng.uniform(-2, 3, N - 2)]
_DURATIONS += ["-0:15:00", "100:00:00"]
_ODD = [
    "'); DROP TABLE t; --",
    '"""\\',
    "</script>${x}`",
    "{0}%s\n*/?",
    "价\u2028格",
    "__proto__",
    "constructor",
]
_TOWN = {"categorical": ["town"]}
CASES = {
    "line": ({"u": _U}, {}),
    "whole numbers": ({"n": np.arange(N), "v": _V}, {"degree": 2, "loss": "huber"}),
    "categories": ({"u": _U, "town": _TOWNS}, _TOWN | {"degree": 3}),
    "a category alone": ({"town": _TOWNS}, _TOWN),
    "many levels": ({"town": [f"t{n % 70}" for n in range(N)], "u": _U}, _TOWN),
    "numbered levels": ({"town": _rng.choice([1, 2.5, 10], N), "u": _U}, _TOWN),
    "truth values": ({"town": (_V > 0).tolist(), "u": _U}, _TOWN),
    "times": ({"t": _TIMES, "v": _V}, {"degree": 3}),
    "durations": ({"d": _DURATIONS}, {"degree": 2}),
    "dates": ({"d": _DATES}, {}),
    "years, cubic": ({"year": _YEARS}, {"degree": 3}),
    "years, degree 9": ({"year": _YEARS}, {"degree": 9}),
    "years, degree 20": ({"year": _YEARS}, {"degree": 20}),
    "years, no intercept": ({"year": _YEARS}, {"degree": 12, "fit_intercept": False}),
    "nearly collinear": ({"a": _U, "b": _U + 1e-9 * _V, "town": _TOWNS}, _TOWN),
    "extreme scales": ({"a": _U * 1e200, "b": _V * 1e-200}, {"degree": 2}),
    "a column of ones": ({"one": np.ones(N), "u": _U}, {"fit_intercept": False}),
    "names like the code's": ({"v1": _U, "t": _V, "zone": _TIMES, "s1": _NOISE**2}, {"degree": 3}),
    "odd text": (
        {name: _rng.normal(size=N) for name in _ODD} | {"town": _rng.choice(_ODD, N).tolist()},
        _TOWN,
    ),
}


def rows_of(columns):
    lists = {name: np.asarray(values).tolist() for name, values in columns.items()}
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.new_database()


@pytest.fixture(params=engines.FORMATS)
def run(request):
    engine = getattr(engines, f"in_{request.param}")
    if request.param == "postgresql":
        engine = partial(engine, url=request.getfixturevalue("url"))
    return lambda model, rows: engine(model.export(engines.FORMATS[request.param]), rows)


@pytest.mark.parametrize("case", CASES)
def test_code_gives_the_numbers_of_predict(run, case):
    columns, options = CASES[case]
    model, rows = fitline.fit(columns, _Y, **options), rows_of(columns)
    assert run(model, rows) == pytest.approx(model.predict(rows).predictions, rel=1e-12, abs=0)


_DATA = {"u": _U, "v": _V, "town": _TOWNS, "t": _TIMES, "d": _DATES, "took": _DURATIONS}
_DATA |= {"year": _YEARS, "epoch": 1.7e9 + _U * 1e5, "n": np.arange(N) % 4, "tiny": _U * 1e-12}
FORMULAS = [
    *(f"y ~ {name}(u) * town" for name in TRANSFORMS),
    *(f"{name}(y) ~ log(u) + v" for name in LINKS),
    "y ~ log1p(tiny) + I(1 / u - v / (2 + u)) + I(-v^2 * 2^0.5 / log(3)) + I(2^v) + I(u^-1.5)",
    "y ~ I((u - 4)^3) + I(u^v) + I(t / took) + sqrt(abs(exp(v) - 1))",
    "y ~ poly(year, 8) + poly(log(u), 3):town",
    "y ~ spline(u, 1) + spline(t, 5) * town + spline(log(year), 12)",
    "y ~ spline(u, 100)",
    f"y ~ {'abs(' * 26}v{')' * 26} + I(u{'/u*u' * 150}) + I(year{'+v' * 1200})",
    'y ~ t + season(t, "P1D", 3) + season(d, "P1Y", 2) + season(epoch, 0.7, 9)',
    "y ~ month(d) + weekday(d) + hour(t) + month(t)",
    'y ~ 0 + factor(n) + n:u + factor(town, "west")',
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_code_gives_the_numbers_of_a_formula(run, formula):
    model = fitline.fit(data=_DATA | {"y": _Y}, formula=formula)
    rows = rows_of(_DATA)
    rows += [rows[0] | {"u": 0.9}, rows[0] | {"u": 9.1}]  # beyond the knots
    assert run(model, rows) == pytest.approx(model.predict(rows).predictions, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "options", [{"penalty": "ridge"}, {"penalty": "lasso"}, {"loss": "quantile", "quantile": 0.9}]
)
def test_code_gives_the_numbers_of_each_method(run, options):
    formula, rows = "log(y) ~ spline(u, 4) + v * town", rows_of(_DATA)
    model = fitline.fit(data=_DATA | {"y": _Y}, formula=formula, **options)
    assert run(model, rows) == pytest.approx(model.predict(rows).predictions, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("term", "value"),
    [
        ("exp(log(u))", {"u": 0.0}),
        ("sqrt(u)", {"u": -1.0}),
        ("I(1 / (1 / u))", {"u": 0.0}),
        ("I(u^0.5)", {"u": -1.0}),
        ("I(1 / u^-1)", {"u": 0.0}),
        ("I(1 / exp(u))", {"u": 1000.0}),
        ("I(v + u^0)", {"u": None}),
        ("spline(u, 3)", {"u": None}),
        ("month(t)", {"t": "2024-07-01T00:00:00Z"}),
    ],
)
def test_outside_a_formula_s_domain_the_answer_is_null(run, term, value):
    model, (row, *_) = fitline.fit(data=_DATA | {"y": _Y}, formula=f"y ~ {term}"), rows_of(_DATA)
    assert np.isnan(model.predict([row | value]).predictions[0])
    assert run(model, [row, row | value])[1] is None


def test_a_model_of_a_root_predicts_0_where_its_curve_is_below_it(run):
    model = fitline.fit(data={"x": [1, 2, 3], "y": [1, 4, 9]}, formula="sqrt(y) ~ x")
    assert run(model, [{"x": -5}, {"x": 4}]) == pytest.approx([0, 16])


def test_an_unknown_level_or_a_missing_value_gives_null(run):
    columns = {"u": _U, "town": _TOWNS, "t": _TIMES, "lot": ["only"] * N}
    model, (row, *_) = fitline.fit(columns, _Y, categorical=["town", "lot"]), rows_of(columns)
    changes = [{name: None} for name in row]
    changes += [{"town": "south"}, {"town": ""}, {"lot": "other"}, {"t": "01/02/2024"}]
    first, *others = run(model, [row, *(row | change for change in changes)])
    assert (first, others) == (pytest.approx(model.predict([row]).predictions[0]), [None] * 8)


@pytest.mark.parametrize("engine", ["sqlite", "node", "python"])
def test_text_is_a_number_only_if_it_reads_as_one(engine):
    code = fitline.fit([1, 2, 3], [3, 5, 7]).export(engines.FORMATS[engine])
    rows = [{"x": "2.5"}, {"x": ""}, {"x": "n/a"}, {"x": "2 kg"}]
    assert getattr(engines, f"in_{engine}")(code, rows) == [6, None, None, None]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-02-29", "2000-02-29", "2024-12-31", "2024-06", "2024-03-01 07:05"),
        *("2024-01-31T23:59:59Z", "2024-01-05T01:02+0530"),
    ],
)
def test_each_usual_form_of_a_time_is_read(run, text):
    model = fitline.fit({"t": _TIMES}, _U * 1000)
    expected = model.predict({"t": [text]}).predictions
    assert run(model, [{"t": text}]) == pytest.approx(expected, rel=1e-13)


def test_other_text_for_a_time_gives_its_number_or_null(run):
    model = fitline.fit({"t": _TIMES}, _U * 1000)
    known = ["10:00 PM", "9:30", "103000Z", "1030", "10:00:00,5+02:00", "10:00:00 UTC", "24:00:00"]
    for text in known:
        row = {"t": f"2024-06-01{'T' if text[-1] in 'Z0' and text != '9:30' else ' '}{text}"}
        assert run(model, [row])[0] in (None, pytest.approx(model.predict([row]).predictions[0]))
    bad = ["0000-00-00", "2024-06-31", "1900-02-29", "2024-13-01", "2024-06-01 10:00:00 EST"]
    bad += ["2024-06-01 25:00", "2024-06-01 10:00:00.1.2", "abcd-ef-gh"]
    assert run(model, [{"t": text} for text in bad]) == [None] * len(bad)


def test_a_power_may_vanish_or_overflow(run):
    model = fitline.fit(data={"a": [1, 2, 3, 4], "y": [5, 3, 2, 1.5]}, formula="y ~ I(2^-a)")
    assert run(model, [{"a": 2000}, {"a": -2000}]) == [pytest.approx(1), None]


def test_a_duration_may_be_a_number_of_days(run):
    model, rows = fitline.fit({"d": _DURATIONS}, _Y), [{"d": 0.25}, {"d": -3e-7}, {"d": None}]
    assert run(model, rows) == [*map(pytest.approx, model.predict(rows[:2]).predictions), None]


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("timestamptz", _TIMES),
        ("timestamptz", [f"{day}T00:00:00Z" for day in _DATES]),
        ("date", _DATES),
        ("interval", [f"{n % 3 - 1} days {n % 2 * n}:00:00" for n in range(N)]),
    ],
)
def test_postgresql_s_own_types_of_time_are_read(url, kind, texts):
    model, rows = fitline.fit({"t": texts}, _Y, degree=2), rows_of({"t": texts})
    found = engines.in_postgresql(model.export("sql"), rows, url, {"t": kind})
    assert found == pytest.approx(model.predict(rows).predictions, rel=1e-12)


def test_a_thousand_terms_are_within_every_parser_s_depth(run):
    x = np.random.default_rng(1).normal(size=(50, 43))
    columns = {f"c{index}": column for index, column in enumerate(x.T)}
    model, rows = (
        fitline.fit(columns, 100 + x[:, 0] ** 3, degree=2, penalty="ridge", alpha=1),
        rows_of(columns)[:3],
    )
    assert run(model, rows) == pytest.approx(model.predict(rows).predictions, rel=1e-12)


def test_what_cannot_be_written_is_refused_by_name():
    with pytest.raises(fitline.FitlineError, match="Only a linear model"):
        fitline.fit(_U, _Y, model="loess").export("python")
    with pytest.raises(fitline.FitlineError, match="NUL"):
        fitline.fit({"a\0b": _U}, _Y).export("sql")
    with pytest.raises(fitline.FitlineError, match="only in case"):
        fitline.fit({"T": _U, "t": _V}, _Y).export("sql")
    with pytest.raises(fitline.FitlineError, match="format"):
        fitline.fit(_U, _Y).export("r")


def test_a_column_of_booleans_takes_booleans_and_numbers(run):
    model = fitline.fit({"promo": np.array([True, False, True, False])}, [20, 10, 21, 11])
    for cells in ([True, False], [1, 0], ["True", "false"]):
        rows = [{"promo": cell} for cell in cells]
        assert run(model, rows) == pytest.approx([20.5, 10.5])
        assert model.predict(rows).predictions == pytest.approx([20.5, 10.5])
        assert model.predict(rows[:1]).predictions == pytest.approx([20.5])


def test_a_level_that_is_a_date_is_also_its_midnight(run):
    days = np.array(["2024-01-01", "2024-01-02"] * 2, "M8[us]")
    model = fitline.fit(data={"day": days, "y": [20, 10, 21, 11]}, formula="y ~ factor(day)")
    rows = [{"day": text} for text in ("2024-01-01", "2024-01-02 00:00:00", "2024-01-02 01:00:00")]
    assert run(model, rows) == [pytest.approx(20.5), pytest.approx(10.5), None]
