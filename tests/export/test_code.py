"""Exported code gives the model's own numbers, in each place that it is meant for."""

from datetime import UTC, date, datetime, timedelta, timezone
from functools import partial

import numpy as np
import pytest

import fitline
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
    "text", ["2024-02-29", "2024-03-01 07:05", "2024-01-31T23:59:59Z", "2024-01-05T01:02+0530"]
)
def test_each_usual_form_of_a_time_is_read(run, text):
    model = fitline.fit({"t": _TIMES}, _U * 1000)
    expected = model.predict({"t": [text]}).predictions
    assert run(model, [{"t": text}]) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize(
    ("kind", "texts"), [("timestamptz", _TIMES), ("timestamptz", _DATES), ("date", _DATES)]
)
def test_postgresql_s_own_types_of_time_are_read(url, kind, texts):
    texts = [f"{text}T00:00:00Z" if kind != "date" and len(text) == 10 else text for text in texts]
    model, rows = fitline.fit({"t": texts}, _Y, degree=2), rows_of({"t": texts})
    found = engines.in_postgresql(model.export("sql"), rows, url, {"t": kind})
    assert found == pytest.approx(model.predict(rows).predictions, rel=1e-12)


def test_a_thousand_terms_are_within_every_parser_s_depth(run):
    x = np.random.default_rng(1).normal(size=(1500, 43))
    columns = {f"c{index}": column for index, column in enumerate(x.T)}
    model, rows = fitline.fit(columns, 100 + x[:, 0] ** 3, degree=2), rows_of(columns)[:3]
    assert run(model, rows) == pytest.approx(model.predict(rows).predictions, rel=1e-12)


def test_what_cannot_be_written_is_refused_by_name():
    with pytest.raises(fitline.FitlineError, match="Only a linear model"):
        fitline.fit(_U, _Y, model="loess").export("python")
    with pytest.raises(fitline.FitlineError, match="NUL"):
        fitline.fit({"a\0b": _U}, _Y).export("sql")
    with pytest.raises(fitline.FitlineError, match="format"):
        fitline.fit(_U, _Y).export("r")
