"""Files and records over HTTP, beside a hand-written service that is told their format."""

import io
from functools import partial

import numpy as np
import orjson
import polars as pl

from benchmarks.linear import linear_data
from benchmarks.measure import in_turn, speedup
from benchmarks.servers import fitline, peer, post, warm

BY_HAND = "FastAPI + polars + scikit-learn by hand"
ARROW = "application/vnd.apache.arrow.stream"


def numbers(n_rows, n_predictors):
    x, y = linear_data(n_rows, n_predictors)
    names = [*(f"x{index}" for index in range(n_predictors)), "y"]
    return pl.DataFrame(np.column_stack([x, y]), schema=names)


def readings(n_rows):
    times = np.datetime64("2020-01-01", "us") + np.arange(n_rows) * np.timedelta64(61, "s")
    noise = np.random.default_rng(0).normal(size=n_rows)
    return pl.DataFrame({"t": times, "y": (np.arange(n_rows) * 1e-5 + noise).round(4)})


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def fits():
    """The work, the peer's name for its format, the body and the target."""
    wide, narrow, timed = (
        numbers(10**6, 20),
        numbers(10**6, 4).select(pl.all().round(4)),
        readings(10**6),
    )
    yield "Parquet of 1e6×20", "parquet", written(wide.write_parquet), 2
    yield "Arrow of 1e6×20", "arrow", written(wide.write_ipc_stream), 2
    yield "CSV of 1e6×5", "csv", written(narrow.write_csv), 1
    lines = written(narrow.write_csv).split(b"\n")
    lines[999::1000] = [line + b"\n# restarted" for line in lines[999::1000]]
    yield "the same with 1,000 comments among its rows", "csv-comments", b"\n".join(lines), None
    few = narrow.head(10**5)
    records = {"x": few.drop("y").to_dicts(), "y": few["y"].to_list()}
    yield "1e5 JSON records", "json-records", orjson.dumps(records), 1
    iso = "%Y-%m-%dT%H:%M:%S"
    yield "CSV of 1e6 times", "csv-times", written(timed.write_csv, datetime_format=iso), 0.8
    german = {"separator": ";", "decimal_comma": True, "datetime_format": "%d.%m.%Y %H:%M:%S"}
    yield "German CSV of 1e6 times", "german", written(timed.write_csv, **german), 0.8
    few = timed.head(10**5)
    times = {"x": few["t"].dt.to_string(iso).to_list(), "y": few["y"].to_list()}
    yield "1e5 times in JSON", "json-times", orjson.dumps(times), 0.8
    yield "Parquet of 1e6 times", "parquet", written(timed.write_parquet), 0.6
    sheet = numbers(5 * 10**4, 5).select(pl.all().round(4)).to_pandas()
    yield "xlsx of 5e4×6", "xlsx", written(sheet.to_excel, index=False), 0.6


def fitting(server, other):
    for work, form, body, target in fits():
        path = "/fit" if form.startswith("json") else "/fit/table"
        calls = partial(post, server, path, body), partial(post, other, f"/fit/{form}", body)
        ours, theirs = (orjson.loads(call())["coefficients"] for call in calls)
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
        yield speedup(f"{path}, {work}", BY_HAND, *in_turn(*calls, rounds=9), target)


def scoring(server, other):
    table = numbers(10**6, 4).select(pl.all().round(4))
    training = written(table.head(1000).write_csv)
    ours = orjson.loads(post(server, "/fit/table", training))["model_id"]
    theirs = orjson.loads(post(other, "/fit/csv", training))["model_id"]
    query = table.drop("y")
    for name, accept, write in (
        ("CSV", "text/csv", query.write_csv),
        ("Arrow", ARROW, query.write_ipc_stream),
    ):
        body = written(write)
        seconds = in_turn(
            partial(post, server, f"/predict/table?model_id={ours}", body, accept),
            partial(post, other, f"/predict/{name.lower()}?model_id={theirs}", body),
            rounds=9,
        )
        yield speedup(f"/predict/table, 1e6 rows from {name} to {name}", BY_HAND, *seconds, 1)


def rows():
    with peer("table_peer_app") as other, warm(fitline()) as server:
        yield from fitting(server, other)
        yield from scoring(server, other)
