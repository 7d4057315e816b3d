"""/predict under load from wrk, and while large fits run."""

import http.client
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from itertools import product
from pathlib import Path

import numpy as np
import orjson

from benchmarks.linear import linear_data
from benchmarks.measure import Row, best_seconds, cost
from benchmarks.servers import fitline, peer, post, warm
from tests.calls import Api, encode
from tests.shapes import send_odd_requests

_ROUNDS = 3
BY_HAND, CONSTANT_ROUTE = "FastAPI + scikit-learn by hand", "a constant FastAPI route"


def wrk(server, path, body, connections, seconds):
    """Requests a second, and their 99th percentile in seconds."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "post.lua"
        script.write_text(
            f'wrk.method = "POST"\nwrk.body = [==[{body.decode()}]==]\n'
            'wrk.headers["Content-Type"] = "application/json"\n'
            'function done(_, latency) print("p99 " .. latency:percentile(99)) end\n'
        )
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "-s",
            script,
            server.url + path,
        ]
        report = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in report, report
    rate = float(re.search(r"Requests/sec:\s*([\d.]+)", report)[1])
    return rate, float(re.search(r"p99 (\d+)", report)[1]) / 1e6


def question(server, n_rows, alias=None):
    x, y = linear_data(1000, 10)
    model = orjson.loads(post(server, "/fit", encode({"x": x, "y": y, "alias": alias})))
    return encode({"model_id": alias or model["model_id"], "x": x[:n_rows]})


def rates(routes, bodies):
    """The best of several rounds for each route, taken in turn so that all meet the same noise."""
    rounds = [
        [wrk(*route, body, 32, 3)[0] for route, body in zip(routes, bodies, strict=True)]
        for _ in range(_ROUNDS)
    ]
    return map(max, zip(*rounds, strict=True))


def throughput(work, other, ours, theirs, target):
    return Row(work, other, f"{ours:,.0f}/s against {theirs:,.0f}/s", ours / theirs, target)


def curve_questions(server):
    """One row each, for stored models of one column. A calibration has few rows."""
    rng = np.random.default_rng(0)

    def stored(n_rows, curve, **options):
        x = rng.uniform(0, 10, n_rows)
        fit = {"x": x, "y": curve(x) + 0.3 * rng.normal(size=n_rows), **options}
        return {"model_id": orjson.loads(post(server, "/fit", encode(fit)))["model_id"]}

    for model, (n_rows, count) in product(("lwlr", "loess"), ((1000, "1,000"), (10**5, "1e5"))):
        body = stored(n_rows, np.sin, model=model) | {"x": [4.3]}
        yield f"/predict, one row, {model.upper()} of {count} rows", "/predict", encode(body)
    for degree, shape in ((1, "a line"), (2, "a parabola")):
        curve = np.polynomial.Polynomial([60, 5, -0.1][: degree + 1])
        body = stored(30, curve, degree=degree) | {"y": [81.7]}
        yield f"/predict/inverse, one row, {shape}", "/predict/inverse", encode(body)


def record_questions(server):
    rng, n_rows = np.random.default_rng(0), 3000
    data = {
        "area": rng.uniform(30, 200, n_rows),
        "age": rng.uniform(1, 50, n_rows),
        "town": rng.choice(["east", "north", "west"], n_rows).tolist(),
        "agent": [f"a{row % 100}" for row in range(n_rows)],
    }
    data["price"] = data["area"] * rng.lognormal(8, 0.1, n_rows)
    record = {"area": 90.5, "age": 12, "town": "west", "agent": "a42"}
    for words, options in {
        "a record with a category": {"x": ["area", "age", "town"], "categorical": ["town"]},
        "a formula": {"formula": "log(price) ~ log(area) * town + age"},
        "a group": {"x": ["area", "age"], "by": ["agent"]},
    }.items():
        model = orjson.loads(post(server, "/fit", encode({"data": data, **options})))
        body = {"model_id": model["model_id"], "x": [record]}
        yield f"/predict, one row, {words}", "/predict", encode(body)


def small_fits(server, other):
    x, y = linear_data(30, 1)
    both = rates([(server, "/fit"), (other, "/fit")], [encode({"x": x, "y": y})] * 2)
    return throughput("/fit of 30 rows, durable, 32 connections", BY_HAND, *both, 1)


def beside_the_constant(server, other, questions, target):
    works, paths, bodies = zip(*questions, strict=True)
    routes = [(other, "/constant"), *((server, path) for path in paths)]
    constant, *ours = rates(routes, [question(other, 1), *bodies])
    for work, rate in zip(works, ours, strict=True):
        yield throughput(work, CONSTANT_ROUTE, rate, constant, target)


def latency_during_fits(server):
    x, y = linear_data(10**5, 20)
    large, small = encode({"x": x, "y": y}), question(server, 1)
    one_fit = best_seconds(lambda: post(server, "/fit", large), 3)
    deadline = time.monotonic() + 8

    def keep_fitting():
        while time.monotonic() < deadline:
            post(server, "/fit", large)

    fitter = threading.Thread(target=keep_fitting)
    fitter.start()
    _, p99 = wrk(server, "/predict", small, 1, 8)
    fitter.join()
    work = f"p99 of one-row /predict during {len(large) / 1e6:.0f} MB fits"
    return cost(work, "one such fit alone", p99, one_fit, 0.05)


def longest_hold(server):
    """The event loop's own processor time between two answers to /health, which no load sways."""
    pid, holds, is_done = server.process.pid, [], threading.Event()

    def loop_seconds():
        return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9

    def keep_asking():
        connection = http.client.HTTPConnection("127.0.0.1", server.client.base_url.port)
        while not is_done.wait(0.001):
            before = loop_seconds()
            connection.request("GET", "/health")
            connection.getresponse().read()
            holds.append(loop_seconds() - before)

    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        count = sum(1 for _ in send_odd_requests(range(40), Api(server.client).send))
    finally:
        is_done.set()
        asker.join()
    work = f"the longest that {count} requests of odd shapes hold the event loop"
    return cost(work, "20 ms", max(holds), 0.02, 1)


def rows():
    if not shutil.which("wrk"):
        sys.exit("The load benchmarks need wrk on PATH.")
    with peer("peer_app") as other, warm(fitline()) as server:
        routes = [(server, "/predict"), (other, "/constant"), (other, "/predict")]
        bodies = [*(question(each, 1) for each, _ in routes), question(server, 1, "price")]
        ours, constant, by_hand, by_alias = rates([*routes, routes[0]], bodies)
        work = "/predict, one row of 10, 32 connections"
        yield throughput(work, CONSTANT_ROUTE, ours, constant, 0.8)
        yield throughput(work, BY_HAND, ours, by_hand, 2.5)
        yield throughput("/predict, one row, by alias", "by ID", by_alias, ours, 0.9)
        bodies = [question(each, 1000) for each in (server, other)]
        yield throughput("/predict, 1,000 rows", CONSTANT_ROUTE, *rates(routes[:2], bodies), 2)
        yield from beside_the_constant(server, other, record_questions(server), 0.8)
        yield from beside_the_constant(server, other, curve_questions(server), 0.25)
        yield small_fits(server, other)
        yield latency_during_fits(server)
    with warm(fitline(job_seconds=2)) as server:
        yield longest_hold(server)
