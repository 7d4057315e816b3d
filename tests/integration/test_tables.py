"""Published files with known answers, and the options for tables by every way in."""

import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import fitline
from tests.calls import SALES, Api, codes, encode, warning
from tests.reference import reference_json, reference_path
from tests.servers import serve

FILES = Path(__file__).with_name("files")
ARROW = "application/vnd.apache.arrow.stream"


def check(api, folder, case):
    response = api.send(f"/fit/table?{case['query']}", (folder / case["file"]).read_bytes())
    answer = response.json()
    assert response.status_code == case["status"], (case, answer)
    if "mentions" in case:
        assert case["mentions"] in answer["detail"]
    else:
        assert answer["n_used"] == case["n_used"]
        assert answer["coefficients"] == pytest.approx(case["coefficients"], rel=1e-9)


@pytest.mark.parametrize(
    "case", json.loads((FILES / "expected.json").read_text()), ids=lambda case: case["file"]
)
def test_small_files(api, case):
    check(api, FILES, case)


def test_public_files(api):
    for case in reference_json("files/expected.json"):
        check(api, reference_path("files"), case)


GENES = {
    "dose": [1, 2, 3, 4, 5, 6, 7, 8, -99.99],
    "gene": ["AA", "Aa", "aa", "AA", "Aa", "aa", "AA", "Aa", "aa"],
    "y": [2, 14, 26, 8, 20, 32, 14, 26, 5],
}


