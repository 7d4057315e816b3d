"""The commands, from start to exit, beside a script that is told the file's format."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import in_turn, speedup
from benchmarks.requests import csv_file

SCRIPT = "polars + scikit-learn, as a script"
FIT = """
import pickle, polars, sklearn.linear_model
frame = polars.read_csv("data.csv")
model = sklearn.linear_model.LinearRegression().fit(frame.drop("y").to_numpy(), frame["y"])
pickle.dump(model, open("model.pickle", "wb"))
"""
PREDICT = """
import pickle, polars
frame, model = polars.read_csv("data.csv"), pickle.load(open("model.pickle", "rb"))
frame.with_columns(prediction=model.predict(frame.drop("y").to_numpy())).write_csv("out.csv")
"""
COMMANDS = {"fit data.csv -o model.json": FIT, "predict model.json data.csv -o out.csv": PREDICT}


def rows():
    for n_rows, count in ((100, "100"), (10**6, "1e6")):
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "data.csv").write_bytes(csv_file(n_rows, 4))
            run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
            for command, script in COMMANDS.items():
                ours = partial(run, [sys.executable, "-m", "fitline", *command.split()])
                both = in_turn(ours, partial(run, [sys.executable, "-c", script]), rounds=3)
                yield speedup(f"`fitline {command.split()[0]}`, CSV of {count}×5", SCRIPT, *both)
