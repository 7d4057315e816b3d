import io

import numpy as np
import pandas as pd
import pytest

from tests.calls import codes, warning

HOUSES = pd.DataFrame(
    {
        "Area": [50, 80, 100, 120, 70, 95, 60],
        "Town": ["west", "Évry", "NA", "west", "NA", "Évry", "west"],
    }
).assign(price=lambda t: 10 + 3 * t.Area + t.Town.map({"NA": 0, "west": 20, "Évry": 50}))
CSV = HOUSES.to_csv(index=False).encode()
FIT = "/fit/table?y=price&categorical=town"


@pytest.fixture(scope="module")
def model(api):
    return api.post(FIT, CSV, 201)


def but_id(answer):
    return {key: value for key, value in answer.items() if key != "model_id"}


def test_categories_have_a_baseline_and_a_term_for_each_other_level(model):
    assert model["columns"][1] == {
        "name": "Town",
        "type": "category",
        "levels": ["Évry", "NA", "west"],
    }
    assert model["equation"] == "price = 60 + 3*Area - 50*Town[NA] - 30*Town[west]"


@pytest.mark.parametrize("shape", ["records", "list"])
def test_json_and_files_give_the_same_fit(api, model, shape):
    answer = api.fit(
        x=HOUSES[["Area", "Town"]].to_dict(shape), y=HOUSES.price.tolist(), categorical=["TOWN"]
    )
    assert (answer["terms"], answer["columns"]) == (model["terms"], model["columns"])


def test_xlsx_parquet_and_multipart_give_the_same_fit(api, model):
    workbook = io.BytesIO()
    HOUSES.to_excel(workbook, index=False)
    for content in (CSV, workbook.getvalue(), HOUSES.to_parquet()):
        assert but_id(api.post(FIT, content, 201)) == but_id(model)
        assert but_id(api.client.post(FIT, files={"file": ("houses", content)}).json()) == but_id(
            model
        )
    mixed = api.client.post(FIT, files={"file": ("houses", CSV)}, data={"degree": "2"})
    assert "query string" in mixed.json()["detail"]


def test_names_and_levels_match_whatever_their_order_case_spacing_or_form(api, model):
    records = [
        {"town": " E\u0301VRY", "note": {"a": [True]}, "a rea": "90"},
        {"AREA": 90, "Town": "na"},
        {"Area": 90},
    ]
    answer = api.predict(model, records)
    assert answer["predictions"] == [330, 280, None]
    assert warning(answer, "missing_input")["rows"] == [2]
    assert api.predict(model, [[90, "west"], [90, "West."]])["predictions"] == [300, 300]


def test_an_unknown_level_or_column_is_refused_with_those_known(api, model):
    reference = {"model_id": model["model_id"]}
    api.refused("/predict", reference | {"x": [{"area": 1, "town": "north"}]}, "'north'", "'west'")
    api.refused("/predict", reference | {"x": [{"size": 1, "town": "west"}]}, "'Area'", "'size'")
    api.refused("/fit/table?y=cost", CSV, "'cost'", "'Area', 'Town', 'price'")
    api.refused("/fit/table", CSV, "line 2", "categorical", code="unreadable_table")
    api.refused("/fit/table?y=price&y=Area", CSV, "once")
    api.refused("/fit/table?x=price", CSV, "also in x")
    api.refused("/fit/table?degre=2", CSV, "degree")


def test_a_category_is_multiplied_by_numbers_but_not_by_itself(api):
    x = {"dose": list(range(12)), "lot": [2, 10, 2.0, "10"] * 3}
    model = api.fit(x=x, y=np.arange(12.0) ** 3, degree=2, categorical=["lot"])
    assert [term["name"] for term in model["terms"]][1:] == [
        "dose",
        "lot[10]",
        "dose^2",
        "dose*lot[10]",
    ]


def test_a_dropped_row_takes_its_level_and_is_listed_with_its_line_in_errors(api, model):
    gappy = CSV + b"\n,north,400\n"
    api.refused(FIT, gappy, "missing", "line 10")
    answer = api.post(FIT + "&missing=drop", gappy, 201)
    assert (answer["terms"], warning(answer, "rows_dropped")["rows"]) == (model["terms"], [7])


def test_times_are_days_from_the_earliest_with_offsets_honoured(api):
    times = ["2024-03-31T14:00:00+02:00", "2024-03-30T13:00:00+01:00", "2024-04-01T12:00:00Z"]
    model = api.fit(x={"when": times}, y=[12, 10, 14])
    assert model["columns"] == [{"name": "when", "type": "time", "origin": "2024-03-30T12:00:00Z"}]
    assert model["equation"] == "y = 10 + 2*when"
    assert api.predict(model, ["2024-04-02", "2024-04", None])["predictions"] == [15, 13, None]
    api.refused("/fit", {"x": [*times[:2], "2024-04-01T12:00"], "y": [1, 2, 3]}, "offset")
    assert api.predict(model, ["20240401"])["predictions"] == [13]
    api.refused("/predict", {"model_id": model["model_id"], "x": ["1711929600"]}, "times")
    assert (
        api.fit(x=["20240131", "20240132", "20240135"], y=[1, 2, 5])["columns"][0]["type"]
        == "number"
    )


