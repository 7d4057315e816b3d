"""`fitline fit`, `predict` and `export`, as real processes."""

import csv
import io
import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

import fitline

HOUSES = "area,town,price\n50,east,160\n80,west,270\n100,east,310\n120,west,390\n65,east,207\n"
COMMAND = sys.executable, "-m", "fitline"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "houses.csv").write_text(HOUSES)

    def command(line, **options):
        arguments = [*COMMAND, *line.split()]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, **options)

    return command


def test_fit_prints_saves_and_draws_and_predict_scores(run, tmp_path):
    model = fitline.fit(data=tmp_path / "houses.csv", categorical=["town"], fit_intercept=False)
    fitted = run("fit houses.csv --categorical town --no-fit-intercept -o m.json --plot fit.png")
    assert (fitted.stdout, fitted.stderr) == (f"{model}\n", "")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")

    new = "town,area\nwest,90\neast,500\n"
    expected = model.predict({"area": [90, 500], "town": ["west", "east"]}, interval="prediction")
    scored = run("predict m.json - --interval prediction", input=new)
    rows = list(csv.DictReader(io.StringIO(scored.stdout)))
    assert [float(row["upper"]) for row in rows] == expected.upper.tolist()
    assert "extrapolation" in scored.stderr
    run("predict m.json - --interval prediction --json -o out.json", input=new)
    assert json.loads((tmp_path / "out.json").read_text()) == expected.to_dict()


def test_json_is_the_answer_of_fit(run, api):
    served = api.post("/fit/table?x=area&degree=2", HOUSES, 201)
    printed = json.loads(run("fit houses.csv --x area --degree 2 --json").stdout)
    assert printed | {"model_id": served["model_id"]} == served


@pytest.mark.parametrize(
    ("line", "mentions"),
    [
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit houses.csv --y cost", "no column 'cost'"),
        ("fit houses.csv --degre 2", "--degre"),
        ("fit houses.csv --degree two", "whole number"),
        ("fit houses.csv --plot fit.jpg", ".png or .svg"),
        ("fit houses.csv --x area -o houses.csv", "overwrite"),
        ("fit houses.csv --x area -o nowhere/m.json", "no folder"),
        ("fit houses.csv --by town --groups -", "--groups needs the name of a file"),
        ("predict houses.csv houses.csv", "JSON"),
    ],
)
def test_bad_input_gets_one_line_and_harms_nothing(run, tmp_path, line, mentions):
    result = run(line)
    assert result.returncode != 0
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert mentions in result.stderr
    assert (tmp_path / "houses.csv").read_text() == HOUSES


def test_a_terminal_shows_progress(run, tmp_path):
    ours, theirs = pytest.importorskip("pty").openpty()
    arguments, terminal = [*COMMAND, "fit", "houses.csv", "--x=area"], {"TERM": "xterm"}
    process = subprocess.Popen(arguments, cwd=tmp_path, stderr=theirs, env=os.environ | terminal)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # as Linux ends a terminal's output
        while more := os.read(ours, 2**16):
            shown += more
    os.close(ours)
    assert process.wait() == 0
    assert b"Fitting 5 rows" in shown


def test_export_writes_a_saved_model_as_code(run, tmp_path):
    run("fit houses.csv --categorical town --no-keep-sample -o m.json")
    code = run("export m.json --format sql").stdout
    assert code == fitline.load(tmp_path / "m.json").export("sql")
    assert '"area"' in code


def test_groups_are_tabulated_and_inverted(run, tmp_path):
    (tmp_path / "lots.csv").write_text("lot,x,y\na,1,2\na,2,4\na,3,6\nb,1,3\nb,2,6\nb,3,9\n")
    assert run("fit lots.csv --by lot -o m.json --groups g.parquet").returncode == 0
    assert (tmp_path / "g.parquet").read_bytes().startswith(b"PAR1")
    rows = list(csv.DictReader(io.StringIO(run("inverse m.json 6").stdout.lstrip("\ufeff"))))
    assert [(row["key.lot"], float(row["x"])) for row in rows] == [("a", 3), ("b", 2)]
    answer = json.loads(run("inverse m.json 3 9 -3e-3 --group b --json").stdout)
    assert answer["x"] == pytest.approx([1, 3, -1e-3])


def test_standard_input_and_output_are_not_one_file(run, tmp_path):
    fitline.fit([1, 2, 3], [2, 4, 6]).save(tmp_path / "m.json")
    (row,) = csv.DictReader(io.StringIO(run("predict m.json - -o -", input="x\n5\n").stdout))
    assert float(row["prediction"]) == pytest.approx(10)
