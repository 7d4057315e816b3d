"""From a built wheel, the service, the library and the command give the same numbers."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.calls import Api
from tests.reference import reference_json, reference_path
from tests.servers import clean_environment, serve

PROGRAM = """
import json, sys, fitline, numpy
assert "installed" in fitline.__file__
rows = numpy.loadtxt(sys.argv[1])
x, y = rows[:, :2], rows[:, 2]
print(json.dumps([fitline.fit(x, y).to_dict(), fitline.lwlr(x, y, k=0.01).to_dict()]))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "installed")
    assert (folder / "installed/fitline/py.typed").exists()
    return {"PYTHONPATH": str(folder / "installed")}


def through_all_three(installed, folder, path):
    def run(*arguments):
        environment = clean_environment(folder) | installed
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=folder, env=environment)

    rows = np.loadtxt(path)
    data = {"x": rows[:, :2], "y": rows[:, 2]}
    with serve(folder, environment=installed) as server:
        line = Api(server.client).fit(**data)
        smoothed = Api(server.client).post("/lwlr/predict", data | {"k": 0.01})
        assert server.client.get("/").is_success
    del line["model_id"]
    assert json.loads(run("-c", PROGRAM, path)) == [line, smoothed]
    assert json.loads(run("-m", "fitline", "fit", path, "--json")) == line
    run("-m", "fitline", "fit", path, "--model=lwlr", "--k=0.01", "-o", "m.json")
    scored = json.loads(run("-m", "fitline", "predict", "m.json", path, "--json"))
    assert scored["predictions"] == smoothed["predictions"]
    return line, smoothed["predictions"]


def test_made_up_rows(installed, tmp_path):
    x = np.random.default_rng(0).uniform(size=200)
    y = 3 + 2 * x + np.sin(30 * x) / 9
    np.savetxt(tmp_path / "rows.txt", np.column_stack([np.ones(200), x, y]), "%.6f", "\t")
    line, _ = through_all_three(installed, tmp_path, tmp_path / "rows.txt")
    assert line["coefficients"][1] == pytest.approx(np.polyfit(x, y, 1)[0], rel=1e-5)


def test_ex0(installed, tmp_path):
    expected = reference_json("mlia/expected.json")["ex0"]
    line, smoothed = through_all_three(installed, tmp_path, reference_path("mlia/ex0.txt"))
    assert [line["intercept"], line["coefficients"][1]] == pytest.approx(
        expected["ols_coefficients"]
    )
    assert smoothed == pytest.approx(expected["lwlr"]["0.01"], rel=1e-9)