def test_a_name_that_looks_like_arithmetic_is_quoted_in_the_equation(api):
    assert api.fit(x={"a-b (m)": [1, 2]}, y=[2, 4])["equation"] == "y = 0 + 2*`a-b (m)`"


def test_weights_may_name_a_column(api):
    table = b"conc,signal,w\n1,11,1\n2,19,0.25\n4,42,0.0625\n"
    named = api.post("/fit/table?weights=w", table, 201)
    assert (
        named["terms"] == api.post("/fit/table?x=conc&y=signal&weights=1/x^2", table, 201)["terms"]
    )


def test_a_file_is_predicted_as_json_or_as_csv_without_formulas(api, model):
    path, table = (
        f"/predict/table?model_id={model['model_id']}",
        b"note,TOWN,area\n=1+1,west,90\nb,west,\n",
    )
    assert api.post(path, table)["predictions"] == [300, None]
    response = api.client.post(
        path + "&interval=prediction", content=table, headers={"accept": "text/csv"}
    )
    assert response.text.splitlines() == [
        "note,TOWN,area,prediction,lower,upper,std_error",
        "'=1+1,west,90,300.0,300.0,300.0,0.0",
        "b,west,,,,,",
    ]
    assert response.headers["fitline-warnings"] == "missing_input"
    assert api.post(path + "&y=price", CSV)["metrics"]["rmse"] < 1e-13


def test_a_file_with_no_header_predicts_another_laid_out_alike(api):
    model = api.post("/fit/table", b"1\t3\n2\t5\n3\t7\n", 201)
    assert model["equation"] == "y = 1 + 2*x"
    for table in (b"2\t0\n3\t0\n", b"2\n3\n"):
        assert api.post(f"/predict/table?model_id={model['model_id']}", table)["predictions"] == [
            5,
            7,
        ]


def test_a_preview_shows_the_cells_as_read_and_what_a_fit_would_refuse(api):
    preview = api.post(
        "/tables/preview", b"Export\n\nday;t;d\n31.01.2024;1,5;01/02/2024\n01.02.2024;;03/02/2024\n"
    )
    assert [column["type"] for column in preview["columns"]] == ["time", "number", "time"]
    assert preview["rows"] == [
        ["2024-01-31T00:00:00Z", 1.5, "01/02/2024"],
        ["2024-02-01T00:00:00Z", None, "03/02/2024"],
    ]
    assert (preview["n_rows"], preview["reading"]["skipped_lines"]) == (2, [1])
    assert "date_format" in preview["columns"][2]["problem"]
    assert codes(preview) == ["undetermined"]


def test_empty_rows_never_shift_predictions_silently(api):
    model = api.post("/fit/table", b"conc,abs\n1,2\n\n2,4\n,\n3,6\n4,8\n", 201)
    assert "rows_dropped" not in codes(model)
    path = f"/predict/table?model_id={model['model_id']}"
    answer = api.post(path, b'conc\n1.0\n""\n3.0\n')
    assert (answer["predictions"], codes(answer)) == ([2, None, 6], ["missing_input"])
    for comment in (b"", b"# so that it is split row by row\n"):
        answer = api.post(path, b"id,conc\n,\na,1\n\nb,3\n,\n\n" + comment)
        assert answer["predictions"] == [2, 6]
        assert warning(answer, "rows_dropped")["message"].endswith("lines 2, 4.")


def test_lines_above_the_header_are_listed_if_they_could_be_rows(api):
    table = b"conc,abs\n0,n.d.\nmg,AU\n2,2\n3,3\n4,4.5\n"
    model = api.post("/fit/table", table, 201)
    for answer in (model, api.post(f"/predict/table?model_id={model['model_id']}", table)):
        assert "lines 1, 2." in warning(answer, "rows_dropped")["message"]
    titled = api.post("/fit/table", b"Run 7\n# by Ann, Bo\nmg,AU\n2,2\n3,3\n4,4.5\n", 201)
    assert "rows_dropped" not in codes(titled)


@pytest.mark.parametrize("query", ["", "?x=conc&y=abs"])
@pytest.mark.parametrize("body", [b"conc,abs1,1.52,2.53,3.6", b"conc;abs1;2", b"1,1.52,2.53,3.6"])
def test_a_file_that_lost_its_line_ends_is_told_so(api, query, body):
    response = api.send("/fit/table" + query, body)
    assert response.status_code == 422
    assert "--data-binary" in response.json()["detail"]
