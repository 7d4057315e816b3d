"""Data for fits in pieces, and the comparison with a fit in memory."""

import json
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from fitline.fields import to_json


def readings(n_rows=30_000, seed=0):
    """In order of time. One town first appears near the end."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.lognormal(0, 0.5, n_rows), rng.normal(50, 5, n_rows), rng.normal(size=n_rows)
    town = rng.choice(["north", "south", "west"], n_rows)
    town[-20:] = "east"
    seconds = np.cumsum(rng.integers(1, 4000, n_rows))
    even = 20 + 2 * a + 0.1 * b + (town == "south")
    return pl.DataFrame(
        {
            "t": np.datetime64("2020-01-01", "us") + seconds.astype("m8[s]"),
            "a": a,
            "b": b,
            "twin": b + rng.normal(size=n_rows) / 50,
            "dose": rng.integers(1, 9, n_rows),
            "flag": rng.integers(0, 2, n_rows),
            "town": town,
            "shop": rng.integers(0, 40, n_rows),
            "w": rng.uniform(0.5, 2, n_rows),
            "fanned": even + noise * a**2,
            "loud": even + noise * np.where(town == "east", 9, 1),
            "drifting": even + lfilter([1], [1, -0.9], noise),
            "crossed": even + a * b + noise,
            "sharp": 3 * a - b + 1e-6 * noise,
            "exact": np.arange(n_rows) * 2.0 + 1,
            "row": np.arange(n_rows) * 1.0,
            "y": even + noise,
        }
    )


def write_parts(frame, folder, ending="parquet", shares=(0.1, 0.45, 0.9)):
    """Numbered so that their names, as plain text, would sort in another order."""
    ends = [0, *(int(share * len(frame)) for share in shares), len(frame)]
    for number, (start, stop) in enumerate(pairwise(ends), 8):
        getattr(frame[start:stop], f"write_{ending}")(folder / f"part-{number}.{ending}")
    return folder


def answer_of(model):
    return json.loads(to_json(model._model.report))


def near(expected, **margins):
    return None if expected is None else pytest.approx(expected, **margins)


def assert_same_answer(found, expected):
    """An estimate may be near 0 by chance, so it is judged beside its standard error."""
    found, expected = answer_of(found), answer_of(expected)
    close = {"rel": 1e-12, "abs": 0}
    assert found.keys() == expected.keys()
    for key in ("n_used", "columns", "standard_errors", "warnings", "degree", "weights"):
        assert found.get(key) == expected.get(key)
    for ours, theirs in zip(found["terms"], expected["terms"], strict=True):
        assert ours.keys() == theirs.keys()
        assert ours["name"] == theirs["name"]
        margin = {"abs": close["rel"] * (theirs.get("std_error") or 0)}
        assert ours["estimate"] == pytest.approx(theirs["estimate"], **close | margin), (
            ours,
            theirs,
        )
        for key in ("std_error", "df", "vif"):
            assert ours.get(key) == near(theirs.get(key), **close), (
                key,
                ours.get(key),
                theirs.get(key),
            )
    for key, value in expected["metrics"].items():
        wider = {"rel": 1e-8} if "p_value" in key else {}
        assert found["metrics"][key] == near(value, **close | wider), (
            key,
            found["metrics"][key],
            value,
        )
    assert found["metrics"].keys() == expected["metrics"].keys()
