"""Single requests from end to end, under default settings."""

import io
import time
from functools import partial

import numpy as np
import orjson
import pandas as pd
from sklearn.linear_model import LinearRegression
from statsmodels.nonparametric.kernel_regression import KernelReg

from benchmarks.linear import linear_data
from benchmarks.measure import Row, best_beside, cost, in_turn, speedup
from benchmarks.servers import fitline, peak_memory, peer, post, warm
from tests.calls import SALES, encode


def memory(work, other, ours, theirs, limit):
    return Row(
        work,
        other,
        f"{ours / 1e6:.0f} MB against {theirs / 1e6:.0f} MB",
        ours / theirs,
        limit,
        True,
    )


def json_fit():
    x, y = linear_data(10**5, 20)
    body = encode({"x": x, "y": y})
    with peer("peer_app") as other, warm(fitline()) as server:
        ours, theirs = in_turn(*(partial(post, each, "/fit", body) for each in (server, other)))
        work, by_hand = "/fit, 1e5×20 as JSON", "FastAPI + scikit-learn by hand"
        yield speedup(work, by_hand, ours, theirs, 2.5)
        yield memory(
            f"peak memory of all processes, {work}",
            by_hand,
            peak_memory(server),
            peak_memory(other),
            1,
        )


def csv_file(n_rows, decimals):
    x, y = linear_data(n_rows, 4)
    table = pd.DataFrame(np.column_stack([x, y]), columns=list("abcdy"))
    return (table.round(decimals) if decimals else table).to_csv(index=False).encode()


def fit_in_process(content):
    table = pd.read_csv(io.BytesIO(content))
    return LinearRegression().fit(table.drop(columns="y"), table["y"])


def csv_cost(content):
    """The time of a fit, the peer's time, and the memory that the fit adds."""
    with warm(fitline()) as server:
        post(server, "/fit/table", b"x,y\n1,2\n2,3\n")
        before = peak_memory(server)
        ours, theirs = (
            partial(post, server, "/fit/table", content),
            partial(fit_in_process, content),
        )
        return *in_turn(ours, theirs, rounds=11), peak_memory(server) - before


def csv_fit():
    for decimals, digits in ((4, "4 decimals"), (None, "17 digits")):
        seconds, theirs, extra = csv_cost(csv_file(10**6, decimals))
        work = f"/fit/table, CSV of 1e6×5 with {digits}"
        yield speedup(work, "`pandas.read_csv` + scikit-learn, in process", seconds, theirs, 1)
    small_seconds, _, small_extra = csv_cost(csv_file(10**5, None))
    yield cost(work, "the same with 1e5 rows", seconds, small_seconds, 12)
    yield memory(f"extra memory of {work}", "the same with 1e5 rows", extra, small_extra, 12)


def wave(n_rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, n_rows)
    return {"x": x, "y": np.sin(x) + rng.normal(0, 0.3, n_rows)}


def smoothing(server):
    data = wave(10**4)
    body = encode(data | {"query": data["x"][::-1], "k": 0.2})
    ours, theirs = best_beside(
        partial(post, server, "/lwlr/predict", body),
        lambda: KernelReg(data["y"], data["x"], "c", bw=[0.2], rng=0).fit(data["x"]),
    )
    return speedup(
        "/lwlr/predict, n = m = 1e4", "statsmodels `KernelReg`, in process", ours, theirs, 150
    )


def plotting(server, n_rows):
    model = orjson.loads(post(server, "/fit", encode(wave(n_rows) | {"model": "lwlr", "k": 0.2})))
    path = f"/models/{model['model_id']}/plot?format=png"
    return lambda: server.client.get(path).raise_for_status()


def start_seconds(start, first_call):
    started = time.perf_counter()
    with start() as server:
        first_call(server)
        return time.perf_counter() - started


def rows():
    yield from json_fit()
    yield from csv_fit()
    with warm(fitline()) as server:
        yield smoothing(server)
        large, small = in_turn(plotting(server, 10**6), plotting(server, 5000))
        yield cost("a plot of a local model of 1e6 rows", "one of 5,000 rows", large, small, 1.5)
    starts = [
        (
            start_seconds(fitline, lambda server: post(server, "/fit", encode(SALES))),
            start_seconds(lambda: peer("empty_app"), lambda _: None),
        )
        for _ in range(5)
    ]
    ours, theirs = map(min, zip(*starts, strict=True))
    yield cost(
        "start to the first fit",
        "an empty FastAPI app with NumPy and scipy.linalg",
        ours,
        theirs,
        2,
    )