def as_csv(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_the_options_work_alike_by_every_way_in(api, tmp_path):
    options = {"categorical": "auto", "match_case": True, "missing": "drop"}
    options |= {"missing_values": -99.99}
    path = tmp_path / "genes.csv.gz"
    path.write_bytes(gzip.compress(as_csv(GENES).encode()))
    flags = "--categorical auto --match-case --missing drop --missing-values -99.99 --lines 2-"
    command = [sys.executable, "-m", "fitline", "fit", path, "--json", *flags.split()]
    query = "categorical=auto&match_case=true&missing=drop&missing_values=-99.99&lines=2-"
    for answer in (
        api.fit(x={key: GENES[key] for key in ("dose", "gene")}, y=GENES["y"], **options),
        api.post(f"/fit/table?{query}", path.read_bytes(), 201),
        fitline.fit(data=GENES, **options).to_dict(),
        fitline.fit(data=path, lines="2-", **options).to_dict(),
        json.loads(subprocess.run(command, capture_output=True, check=True).stdout),
    ):
        assert answer["equation"] == "y = 0 + 2*dose + 10*gene[Aa] + 20*gene[aa]"
        assert warning(answer, "rows_dropped")["rows"] == [8]


def test_a_model_remembers_that_case_tells_its_levels_apart(tmp_path):
    options = {"missing_values": -99.99, "missing": "drop", "match_case": True}
    fitline.fit(data=GENES, categorical="gene", **options).save(tmp_path / "m.json")
    query = {"dose": [1, 1, 1, -1], "gene": ["aa", "Aa", "aA", "AA"]}
    answer = fitline.load(tmp_path / "m.json").predict(query, unknown="null", missing_values=-1)
    np.testing.assert_allclose(answer.predictions, [22, 12, np.nan, np.nan])
    rows = {found["code"]: found["rows"] for found in answer.to_dict()["warnings"]}
    assert rows == {"unknown_level": [2], "missing_input": [3]}


def test_spellings_are_merged_and_listed_unless_that_is_plainly_wrong(api):
    rng = np.random.default_rng(0)
    x = {"t": np.arange(40.0), "unit": ["mW", "kW"] * 10 + ["MW", "kW"] * 10}
    body = {"x": x, "y": 3 * x["t"] + rng.normal(size=40), "categorical": "unit"}
    assert "'mW', 'MW'" in warning(api.fit(**body), "levels_merged")["message"]
    body["y"] += 5 * (np.array(x["unit"]) == "MW")
    api.refused("/fit", body, "'mW', 'MW'", "plainly differ", "`match_case`")
    for match_case, levels in ((False, ["kW", "mW"]), (True, ["kW", "MW", "mW"])):
        model = api.fit(**body, match_case=match_case)
        assert model["columns"][1]["levels"] == levels
        assert "levels_merged" not in codes(model)
    lone = {"x": {"t": [1, 2, 3], "g": ["AA", "Aa", "aa"]}, "y": [1, 2, 3], "categorical": "auto"}
    api.refused("/fit", lone, "one level", "`match_case`")


def test_an_unknown_level_is_refused_or_null(api):
    model = api.post("/fit/table?categorical=lot", b"lot,y\n1.0,5\n2.50,7\n1.0,5\n", 201)
    api.refused("/predict", {"model_id": model["model_id"], "x": [3]}, "`unknown`")
    assert api.predict(model, [1.0, 2.5, 3], unknown="null")["predictions"] == [5, 7, None]
    answer = api.post(f"/predict/table?model_id={model['model_id']}&unknown=null", b"lot\n3\n1\n")
    assert (answer["predictions"], codes(answer)) == ([None, 5], ["unknown_level"])


def test_smoothing_answers_null_for_a_level_that_only_a_dropped_row_has(api):
    body = {"x": {"t": [1, 2, 3, 4], "g": [*"aaab"]}, "y": [1, 2, 3, None], "k": 9}
    answer = api.post("/lwlr/predict", body | {"categorical": "g", "missing": "drop"})
    assert answer["predictions"] == [*map(pytest.approx, [1, 2, 3]), None]


def test_columns_that_differ_in_case_are_not_confused(api):
    model = api.post("/fit/table", b"T,t,y\n1,0,2\n0,1,3\n1,1,5\n2,1,7\n", 201)
    assert api.predict(model, [{"t": 10, "T": 1}])["predictions"] == [pytest.approx(32)]
    api.refused("/predict", {"model_id": model["model_id"], "x": [{"T": 1}]}, "'T', 't'")


def test_a_duration_is_in_days_in_the_model_and_in_a_query(api):
    model = api.post("/fit/table", b"took,y\n6:00:00,1\n12:00:00,2\n24:00:00,4\n", 201)
    assert model["columns"] == [{"name": "took", "type": "duration"}]
    for query in (["18:00:00"], [0.75], 0.75, {"took": "18:00:00"}):
        assert api.predict(model, query)["predictions"] == [3]
    response = api.post("/fit/table", b"km,took\n1,6:00:00\n2,12:00:00\n", 201)
    assert response["coefficients"] == [0.25]


def test_columns_left_out_and_dates_taken_as_numbers_are_told(api):
    model = api.post("/fit/table", b",x,note,y\n0,5,,2\n1,7,,4\n", 201)
    assert "'column 1', 'note'" in warning(model, "columns_left_out")["message"]
    columns = api.post("/tables/preview", b",x,note,y\n0,5,,2\n1,7,,4\n")["columns"]
    assert [column["name"] for column in columns if column.get("left_out")] == ["column 1", "note"]
    days = {"x": [20241231, 20250101, 20250102], "y": [1, 2, 3]}
    assert "dates_as_numbers" in codes(api.fit(**days))
    hours = {"x": [2024013122, 2024013123, 2024020100], "y": [1, 2, 3]}
    assert "`date_format` to %Y%m%d%H." in str(api.fit(**hours)["warnings"])
    assert api.fit(**hours, date_format="%Y%m%d%H")["coefficients"] == pytest.approx([24])
    assert api.fit(**days, date_format="%Y%m%d")["coefficients"] == [1]


@pytest.mark.parametrize(
    ("accept", "media"),
    [
        (ARROW, ARROW),
        (f"text/csv;q=0.5, {ARROW}", ARROW),
        ("text/csv;q=0", "application/json"),
        ("text/csv, application/json", "text/csv"),
    ],
)
def test_arrow_in_and_the_accepted_type_out(api, accept, media):
    table, file = pa.table({"x": pa.array([2, None], pa.int16())}), io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    path = f"/predict/table?model_id={api.fit(**SALES)['model_id']}"
    response = api.client.post(path, content=file.getvalue(), headers={"accept": accept})
    assert response.headers["content-type"].partition(";")[0] == media
    if media == ARROW:
        scored = pa.ipc.open_stream(response.content).read_all()
        assert scored.equals(table.append_column("prediction", [[70.0, None]]))
        assert response.headers["fitline-warnings"] == "missing_input"


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_the_command_writes_typed_files(tmp_path, ending):
    fitline.fit(**SALES).save(tmp_path / "m.json")
    command = [sys.executable, "-m", "fitline", "predict", "m.json", "-", "-o", f"out.{ending}"]
    subprocess.run(command, input=b"x\n2\n4\n8\n", cwd=tmp_path, check=True)
    assert fitline.fit(data=tmp_path / f"out.{ending}").equation == "prediction = 60 + 5*x"


def test_gzip_bodies_are_held_to_the_limits_once_unpacked(tmp_path):
    with serve(tmp_path, max_body_bytes=100_000) as server:
        server.client.headers["content-encoding"] = "gzip"
        api = Api(server.client)
        for path, body in (("/fit", encode(SALES)), ("/fit/table", as_csv(SALES).encode())):
            assert api.post(path, gzip.compress(body), 201)["equation"] == "y = 60 + 5*x"
            api.refused(path, gzip.compress(body + b" " * 10**7), "unpacked", code="too_large")
            api.refused(path, body, "gzip")
        server.client.headers["content-encoding"] = "br"
        api.refused("/fit", SALES, "Content-Encoding")


@pytest.mark.parametrize("charset", ["gbk", "utf-16le", '"UTF-8"'])
def test_the_charset_of_the_content_type_is_read(api, charset):
    body = "面积,价格\n1,2\n2,4\n".encode(charset.strip('"'))
    headers = {"content-type": f"text/csv; charset={charset}"}
    answer = api.client.post("/fit/table", content=body, headers=headers).json()
    assert answer["equation"] == "价格 = 0 + 2*面积"
