"""The Python API gives the service's answers, from whatever a caller holds."""

import pickle
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure

import fitline
from tests.calls import SALES
from tests.kinds import KINDS

HOUSES = {"area": [50, 80, 100, 120, 65], "town": list("ewewe"), "price": [160, 270, 310, 390, 207]}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_answers_as_over_http_and_moves_both_ways(api, tmp_path, kind):
    request, question = KINDS[kind]
    served, model = api.fit(**request), fitline.fit(**request)
    assert model.to_dict() | {"model_id": served["model_id"]} == served
    expected = api.predict(served, **question)
    assert model.predict(**question).to_dict() == expected

    model.save(tmp_path / "ours.json")
    imported = api.post("/models/import", (tmp_path / "ours.json").read_bytes(), 201)
    assert api.predict(imported, **question) == expected
    exported = api.client.get(f"/models/{served['model_id']}/export").content
    (tmp_path / "theirs.json").write_bytes(exported)
    loaded = fitline.load(tmp_path / "theirs.json")
    assert loaded.predict(**question).to_dict() == expected
    assert (loaded.to_dict(), str(loaded)) == (model.to_dict(), str(model))
    assert pickle.loads(pickle.dumps(model)).predict(**question).to_dict() == expected


@pytest.mark.parametrize("name", ["lwlr", "loess"])
def test_smoothing_answers_as_over_http(api, name):
    request = SALES | {"query": [3, 7, 30], "interval": "confidence", "slopes": True}
    answer = getattr(fitline, name)(**request)
    assert answer.to_dict() == api.post(f"/{name}/predict", request)
    assert np.asarray(answer).tolist() == answer.predictions.tolist()


def test_the_inverse_answers_as_over_http(api):
    found = fitline.fit(**SALES).inverse([100, 150], replicates=2)
    assert found.to_dict() == api.inverse(api.fit(**SALES), [100, 150], replicates=2)
    assert found.x == pytest.approx([8, 18], rel=1e-15)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pa.table])
def test_a_frame_fits_as_its_file_does(tmp_path, frame):
    pd.DataFrame(HOUSES).to_csv(tmp_path / "houses.csv", index=False)
    from_file = fitline.fit(data=tmp_path / "houses.csv", y="price", categorical=["town"])
    model = fitline.fit(data=frame(HOUSES), categorical=["town"])
    assert model.to_dict() == from_file.to_dict()
    scored = model.predict(frame(HOUSES), y="price")
    assert scored.to_dict() == model.predict(tmp_path / "houses.csv", y="price").to_dict()
    assert scored.metrics["rmse"] == pytest.approx(model.metrics["rmse"])


def test_data_takes_one_name_and_weights_by_name_or_value():
    data = pd.DataFrame(HOUSES).assign(w=[1, 2, 3, 4, 5.0])
    peer = sm.WLS(data.price, sm.add_constant(data.area), data.w).fit()
    for weights in ("w", data.w):
        model = fitline.fit(data=data, y="price", x="area", weights=weights)
        assert [model.intercept, *model.coefficients] == pytest.approx(list(peer.params))


def test_some_columns_of_an_array_are_just_those():
    rows = np.random.default_rng(0).normal(size=(20, 3))
    model = fitline.fit(data=rows, y="x1", x=["x3"])
    assert model.coefficients == pytest.approx(np.polyfit(rows[:, 2], rows[:, 0], 1)[:1])


def test_options_may_be_numpy_values_tuples_and_timedeltas():
    days = np.arange("2024-01-01", "2024-01-11", dtype="datetime64[D]")
    expected = fitline.lwlr(days, SALES["y"], k=1.5, degree=2).predictions.tolist()
    for k in (timedelta(hours=36), np.timedelta64(36, "h"), (np.float32(1.5),), "PT36H"):
        found = fitline.lwlr(days, SALES["y"], k=k, degree=np.int64(2), robust=np.False_)
        assert found.predictions.tolist() == expected


def test_a_model_does_not_change_with_the_arrays_it_was_given_or_gave():
    x, y = np.array(SALES["x"], float), np.array(SALES["y"], float)
    for options in ({}, {"model": "lwlr", "k": 3, "weights": np.ones(10)}):
        given = x.copy(), y.copy()
        model = fitline.fit(*given, diagnostics=True, **options)
        before = fitline.library.regression.to_document(model._model), model.predict(x).to_dict()
        for array in (*given, model.diagnostics["fitted"], options.get("weights", y.copy())):
            array[:] = 0
        model.metrics["rmse"] = 0
        after = fitline.library.regression.to_document(model._model), model.predict(x).to_dict()
        assert after == before


@pytest.mark.parametrize(
    "request_",
    [
        {"x": [1, 2], "y": [1, 2, 3]},
        {"x": [1, 1, 1], "y": [1, 2, 3]},
        SALES | {"k": 3},
        SALES | {"degre": 2},
        SALES | {"weights": "1/y"},
    ],
)
def test_a_refusal_is_the_services(api, request_):
    with pytest.raises(fitline.FitlineError) as refusal:
        fitline.fit(**request_)
    problem = api.send("/fit", request_).json()
    assert (refusal.value.code, str(refusal.value)) == (problem["code"], problem["detail"])


def test_names_without_data_are_explained():
    with pytest.raises(fitline.FitlineError, match="data="):
        fitline.fit("houses.csv", "price")
    with pytest.raises(AttributeError, match=r"no coefficients\. It has model, "):
        _ = fitline.fit(**SALES, model="loess").coefficients


def test_the_services_limits_do_not_apply():
    x = np.random.default_rng(0).normal(size=(1300, 1001))
    assert fitline.fit(x, x[:, 0] + 1).intercept == pytest.approx(1)


def test_the_table_reads_as_rs_summary():
    lines = [" ".join(line.split()) for line in str(fitline.fit(**SALES)).splitlines()]
    assert "Estimate Std. Error t value Pr(>|t|)" in lines
    assert "(Intercept) 60 9.226 6.503 0.000187 ***" in lines
    assert "Residual standard error: 13.83 on 8 degrees of freedom" in lines
    assert "Multiple R-squared: 0.9027, Adjusted R-squared: 0.8906" in lines
    assert "F-statistic: 74.25 on 1 and 8 DF, p-value: 2.55e-05" in lines


@pytest.mark.parametrize("kind", ["fit", "residuals", "selection"])
def test_a_plot_is_a_figure_that_saves(tmp_path, kind):
    figure = fitline.fit({"$a_{$": SALES["x"]}, SALES["y"], degree="auto").plot(kind)
    assert isinstance(figure, Figure)
    figure.savefig(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").stat().st_size > 5000


def test_a_fit_loads_no_web_framework_table_or_plotting_library():
    heavy = {"fastapi", "starlette", "uvicorn", "sqlalchemy", "matplotlib", "pandas", "polars"}
    code = f"""import sys, fitline
fitline.fit([1, 2, 3], [2, 4, 7]).predict([1])
print(sorted({heavy} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_wide_characters_keep_a_table_aligned():
    data = {"面積": [1, 2, 3, 4] * 2, "g": [*"aaaabbbb"], "y": [2, 4, 7, 8, 1, 3, 4, 7]}
    head, first, _ = str(fitline.fit(data=data, by="g")).splitlines()[-3:]
    slope_ends = first.index("2.1") + len("2.1")
    assert head.index("面積") + 4 == slope_ends  # each of the two takes two columns
